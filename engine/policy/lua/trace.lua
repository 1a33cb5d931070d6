-- Trace events: which rule won, what it saw, and why each earlier rule did not hold.
--
-- The conditions are run a second time over a recording view, so deciding costs nothing extra when nobody listens.
local compile = require "compile"
local expression = require "expression"
local json = require "json"
local native = require "native"
local runtime = require "runtime"
local views = require "views"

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
  return type(value) == "function" and "a Lua function" or type(value) == "string" and tidy(value) or value
end

---The parts of a rule's condition that `and` joins, each with `text`, `run`, `params` and `reads_facts`.
---@param decision table
---@param rule table
---@return table[]
function trace.conjuncts(decision, rule)
  local condition = rule.condition
  if not condition then
    return {}
  elseif not condition.tree then
    return { { run = condition.run, params = {}, reads_facts = true } }
  elseif not rule.conjuncts then
    local tree, conjuncts, text = condition.tree, {}, tostring(rule.body.when)
    for i, part in ipairs(tree.op == "and" and tree or { tree }) do
      local context = compile.context(decision.scope, rule.place, rule.name)
      local code = expression.condition(context, part, "surely")
      conjuncts[i] = runtime.define({
        text = tidy(tree.op == "and" and string.sub(text, table.unpack(tree.spans[i])) or text),
        params = context.params,
        reads_facts = context.reads_facts,
      }, rule.place, "return (" .. code .. ")")
    end
    rule.conjuncts = conjuncts
  end
  return rule.conjuncts
end

local function add_params(seen, params)
  for name, value in pairs(params) do
    seen[name] = type(value) ~= "table" and value or nil
  end
end

-- Runs a condition or a result again. Gives its value and the facts that it read.
local function observe(runnable, decision, facts)
  local paths, values = {}, {}
  local value = runnable.run(views.recording(facts, decision.scope, function(path, read)
    paths[#paths + 1], values[path] = path, read
  end))
  local seen = {}
  for i = math.max(1, #paths - MAX_FACTS + 1), #paths do
    seen[paths[i]] = values[paths[i]]
  end
  add_params(seen, runnable.params or {})
  return value, seen
end

local function identify(rule)
  return { rule = rule.name, file = rule.place.file, line = rule.place.line, when = trace.source(rule.body.when) }
end

-- Adds what the rule's condition read to `all_seen`. Gives its first part that is false, and what that read.
local function examine(decision, rule, facts, all_seen)
  for _, conjunct in ipairs(trace.conjuncts(decision, rule)) do
    local holds, seen = observe(conjunct, decision, facts)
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
---@param facts table
---@param refusal string?
function trace.emit(decision, winner, facts, refusal)
  local event = identify(winner)
  event.decision, event.facts, event.skipped = decision.name, {}, json.list {}
  event.op, event.subject = native.subject()
  event.result = { refuse = refusal or nil }
  for _, result in ipairs(refusal and {} or decision.results) do
    event.result[result.name] = facts[decision.slots[result]]
  end
  for _, rule in ipairs(decision.rules) do
    local failed, seen = examine(decision, rule, facts, event.facts)
    if rule == winner then
      break
    end
    local skipped = identify(rule)
    skipped.failed, skipped.facts = failed, seen
    event.skipped[#event.skipped + 1] = skipped
  end
  add_params(event.facts, winner.params)
  native.trace(decision.name, winner.name, winner.place.file, winner.place.line, json.encode(event))
end

return trace
