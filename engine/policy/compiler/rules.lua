-- Compiles the rules of a decision. A rule has a condition, and an outcome: its results, or its refusal.
local calls = require "calls"
local compile = require "compile"
local contexts = require "contexts"
local entries = require "entries"
local expression = require "expression"
local faults = require "faults"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

local fault = expression.fault

local REFUSAL = { name = "refuse", type = "text" }

local rules = {}

local function context_of(decision, rule)
  local label = (decision.declaration.by_families and "family " or "rule ") .. faults.show(rule.name)
  local context = contexts.new(rule.scope or decision.scope, rule, label)
  rule.params = rule.params or context.params
  context.params, context.lazy = rule.params, rule.lazy
  return context
end

local function finish(decision, rule, context)
  if context.reads_plan and decision.declaration.before_planning then
    fault(context, "%s is decided before planning, so it cannot read %s", decision.name, context.reads_plan)
  end
  rule.broken = rule.broken or context.broken
end

local function compile_condition(decision, rule)
  local context, when = context_of(decision, rule), rule.body.when
  local condition, syntax = compile.field(context, compile.WHEN, when == false and "false" or when)
  rule.syntax = syntax
  finish(decision, rule, context)
  return trees.at(rule.place, context.broken and trees.broken or condition)
end

-- What a rewrite's pattern or a family's type demands. Only once that holds can its names be read.
local function compile_guard(decision, rule)
  local context = context_of(decision, rule)
  local guard = compile.field(context, compile.WHEN, rule.guard.formula)
  finish(decision, rule, context)
  return trees.at(rule.place, guard)
end

local function compile_result(context, decision, rule, result)
  local value = rule.body[result.name]
  if value ~= nil and rule.refusal then
    fault(context, "a rule that refuses has no %s", result.name)
  elseif value == nil and not (rule.refusal or result.optional or result.default ~= nil) then
    fault(context, "%s is missing", result.name)
  elseif value == nil then
    value, context.origin = result.default, decision.origin
  end
  context.from_graph = nil
  local tree = value ~= nil and compile.field(context, result, value) or trees.literal(nil)
  local names_template = result.type == "template" and type(value) == "string" and value ~= ""
  local template = names_template and calls.find_template(context, value)
  context.origin = rule.origin
  return tree, template
end

---Gives the rule its `refusal`, or else its `results` and the `templates` that those name, unless it has them.
---@param decision table
---@param rule table
function rules.compile_outcome(decision, rule)
  if rule.results then
    return
  end
  local context, results, templates = context_of(decision, rule), {}, {}
  if rule.body.refuse ~= nil and decision.tabulated then
    fault(context, "%s is tabulated, so its rules cannot refuse", decision.name)
  elseif rule.body.refuse ~= nil then
    rule.refusal = compile.field(context, REFUSAL, rule.body.refuse)
  end
  for i, result in ipairs(decision.results) do
    results[i], templates[i] = compile_result(context, decision, rule, result)
    decision.from_graph[i] = decision.from_graph[i] or context.from_graph
  end
  finish(decision, rule, context)
  rule.results, rule.templates = results, templates
end

local function check_keys(decision, rule)
  local result_names = tables.by_name(decision.results)
  for _, key in ipairs(tables.unknown_keys(rule.body, result_names)) do
    if not entries.RULE_KEYS[key] then
      local context = context_of(decision, rule)
      fault(context, "unknown key %s in %s%s", faults.show(key), decision.name,
        faults.suggest(key, entries.RULE_KEYS, result_names))
      finish(decision, rule, context)
    end
  end
end

-- Once the rules are loaded, only shipped text is left. A shipped family is also sound beside a user's.
local function is_lazy(decision, rule)
  local target = decision.scope.target
  for _, result in ipairs(decision.results) do
    if types.is_inferred(result) then
      return false
    end
  end
  return target.loaded or rule.scope and rule.origin.trusted and not target.rechecks_shipped
end

local function compile_rule(decision, rule)
  local has_condition = rule.body.when ~= nil and rule.body.when ~= true
  rule.lazy = is_lazy(decision, rule)
  local function compiled(build)
    return rule.lazy and trees.later(build, decision, rule) or build(decision, rule)
  end
  rule.when = has_condition and compiled(compile_condition) or nil
  rule.condition = rule.when
  if rule.guard then
    rule.guard.tree = { "and", rule.guard.of_type, compiled(compile_guard) }
    rule.condition = { "and", rule.guard.tree, rule.when or trees.literal(true) }
  end
  if not rule.lazy then
    check_keys(decision, rule)
    rules.compile_outcome(decision, rule)
  end
end

---Leaves the decision with only its sound rules, so that `check` can go on to find what is wrong with those.
---@param decision table
function rules.compile(decision)
  local sound = {}
  decision.from_graph = {}
  for _, rule in ipairs(decision.rules.unplaced or {}) do
    compile_rule(decision, rule)
  end
  for _, rule in ipairs(decision.rules) do
    compile_rule(decision, rule)
    if not rule.broken then
      table.insert(sound, rule)
    end
  end
  decision.broken = #sound < #decision.rules
  decision.rules = sound
end

return rules
