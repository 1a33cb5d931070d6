-- What `compile` is to make: the target's spaces and files, as facts that C reads.
--
--     @spaces      in the scope graph: for each, `arena` first, its name, capacity, addresses, cost and place
--     @invariants  in the scope graph: for each, whether it holds, and why to refuse if not
--     @decided     in the scope graph: the names of the decisions that have rules, in order; and "@plan of SCOPE" where
--                  one of those has a result `in_plan`
--     @files       in the scope file: for each, its name, and its text or an array of its bytes
--     @unread      in the scope file: takes the decisions that nothing else has
local decisions = require "decisions"
local faults = require "faults"
local names = require "names"
local native = require "native"
local scopes = require "scopes"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

local MAX_SPACES, MAX_INVARIANTS, MAX_FILES = 64, 1000, 64

local outputs = {}

local function compile_space(scope, name, entry)
  local compile = require "compile"
  local context = require("contexts").new(scope, entry, "space " .. name)
  local function number(field, value)
    local declaration = { name = field, type = "integer", min = 0 }
    return value ~= nil and compile.field(context, declaration, value) or trees.literal(nil)
  end
  local capacity, cost = number("capacity", entry.value.capacity), number("cost", entry.value.cost or 1)
  local addresses = number("addresses", entry.value.addresses)
  local place = trees.literal { name, entry.place.file, entry.place.line }
  return (compile.finished(context, { "list", trees.literal(name), capacity, addresses, cost, place }))
end

---An invariant's condition, or nil after a fault, and what to say if it does not hold.
---@param scope table
---@param name string
---@param entry table
---@return Tree?, string
function outputs.invariant(scope, name, entry)
  if not entry.complaint then
    local compile = require "compile"
    local context = require("contexts").new(scope, entry, "invariant " .. faults.show(name))
    local tree, values = compile.field(context, compile.WHEN, entry.value), {}
    if context.reads_facts then
      faults.add(entry.place, "%s can read only parameters", context.what)
    end
    for param, value in tables.sorted(context.params) do
      table.insert(values, param .. " = " .. faults.show(value))
    end
    entry.holds = not context.broken and not context.reads_facts and trees.at(entry.place, tree) or nil
    entry.complaint =
      string.format("%s does not hold: `%s`, with %s", context.what, entry.value, table.concat(values, ", "))
  end
  return entry.holds, entry.complaint
end

local function compile_invariant(scope, name, entry)
  local holds, complaint = outputs.invariant(scope, name, entry)
  return { "list", holds or trees.literal(true), trees.literal(faults.where(entry.place) .. ": " .. complaint) }
end

local function compile_file(scope, name, entry)
  local calls, compile = require "calls", require "compile"
  local context = require("contexts").new(scope, entry, "file " .. faults.show(name))
  if type(entry.value) == "table" then
    local bytes = compile.field(context, { name = "bytes", type = "array" }, entry.value.bytes)
    return { "list", trees.literal(name), (compile.finished(context, bytes)) }
  elseif string.find(entry.value, "[($]") then
    faults.add(entry.place, '%s: this must name one of the `templates`, or be { bytes = "formula" }', context.what)
    return trees.broken
  end
  local text = calls.template(calls.find_template(context, entry.value), scope, trees.SELF, context)
  return { "list", trees.literal(name), text }
end

local function add_list(scope, key, section, order, limit, compile_one)
  local eager = false
  for count, name in ipairs(order) do
    eager = eager or not section[name].origin.trusted
    if count > limit then
      return faults.add(section[name].place, "a target may have at most %d %s", limit, string.sub(key, 2))
    end
  end
  local function build()
    local tree = { "list" }
    for i, name in ipairs(order) do
      tree[i + 1] = compile_one(scope, name, section[name])
    end
    return tree, types.word
  end
  scopes.extend(scope, eager, function(draft)
    scopes.add_fact(draft, key, eager, build)
  end)
end

local function add_unread(draft)
  scopes.add_fact(draft, "@unread", false, function()
    return decisions.take_unread(draft.scope), types.word
  end)
end

local function add_decided(draft)
  scopes.add_fact(draft, "@decided", false, function()
    local decided = {}
    for _, decision in ipairs(draft.scope.target.decisions) do
      if #decisions.rules_of(decision) > 0 then
        table.insert(decided, decision.key)
        for _, result in ipairs(decision.results) do
          decided[#decided + 1] = result.in_plan and "@plan of " .. decision.scope.name or nil
        end
      end
    end
    table.sort(decided, native.before)
    return trees.literal(decided), types.word
  end)
end

---@param target table with its scopes
function outputs.create(target)
  local spaces, files = { "arena" }, tables.keys(target.outputs)
  target.spaces.arena = target.spaces.arena or { value = {}, place = target.place, origin = { trusted = true } }
  target.seen.spaces.arena = true
  for _, name in ipairs(tables.keys(target.spaces)) do
    if name ~= "arena" then
      table.insert(spaces, name)
    end
  end
  add_list(target.scopes.graph, "@spaces", target.spaces, spaces, MAX_SPACES, compile_space)
  add_list(target.scopes.graph, "@invariants", target.invariants, tables.keys(target.invariants), MAX_INVARIANTS,
    compile_invariant)
  scopes.extend(target.scopes.graph, false, add_decided)
  add_list(target.scopes.file, "@files", target.outputs, files, MAX_FILES, compile_file)
  scopes.extend(target.scopes.file, false, add_unread)
  for _, name in ipairs(files) do
    for slash in string.gmatch(name, "()/") do
      if target.outputs[string.sub(name, 1, slash - 1)] then
        faults.add(target.outputs[name].place, "%s cannot name a file: its folder is a file too", faults.show(name))
      end
    end
  end
end

---Compiles the users' templates that nothing has used, and gives them. They are taken to be about a concat.
---@param target table
---@return table[]
function outputs.compile_unused(target)
  local unused = {}
  for key, entry in pairs(target.templates) do
    local is_own = not entry.origin.shipped and entry.origin.generation == 0 and not target.abstract
    local hides_another = key ~= names.plain(key) and target.templates[names.plain(key)] -- hiding.lua sees to those
    if is_own and not entry.used and not hides_another then
      entry.key = key
      table.insert(unused, entry)
    end
  end
  table.sort(unused, function(a, b)
    return native.before(a.key, b.key)
  end)
  if #unused > 0 and #decisions.rules_of(target.decisions.concat_variant) > 0 then
    for _, entry in ipairs(unused) do
      require("calls").template(entry, target.scopes.concat, trees.SELF)
    end
  end
  return unused
end

return outputs
