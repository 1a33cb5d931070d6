-- Compiles decisions, and takes them: the first rule whose condition holds gives the results.
local expression = require "expression"
local faults = require "faults"
local native = require "native"
local runtime = require "runtime"
local scopes = require "scopes"
local tables = require "tables"
local template = require "template"
local types = require "types"

local RULE_KEYS = tables.set { "when", "before", "after", "remove", "refuse" }
local WHEN = { name = "when", type = "boolean" }

local decisions = {}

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
  local tree = scopes.parse(context, text)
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
    return runtime.define({}, context.place, template.compile(context, value))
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
    field.fact = result.as or result.name
    rule.results[#rule.results + 1] = field
  end
end

local function compile_rule(decision, rule, result_names)
  local body = rule.body
  local context = scopes.context(decision.scope, rule.place, "rule " .. faults.show(rule.name))
  for key in tables.sorted(body) do
    if not RULE_KEYS[key] and not result_names[key] then
      expression.fault(context, "unknown key %s in %s%s", faults.show(key), decision.name,
        faults.suggest(key, RULE_KEYS, result_names))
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

---The first rule that holds, or nil.
---@param rules table[]
---@param facts table
---@return table?
function decisions.first_match(rules, facts)
  for i = 1, #rules do
    local condition = rules[i].condition
    if not condition or condition.run(facts) then
      return rules[i]
    end
  end
end

---Adds a rule's results to the facts.
---@param rule table
---@param facts table
function decisions.apply(rule, facts)
  local results = rule.results
  for i = 1, #results do
    local result = results[i]
    if result.run then
      facts[result.fact] = result.run(facts)
    else
      facts[result.fact] = result.constant
    end
  end
end

local function take(decision, facts)
  local rule = decisions.first_match(decision.rules, facts)
  if not rule then
    native.fail("bad_rules", string.format("%s: no rule of %s holds", faults.where(decision.place), decision.name))
  end
  local refusal = rule.refusal and (rule.refusal.constant or rule.refusal.run(facts))
  if not refusal then
    decisions.apply(rule, facts)
  end
  if native.tracing then
    require("trace").emit(decision, rule, facts, refusal)
  end
  if refusal then
    native.fail("refused", string.format('%s (rule "%s" at %s)', refusal, rule.name, faults.where(rule.place)))
  end
  return rule
end

-- The fact "#name" is the rule that wins the decision. Reading one of its results reads that first.
local function add_facts(decision, target)
  local scope, key = decision.scope, "#" .. decision.name
  scope.facts[key] = {
    build = function(fact)
      local result_names, sound = tables.by_name(decision.results), {}
      for _, rule in ipairs(decision.rules) do
        compile_rule(decision, rule, result_names)
        sound[#sound + 1] = not rule.broken and rule or nil
      end
      for _, rule in ipairs(decision.rules.strays or {}) do
        compile_rule(decision, rule, result_names)
      end
      decision.broken = #sound < #decision.rules
      decision.rules = sound
      fact.type = decision.broken and types.invalid or types.boolean
    end,
    run = function(facts)
      return take(decision, facts)
    end,
  }
  for _, result in ipairs(decision.results) do
    local name = result.as or result.name
    local declared = result.type == "template" and { name = "word", choices = target.seen.templates }
      or types.declared(result)
    scope.facts[name] = {
      build = function(fact, asker)
        fact.type = scope.type_of(key, asker) == types.invalid and types.invalid or declared
      end,
      run = function(facts)
        return facts[key] and rawget(facts, name)
      end,
    }
    if result.optional then -- It may have no value, so only C may read it.
      scope.facts["?" .. name], scope.facts[name] = scope.facts[name], nil
    end
  end
end

---Adds each decision to its scope, and gives them in the order of their declarations.
---@param all_scopes table<string, table>
---@param target table
---@return table[]
function decisions.create(all_scopes, target)
  local list = {}
  for i, declaration in ipairs(require "schemas.decisions") do
    local scope, merged = all_scopes[declaration.scope], target.decisions[declaration.name]
    list[i] = {
      name = declaration.name, about = declaration.about, results = declaration.results, scope = scope,
      tabulated = scope.declaration.tabulated, rules = merged or {}, place = merged and merged.place or target.place,
    }
    add_facts(list[i], target)
  end
  return list
end

return decisions
