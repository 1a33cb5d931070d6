-- Compiles what a rule file defines: formulas, templates, and the rules of decisions.
local expression = require "expression"
local faults = require "faults"
local grammar = require "grammar"
local native = require "native"
local tables = require "tables"
local template = require "template"
local trees = require "trees"
local types = require "types"

local RULE_KEYS = tables.set { "when", "before", "after", "remove", "refuse" }
local WHEN = { name = "when", type = "boolean" }

local compile = {}

---A context in which to compile one expression or template.
---@param scope table
---@param place Place
---@param what string
---@return Context
function compile.context(scope, place, what)
  native.blame(place)
  return {
    scope = scope.whole or scope,
    place = place,
    what = what,
    params = {},
    variables = { x = scope.whole and { type = scope.record, level = 0 } },
    level = 0,
  }
end

-- The syntax of an expression, or nil after a fault.
local function parse(context, text)
  local syntax, problem = grammar.expression(text)
  if not syntax then
    expression.fault(context, "cannot read %s: %s", faults.show(text), problem)
  end
  return syntax
end

local function finished(context, place, tree, t)
  return trees.at(place, context.broken and trees.broken or tree), context.broken and types.invalid or t
end

---@param scope table
---@param name string
---@param entry { value: string, place: Place }
---@return Tree, Type
function compile.formula(scope, name, entry)
  local context = compile.context(scope, entry.place, "fact " .. name)
  local syntax = parse(context, entry.value)
  if not syntax then
    return finished(context, entry.place)
  end
  return finished(context, entry.place, expression.compile(context, syntax))
end

---@param scope table
---@param name string
---@param entry { value: string, place: Place }
---@return Tree, Type
function compile.template(scope, name, entry)
  local context = compile.context(scope, entry.place, "template " .. name)
  return finished(context, entry.place, template.compile(context, entry.value), types.word)
end

-- A call of a rule's own Lua function, whose result must fit `declaration`.
local function call_of(scope, declaration, user_function)
  return trees.callback("call", function(record)
    local value = require("views").call(user_function, record, scope)
    if declaration == WHEN then
      return value ~= nil and value ~= false
    end
    local checked, problem = types.check(declaration, value)
    if problem then
      native.fail("the result " .. declaration.name .. " " .. problem)
    end
    return checked
  end)
end

local function formula(context, declaration, text)
  local syntax = parse(context, text)
  if not syntax then
    return trees.broken
  elseif declaration.type == "boolean" then
    return expression.condition(context, syntax, declaration == WHEN and "surely" or nil), syntax
  end
  return { "at_least", expression.number(context, syntax), trees.literal(declaration.min), datum = declaration.name }
end

-- The tree of a rule's field, and its syntax if it is a condition.
local function compile_field(context, declaration, value)
  local kind = declaration.type
  if type(value) == "function" and kind ~= "template" then
    return call_of(context.scope, declaration, value)
  elseif type(value) == "string" and (kind == "integer" or kind == "boolean") then
    return formula(context, declaration, value)
  end
  local constant, problem = types.check(declaration, value)
  local templates = context.scope.templates
  if problem then
    expression.fault(context, "%s %s", declaration.name, problem)
  elseif kind == "template" and not templates[value] then
    expression.fault(context, "unknown template %s%s", faults.show(value), faults.suggest(value, templates))
  elseif kind == "text" and string.find(value, "$", 1, true) then
    return template.compile(context, value)
  end
  return trees.literal(constant)
end

local function compile_results(context, decision, rule)
  rule.results = {}
  for i, result in ipairs(decision.results) do
    local value = rule.body[result.name]
    if value ~= nil and rule.refusal then
      expression.fault(context, "a rule that refuses has no %s", result.name)
    elseif value == nil and not (rule.refusal or result.optional or result.default ~= nil) then
      expression.fault(context, "%s is missing", result.name)
    end
    rule.results[i] = value ~= nil and compile_field(context, result, value) or trees.literal(result.default)
  end
end

local function compile_rule(decision, rule, result_names)
  local body = rule.body
  local context = compile.context(decision.scope, rule.place, "rule " .. faults.show(rule.name))
  for key in tables.sorted(body) do
    if not RULE_KEYS[key] and not result_names[key] then
      expression.fault(
        context,
        "unknown key %s in %s%s",
        faults.show(key),
        decision.name,
        faults.suggest(key, RULE_KEYS, result_names)
      )
    end
  end
  if body.when ~= nil and body.when ~= true then
    local condition, syntax = compile_field(context, WHEN, body.when == false and "false" or body.when)
    rule.condition, rule.syntax = trees.at(rule.place, condition), syntax
  end
  if body.refuse ~= nil and decision.tabulated then
    expression.fault(context, "%s is tabulated, so its rules cannot refuse", decision.name)
  elseif body.refuse ~= nil then
    rule.refusal = compile_field(context, { name = "refuse", type = "text" }, body.refuse)
  end
  compile_results(context, decision, rule)
  rule.broken, rule.params = context.broken, context.params
end

---Leaves the decision with only its sound rules, so that `check` can go on to find what is wrong with those.
---@param decision table
function compile.decision(decision)
  local result_names, sound = tables.by_name(decision.results), {}
  for _, rule in ipairs(decision.rules.strays or {}) do
    compile_rule(decision, rule, result_names)
  end
  for _, rule in ipairs(decision.rules) do
    compile_rule(decision, rule, result_names)
    sound[#sound + 1] = not rule.broken and rule or nil
  end
  decision.broken = #sound < #decision.rules
  decision.rules = sound
end

return compile
