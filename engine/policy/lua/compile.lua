-- Compiles what a rule file defines: formulas, templates, and the rules of decisions.
local expression = require "expression"
local faults = require "faults"
local grammar = require "grammar"
local native = require "native"
local runtime = require "runtime"
local tables = require "tables"
local template = require "template"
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
    variables = { x = scope.whole and scope.record },
  }
end

-- The tree of an expression, or nil after a fault.
local function parse(context, text)
  local tree, problem = grammar.expression(text)
  if not tree then
    expression.fault(context, "cannot read %s: %s", faults.show(text), problem)
  end
  return tree
end

-- `statements` set `value`. They see the facts as `f`, and a part that they are about, such as a tensor, as `x`.
local function define_fact(fact, scope, place, statements)
  local known = scope.whole and "v_x" or "f"
  runtime.define(
    fact,
    place,
    string.format(
      "local value = %s[%d] if value == nil then %s %s %s[%d] = value end return value",
      known,
      fact.slot,
      scope.whole and "local f = v_x[1]" or "",
      statements,
      known,
      fact.slot
    ),
    known
  )
end

---@param fact Fact
---@param scope table
---@param name string
---@param entry { value: string, place: Place }
function compile.formula(fact, scope, name, entry)
  local context = compile.context(scope, entry.place, "fact " .. name)
  local tree, code = parse(context, entry.value), "nil"
  if tree then
    code, fact.type = expression.compile(context, tree)
  end
  fact.type = context.broken and types.invalid or fact.type
  define_fact(fact, scope, entry.place, "value = " .. code .. ";")
end

---@param fact Fact
---@param scope table
---@param name string
---@param entry { value: string, place: Place }
function compile.template(fact, scope, name, entry)
  local context = compile.context(scope, entry.place, "template " .. name)
  define_fact(fact, scope, entry.place, template.compile(context, entry.value) .. ";")
  fact.type = context.broken and types.invalid or types.word
end

-- The source of a call of a rule's own Lua function, whose result must fit `declaration`.
local function call_of(context, declaration, user_function)
  local scope = context.scope
  return runtime.literal(function(facts)
    local value = require("views").call(user_function, facts, scope)
    if declaration == WHEN then
      return value ~= nil and value ~= false
    end
    local checked, problem = types.check(declaration, value)
    if problem then
      error("the result " .. declaration.name .. " " .. problem, 0)
    end
    return checked
  end) .. "(f)"
end

local function formula(context, declaration, text)
  local tree = parse(context, text)
  if not tree then
    return "nil"
  elseif declaration.type == "boolean" then
    return (expression.condition(context, tree, declaration == WHEN and "surely" or nil)), tree
  end
  return string.format("at_least(%d, %s, %q)", declaration.min, expression.number(context, tree), declaration.name)
end

-- A rule's field as `{ constant = ... }`, or as `{ run = function(facts) ... end }`.
local function compile_field(context, declaration, value)
  local kind = declaration.type
  if type(value) == "function" and kind ~= "template" then
    return runtime.define({}, context.place, "return (" .. call_of(context, declaration, value) .. ")")
  elseif type(value) == "string" and (kind == "integer" or kind == "boolean") then
    local code, tree = formula(context, declaration, value)
    return runtime.define({ tree = tree }, context.place, "return (" .. code .. ")")
  end
  local constant, problem = types.check(declaration, value)
  local templates = context.scope.templates
  if problem then
    expression.fault(context, "%s %s", declaration.name, problem)
  elseif kind == "template" and not templates[value] then
    expression.fault(context, "unknown template %s%s", faults.show(value), faults.suggest(value, templates))
  elseif kind == "text" and string.find(value, "$", 1, true) then
    return runtime.define({}, context.place, "local value " .. template.compile(context, value) .. " return value")
  end
  return { constant = constant }
end

local function compile_results(context, decision, rule)
  rule.results = {}
  for _, result in ipairs(decision.results) do
    local value = rule.body[result.name]
    if value ~= nil and rule.refusal then
      expression.fault(context, "a rule that refuses has no %s", result.name)
    elseif value == nil and not (rule.refusal or result.optional or result.default ~= nil) then
      expression.fault(context, "%s is missing", result.name)
    end
    local field = value ~= nil and compile_field(context, result, value) or { constant = result.default }
    field.slot = decision.slots[result]
    rule.results[#rule.results + 1] = field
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
    rule.condition = compile_field(context, WHEN, body.when == false and "false" or body.when)
  end
  if body.refuse ~= nil and decision.tabulated then
    expression.fault(context, "%s is tabulated, so its rules cannot refuse", decision.name)
  elseif body.refuse ~= nil then
    rule.refusal = compile_field(context, { name = "refuse", type = "text" }, body.refuse)
  end
  compile_results(context, decision, rule)
  rule.broken, rule.params = context.broken, context.params
  rule[1], rule[2], rule[3] = rule.name, rule.place.file, rule.place.line -- as C reads a rule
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
