-- The Lua module: every op as a method that takes and gives plain tables. See docs/testing-rules.md.
local core, version, add_assertions = ...

---@class RuleOptions
---@field set table<string, any>? overrides of parameters
---@field rules_path string? folders to search, separated by colons, before NPURULES_PATH
---@field text string? the rule file itself; the target then only names it in messages

local npurules = { version = version, encode = core.encode, decode = core.decode }

-- For `npurules test` only: the default rules, and who wants to know of rules and their firing.
npurules._session = { settings = {} }
local session = npurules._session

local OPTIONS = { set = true, rules_path = true, text = true }
local OPS = {
  "split", "pool", "unpool", "target", "plan", "args", "memcheck", "tensor_size", "regions", "concat", "graph",
  "compile",
}

local function setting_text(value)
  if type(value) == "table" then
    return table.concat(value, ",")
  end
  return tostring(type(value) == "number" and math.tointeger(value) or value)
end

-- The arguments of core.load and core.check, after the engine.
local function rule_arguments(target, options)
  options = options or {}
  if target ~= nil and type(target) ~= "string" then
    error("the target comes first, as a string or nil, and then the options", 4)
  end
  for key in pairs(options) do
    if not OPTIONS[key] then
      error("unknown option " .. tostring(key) .. "; there are set, rules_path and text", 4)
    end
  end
  local settings = { table.unpack(session.settings) }
  for name, value in pairs(options.set or {}) do
    settings[#settings + 1] = name .. "=" .. setting_text(value)
  end
  local folders = { options.rules_path or "", session.rules_path or "", os.getenv "NPURULES_PATH" or "" }
  if not target and not options.text then
    target = session.target or os.getenv "NPURULES_TARGET"
  end
  return target, options.text, table.concat(folders, ":"), table.unpack(settings)
end

---@class Engine
local Engine = {}
Engine.__index = Engine

---Puts other rules in force. If they do not load, the earlier ones stay, and it gives nil and the faults.
---@param target string? a target's name, or a path that ends in .lua
---@param options RuleOptions?
---@return true?, string?
function Engine:reload(target, options)
  local loaded, message = core.load(self.handle, rule_arguments(target, options))
  if not loaded then
    return nil, message
  elseif session.on_load then
    session.on_load(self:describe())
  end
  return true
end

---The rules in force, as `npurules show --json` prints them.
---@return table
function Engine:describe()
  return (core.decode(assert(core.describe(self.handle))))
end

---Answers a request. A refused one gives `{ error = { code = ..., message = ... } }`.
---The result's `trace`, the decisions that were taken, is worked out when it is first read.
---@param request table|string a table, or JSON
---@return table
function Engine:eval(request)
  local text = type(request) == "string" and request or core.encode(request)
  local function answer(explain)
    return (core.decode(assert(core.eval(self.handle, text, explain))))
  end
  local result = answer(session.on_trace ~= nil)
  local trace = result.trace
  result.trace = nil
  if trace then
    session.on_trace(trace)
  end
  return setmetatable(result, {
    engine = self, -- for the assertions
    __index = function(_, key)
      if key == "trace" then
        trace = trace or answer(true).trace
        return trace
      end
    end,
  })
end

for _, op in ipairs(OPS) do
  Engine[op] = function(self, fields)
    if getmetatable(self) ~= Engine then
      error("write engine:" .. op .. " with a colon", 2)
    elseif fields ~= nil and type(fields) ~= "table" then
      error("engine:" .. op .. " takes a table with the request's fields, not a " .. type(fields), 2)
    end
    local request = { op = op }
    for key, value in pairs(fields or {}) do
      request[key] = value
    end
    return self:eval(request)
  end
end

---Frees the engine now, without waiting for the collector.
function Engine:close()
  core.destroy(self.handle)
end
Engine.__close = Engine.close

---An engine with a target's rules. It raises an error if they do not load.
---@param target string? a target's name, or a path that ends in .lua; by default that of `npurules test`,
---or NPURULES_TARGET, or the default target
---@param options RuleOptions?
---@return Engine
function npurules.open(target, options)
  local engine = setmetatable({ handle = core.create() }, Engine)
  local loaded, message = engine:reload(target, options)
  if not loaded then
    session.failure = message
    error(message, 0)
  end
  return engine
end

---The faults of a target's rules, as `npurules check` finds them.
---@param target string?
---@param options RuleOptions?
---@return { file: string, line: integer, message: string }[]
function npurules.check(target, options)
  local engine <close> = setmetatable({ handle = core.create() }, Engine)
  return (core.decode(assert(core.check(engine.handle, rule_arguments(target, options)))))
end

function session.add_assertions(luassert)
  add_assertions(luassert, core.encode)
end
if package.loaded.luassert then
  session.add_assertions(package.loaded.luassert)
end

return npurules
