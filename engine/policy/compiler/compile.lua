-- Compiles what a rule file defines: formulas, fields that may be formulas, and the rules of decisions.
local contexts = require "contexts"
local expression = require "expression"
local faults = require "faults"
local grammar = require "grammar"
local merge_rules = require "merge_rules"
local native = require "native"
local tables = require "tables"
local template = require "template"
local trees = require "trees"
local types = require "types"

local fault = expression.fault

local compile = { WHEN = { name = "when", type = "boolean" } }

---The syntax of an expression, or of whatever else `read` reads; or nil after a fault.
---@param context Context
---@param text string
---@param read function?
---@return table?
function compile.parse(context, text, read)
  local syntax, problem = (read or grammar.expression)(text)
  if not syntax then
    fault(context, "cannot read %s: %s", faults.show(text), problem)
  end
  return syntax
end

---What a fact's `build` gives for a tree that was compiled in this context.
---@param context Context
---@param tree Tree?
---@param t Type?
---@return Tree, Type
function compile.finished(context, tree, t)
  return trees.at(context.place, context.broken and trees.broken or tree), context.broken and types.invalid or t
end

---@param scope table
---@param name string
---@param entry { value: string, place: Place, origin: Origin }
---@return Tree, Type
function compile.formula(scope, name, entry)
  local context = contexts.new(scope, entry, "fact " .. name)
  local syntax = compile.parse(context, entry.value)
  if not syntax then
    return compile.finished(context)
  end
  return compile.finished(context, expression.compile(context, syntax))
end

-- A call of a rule's own Lua function, whose result must fit `declaration`.
local function call_of(context, declaration, user_function)
  context.from_graph = context.scope.declaration.from_graph and not declaration.choices
    and (declaration.type == "text" or string.find(declaration.type, "word$") ~= nil)
  return trees.callback("call", function(record)
    local value = require("views").call(user_function, record, context)
    if declaration == compile.WHEN then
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
  local syntax = compile.parse(context, text)
  if not syntax then
    return trees.broken
  elseif declaration.type == "boolean" then
    return expression.condition(context, syntax, declaration == compile.WHEN and "surely" or nil), syntax
  elseif declaration.type == "integer" then
    local least = trees.literal(declaration.min or math.mininteger)
    return { "at_least", expression.number(context, syntax), least, datum = declaration.name }
  end
  local tree, t = expression.compile(context, syntax)
  local wanted = types.declared(declaration, context.scope.target.known)
  if not types.fits(t, wanted) then
    return (fault(context, "%s must be %s, but this is %s", declaration.name, types.describe(wanted),
      types.describe(t)))
  end
  context.from_graph = types.leaf(t).from_graph
  return expression.widen(tree, t, wanted)
end

local function check_among(context, declaration, words)
  local known = context.scope.target.known[declaration.among]
  for _, word in ipairs(words) do
    if not known[word] then
      local hint = faults.suggest(word, known)
      fault(context, "%s is not among the target's %s%s", faults.show(word), declaration.among, hint)
    end
  end
end

---The tree of a field that is a constant, a formula or a function; and its syntax if it is a condition.
---@param context Context
---@param declaration table
---@param value any
---@return Tree, table?
function compile.field(context, declaration, value)
  local kind = declaration.type
  local is_word = kind == "word" or kind == "text" or kind == "template"
  if type(value) == "function" and kind ~= "template" and not declaration.of_family then
    return call_of(context, declaration, value)
  elseif type(value) == "string" and not is_word and not declaration.choices and not declaration.among then
    return formula(context, declaration, value)
  end
  local constant, problem = types.check(declaration, value)
  if problem then
    local has_formula = kind == "list of integer" and string.find(problem, 'integer, not "', 1, true)
    fault(context, "%s %s%s", declaration.name, problem, has_formula and '; write one formula, as in "[n, 1]"' or "")
  elseif declaration.among then
    check_among(context, declaration, constant)
  elseif kind == "text" and string.find(value, "$", 1, true) then
    return template.compile(context, value)
  end
  return trees.literal(constant)
end

local function when_reached(context, build)
  if not context.waits then
    return build()
  end
  return trees.later(function()
    local tree = build()
    return context.broken and trees.broken or tree
  end)
end

local function compile_results(context, decision, rule)
  rule.results, rule.templates = {}, {}
  for i, result in ipairs(decision.results) do
    local value = rule.body[result.name]
    if value ~= nil and rule.refusal then
      fault(context, "a rule that refuses has no %s", result.name)
    elseif value == nil and not (rule.refusal or result.optional or result.default ~= nil) then
      fault(context, "%s is missing", result.name)
    elseif value == nil then
      value, context.origin = result.default, decision.origin
    end
    context.from_graph = nil
    local function build()
      return value ~= nil and compile.field(context, result, value) or trees.literal(nil)
    end
    rule.results[i] = type(rule.body[result.name]) == "string" and when_reached(context, build) or build()
    rule.templates[i] = result.type == "template" and type(value) == "string" and value ~= ""
      and template.find(context, value)
    decision.from_graph[i], context.origin = decision.from_graph[i] or context.from_graph, rule.origin
  end
end

-- Each part of an `and` waits until it is reached, so a rule costs little until something meets its first.
local function condition_of(context, rule)
  local when = rule.body.when
  local syntax = context.waits and type(when) == "string" and grammar.expression(when)
  if not syntax then
    return compile.field(context, compile.WHEN, when == false and "false" or when)
  elseif syntax.op ~= "and" then
    return expression.condition(context, syntax, "surely"), syntax
  end
  local tree = { "and", (expression.condition(context, syntax[1], "surely")) }
  for i = 2, #syntax do
    tree[i + 1] = when_reached(context, function()
      return (expression.condition(context, syntax[i], "surely"))
    end)
  end
  return tree, syntax
end

local function compile_rule(decision, rule, result_names)
  local body = rule.body
  local label = (rule.scope and "family " or "rule ") .. faults.show(rule.name)
  local context = contexts.new(rule.scope or decision.scope, rule, label)
  -- Once the rules are loaded, only shipped text is left. A shipped family is also sound beside a user's.
  local target = context.scope.target
  context.waits = target.loaded or rule.scope and rule.origin.trusted and not target.rewired
  for _, key in ipairs(tables.strangers(body, result_names)) do
    if not merge_rules.KEYS[key] then
      fault(context, "unknown key %s in %s%s", faults.show(key), decision.name,
        faults.suggest(key, merge_rules.KEYS, result_names))
    end
  end
  if body.when ~= nil and body.when ~= true then
    rule.condition = trees.at(rule.place, when_reached(context, function()
      local condition, syntax = condition_of(context, rule)
      rule.syntax = syntax
      return condition
    end))
  end
  if body.refuse ~= nil and decision.tabulated then
    fault(context, "%s is tabulated, so its rules cannot refuse", decision.name)
  elseif body.refuse ~= nil then
    rule.refusal = when_reached(context, function()
      return (compile.field(context, { name = "refuse", type = "text" }, body.refuse))
    end)
  end
  compile_results(context, decision, rule)
  rule.broken, rule.params = context.broken, context.params
end

---Leaves the decision with only its sound rules, so that `check` can go on to find what is wrong with those.
---@param decision table
function compile.decision(decision)
  local result_names, sound = tables.by_name(decision.results), {}
  decision.from_graph = {}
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
