-- The functions that C calls. One Lua state serves one target, from `load` until the state is closed.
local decisions = require "decisions"
local export = require "export"
local faults = require "faults"
local files = require "files"
local merge = require "merge"
local native = require "native"
local outputs = require "outputs"
local sandbox = require "sandbox"
local scopes = require "scopes"
local tables = require "tables"
local trees = require "trees"

local MAX_FAULTS_SHOWN = 12

local main = {}
local target

local function declare()
  scopes.create(target)
  -- Many requests need neither module, so each is loaded when its scope is filled.
  scopes.extend(target.scopes.op, false, function(draft)
    require "families"(draft)
  end)
  scopes.extend(target.scopes.rewrite, false, function(draft)
    require "rewrites"(draft)
  end)
  if next(target.searches) then
    require("searches").create(target)
  end
  decisions.create(target)
  outputs.create(target)
end

local function build(trusting, name, text, search_path, overrides)
  local folders = {}
  for folder in string.gmatch(search_path, "[^:]+") do
    folders[#folders + 1] = folder
  end
  local layers = files(name, text, folders, trusting)
  sandbox.loading = false
  target = layers and merge(layers, overrides)
  if not target then
    return
  end
  target.search_path = folders
  native.uncounted(declare)
  scopes.compile(target)
  target.unused_templates = outputs.compile_unused(target)
  -- Text with a fault may not have come to what it reads, and an abstract file leaves the reading to its children.
  if target.has_users_files and faults.count == 0 and not target.abstract then
    require "hiding"(target)
  end
  for _, decision in ipairs(target.decisions) do
    if decision.tabulated and (target.rechecks_shipped or decision.changed) and #decision.rules > 0 then
      decision.cells = require("tabulate").build(decision, target)
    end
  end
end

---Loads a target. Gives what C keeps of its settings.
---@param name string
---@param text string?
---@param search_path string
---@param overrides string[]
---@return table
function main.load(name, text, search_path, overrides)
  native.sandboxed(build, true, name, text, search_path, overrides)
  if faults.count > 0 then
    local lines = {}
    for i, fault in ipairs(faults.sorted()) do
      lines[i] = faults.where(fault) .. ": " .. fault.message
    end
    if #lines > MAX_FAULTS_SHOWN then
      lines[MAX_FAULTS_SHOWN + 1] = string.format("and %d more; `npurules check` lists them", #lines - MAX_FAULTS_SHOWN)
    end
    native.fail(table.concat(lines, "\n", 1, math.min(#lines, MAX_FAULTS_SHOWN + 1)))
  end
  target.loaded = true
  return export(target)
end

---Like `load`, but only finds faults, and more kinds of them.
---@param ... any as for `load`
function main.check(...)
  native.sandboxed(build, false, ...)
  if target then
    native.sandboxed(require "lint", target)
  end
end

---The faults found so far as JSON, with the error that ended `check`, if one did.
---@param fatal string?
---@return string
function main.faults(fatal)
  if fatal then
    local file, line, message = string.match(fatal, "^(.-):(%d+): (.*)")
    faults.add({ file = file or "", line = tonumber(line) or 0 }, "%s", message or fatal)
  end
  return native.json(tables.as_list(faults.sorted()))
end

---@return string JSON
function main.describe()
  scopes.fill_all(target)
  return require "describe"(target)
end

---@return string JSON
function main.outline()
  return require "outline"(target)
end

---The results of a tabulated decision for one combination of facts.
---@param name string
---@param index integer
---@return integer[]
function main.cell(name, index)
  local decision = target.decisions[name]
  return decision.cells and decision.cells[index] or require("tabulate").cell(decision, target, index)
end

---Takes a tabulated decision again, for the sake of its trace event.
---@param name string
---@param index integer
function main.replay(name, index)
  local decision = target.decisions[name]
  trees.fact_of(require("tabulate").record_at(decision.scope, target, index), decision.facts[1])
end

---Fills a scope, of which C is about to make the first record.
---@param name string
---@return lightuserdata
function main.scope(name)
  return target.scopes[name].handle
end

---Compiles a shipped fact, which C is about to read for the first time.
---@param scope string
---@param name string
function main.compile_fact(scope, name)
  trees.type_of(target.scopes[scope].facts[name])
end

---@param number integer
---@param record lightuserdata
---@return any
function main.call_back(number, record)
  return trees.callbacks[number](record)
end

---@param ... any as for trace.veto
function main.veto(...)
  require("trace").veto(...)
end

---@param text string
---@return table[], string?
function main.parse_format(text)
  return require "format"(target, text)
end

return main
