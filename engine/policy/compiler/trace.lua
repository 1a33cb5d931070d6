-- Trace events: which rule won, what it saw, and why each earlier rule did not hold.
--
-- The conditions are run a second time to see what they read, so deciding costs nothing extra when nobody listens.
local contexts = require "contexts"
local expression = require "expression"
local names = require "names"
local native = require "native"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

-- A loop stops at the item that settles it, so the last facts read are the telling ones.
local MAX_FACTS = 16

local trace = {}

local function tidy(text)
  local spaced = string.gsub(text, "%s+", " ")
  return (string.gsub(string.gsub(spaced, "^ ", ""), " $", ""))
end

---A rule's condition or result as people read it.
---@param value any
---@return any
function trace.source(value)
  if type(value) == "function" then
    return "a Lua function"
  end
  return type(value) == "string" and tidy(value) or value
end

local function parts_of_when(decision, rule)
  local syntax = rule.syntax
  if not syntax then
    return { rule.when and { tree = rule.when, params = {}, reads_facts = true } }
  elseif not rule.conjuncts then
    local conjuncts, text = {}, tostring(rule.body.when)
    for i, part in ipairs(syntax.op == "and" and syntax or { syntax }) do
      local context = contexts.new(rule.scope or decision.scope, rule, rule.name)
      local tree = trees.at(rule.place, (expression.condition(context, part, "surely")))
      conjuncts[i] = {
        text = tidy(syntax.op == "and" and string.sub(text, table.unpack(syntax.spans[i])) or text),
        syntax = part,
        tree = tree,
        params = context.params,
        reads_facts = context.reads_facts,
      }
    end
    rule.conjuncts = conjuncts
  end
  return rule.conjuncts
end

---The parts of a rule's condition that `and` joins, each with `text`, `syntax`, `tree`, `params` and `reads_facts`.
---A rewrite's pattern or a family's type is the first, with a `subject` in place of its syntax.
---@param decision table
---@param rule table
---@return table[]
function trace.conjuncts(decision, rule)
  local parts, guard = parts_of_when(decision, rule), rule.guard
  if not guard then
    return parts
  end
  return {
    { text = tidy(guard.text), subject = guard.subject, tree = guard.tree, params = {}, reads_facts = true },
    table.unpack(parts),
  }
end

local function add_params(seen, params)
  for name, value in pairs(params) do
    if type(value) ~= "table" then
      seen[name] = value
    end
  end
end

-- How an expression would name what stands under `key` in the list or record at `path`.
local function path_within(path, key)
  if type(key) == "string" and string.sub(key, 1, 1) == "~" then
    return path
  elseif type(key) == "string" then
    return (path == "" and "" or path .. ".") .. names.plain(key)
  end
  return key and string.format("%s[%d]", path, key) or "#" .. path
end

-- Runs part of a condition again. Gives its value and the facts that it read.
local function observe(conjunct, record)
  local path_of, paths, values = { [record] = "" }, {}, {}
  local holds = native.watch(trees.link_once(conjunct.tree), record, function(container, key, value)
    local path = path_of[container] and path_within(path_of[container], key)
    if path and type(value) == "userdata" then
      path_of[value] = path
    elseif path then
      paths[#paths + 1], values[path] = path, value
    end
  end)
  local seen = {}
  for i = math.max(1, #paths - MAX_FACTS + 1), #paths do
    seen[paths[i]] = values[paths[i]]
  end
  add_params(seen, conjunct.params)
  return holds, seen
end

-- A result as JSON has it. Of records of facts, and of arrays, it only says what they are.
local function plain(value, t)
  if type(value) ~= "userdata" then
    return value
  elseif t.scope then
    return "a " .. t.scope.name
  elseif t == types.array then
    local dtype, _, count = native.array(value)
    return string.format("an array of %d %s", count, dtype)
  elseif t.members then
    local record = {}
    for i, member in ipairs(t.members) do
      record[member.name] = plain(native.item(value, 2 * i - 1), member.type)
    end
    return record
  end
  local list = tables.as_list {}
  for i = 1, native.length(value) do
    list[i] = plain(native.item(value, i - 1), t.item)
  end
  return list
end

local function results_of(decision, winner, record)
  if winner.refusal then
    return { refuse = trees.evaluate(decision.reason.stored, record) }
  end
  local results = {}
  for i, result in ipairs(decision.results) do
    local t = types.declared(result, decision.scope.target.known)
    results[result.name] = plain(trees.evaluate(decision.facts[i].stored, record), t)
  end
  return results
end

local function identify(rule)
  rule.shown_when = rule.shown_when or trace.source(rule.body.when)
  return { rule = rule.name, file = rule.place.file, line = rule.place.line, when = rule.shown_when }
end

-- Adds what the rule's condition read to `all_seen`. Gives its first part that is false, and what that read.
local function examine(decision, rule, record, all_seen)
  for _, conjunct in ipairs(trace.conjuncts(decision, rule)) do
    local holds, seen = observe(conjunct, record)
    for path, value in pairs(seen) do
      all_seen[path] = value
    end
    if not holds then
      return conjunct.text or "a Lua function", seen
    end
  end
end

---@param decision table
---@param winner table
---@param record lightuserdata
function trace.emit(decision, winner, record)
  local event = identify(winner)
  event.decision, event.facts, event.skipped = decision.name, {}, tables.as_list {}
  event.op, event.subject = native.subject()
  event.result = results_of(decision, winner, record)
  for _, rule in ipairs(decision.rules) do
    local failed, seen = examine(decision, rule, record, event.facts)
    if rule == winner then
      break
    elseif not rule.guard or trees.evaluate(rule.guard.of_type, record) then -- else it is about other ops
      local skipped = identify(rule)
      skipped.failed, skipped.facts = failed, seen
      table.insert(event.skipped, skipped)
    end
  end
  add_params(event.facts, winner.params)
  native.trace(decision.name, winner.name, winner.place.file, winner.place.line, native.json(event))
end

---An event for a search that has ended.
---@param scope table of the search
---@param record lightuserdata
function trace.search(scope, record)
  local search, place = scope.search.value, scope.search.place
  local event = { decision = "search", rule = search.name, file = place.file, line = place.line }
  event.facts, event.result, event.skipped = {}, {}, tables.as_list {}
  event.op, event.subject = native.subject()
  event.stopped_early = trees.evaluate(scope.outcome.early, record) or nil
  local refusal = trees.evaluate(scope.outcome.refusal, record)
  if refusal ~= "" then
    event.result.refuse = refusal
  else
    local stops = trees.evaluate(scope.outcome.stops, record)
    event.result.cost, event.stopped_by = trees.fact_of(record, scope.facts["@cost"]), {}
    for i, variable in ipairs(search.variables) do
      event.result[variable.fields.name] = trees.fact_of(record, variable.fact)
      event.stopped_by[variable.fields.name] = native.item(stops, i - 1)
    end
    for _, limit in ipairs(search.limits) do
      event.facts[limit.name] = limit.bytes and trees.fact_of(record, limit.need)
    end
  end
  native.trace(event.decision, event.rule, event.file, event.line, native.json(event))
end

---An event that says why the engine did not do what a rule allowed.
---@param decision string
---@param rule string
---@param file string
---@param line integer
---@param reason string
function trace.veto(decision, rule, file, line, reason)
  local event = { decision = decision, rule = rule, file = file, line = line, vetoed = reason }
  event.facts, event.result, event.skipped = {}, {}, tables.as_list {}
  event.op, event.subject = native.subject()
  native.trace(decision, rule, file, line, native.json(event))
end

return trace
