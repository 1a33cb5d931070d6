-- Compiles what a rule file defines: formulas, and fields that may be formulas.
local contexts = require "contexts"
local expression = require "expression"
local faults = require "faults"
local grammar = require "grammar"
local loops = require "loops"
local native = require "native"
local template = require "template"
local trees = require "trees"
local types = require "types"

local fault = expression.fault

local LIST_FORMULAS = { ["list of integer"] = '"[n, 1]"', ["list of operand"] = '"[x, y]"' }
local ENTRY_WHEN = { name = "when", type = "boolean", no_functions = true }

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
  context.lazy = scope.target.loaded
  local syntax = compile.parse(context, entry.value)
  if not syntax then
    return compile.finished(context)
  end
  return compile.finished(context, expression.compile(context, syntax))
end

-- A call of a rule's own Lua function, whose result must fit `declaration`.
local function call_of(context, declaration, user_function)
  context.scope.target.has_functions = true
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

-- The declaration of a record does not list its fields, so the first rule settles them.
local function inferred(context, declaration, tree, t)
  local wanted, is_list = declaration.inferred, declaration.type ~= "record"
  local record = t.item or t
  if t == types.invalid or is_list and t.empty then
    return tree
  elseif not record.members or is_list ~= (t.item ~= nil) then
    return (fault(context, "%s must be a %s, but this is %s", declaration.name, declaration.type, types.describe(t)))
  elseif wanted and not types.common(t, wanted) then
    return (fault(context, "%s is %s in an earlier rule, but %s here", declaration.name, types.spelling(wanted),
      types.spelling(t)))
  end
  declaration.inferred = types.common(t, wanted or t)
  return tree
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
  if types.is_inferred(declaration) then
    return inferred(context, declaration, tree, t)
  end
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
  local takes_function = kind ~= "template" and kind ~= "array" and not types.is_inferred(declaration)
  if type(value) == "function" and takes_function and not declaration.no_functions then
    return call_of(context, declaration, value)
  elseif type(value) == "string" and not is_word and not declaration.choices and not declaration.among then
    return formula(context, declaration, value)
  end
  local constant, problem = types.check(declaration, value)
  if problem then
    local example = string.find(problem, '^has an item .* not "') and LIST_FORMULAS[kind]
    fault(context, "%s %s%s", declaration.name, problem, example and "; write one formula, as in " .. example or "")
  elseif declaration.among then
    check_among(context, declaration, constant)
  elseif kind == "text" and string.find(value, "$", 1, true) then
    return template.compile(context, value)
  end
  return trees.literal(constant)
end

---A tree for each declared field of an entry that may be a formula, in order, apart from `when`.
---One that is left out gives its default, or nothing.
---@param context Context
---@param declarations table[]
---@param entry table
---@return Tree ...
function compile.fields(context, declarations, entry)
  local fields = {}
  for _, declaration in ipairs(declarations) do
    if declaration.gives and declaration.name ~= "when" then
      local field = { name = declaration.name, type = declaration.gives, no_functions = true }
      local value = entry[declaration.name]
      if value == nil then
        value = declaration.default
      end
      table.insert(fields, value ~= nil and compile.field(context, field, value) or trees.literal(nil))
    end
  end
  return table.unpack(fields)
end

---A list with what `compile_item()` gives for each turn of the entry's `each` in which its `when` holds.
---@param context Context
---@param entry { each: string?, when: any }
---@param compile_item fun(): Tree
---@return Tree
function compile.repeated(context, entry, compile_item)
  local list, filter, leave = trees.literal { 0 }, trees.literal(true), nil
  if entry.each then
    local clauses = compile.parse(context, entry.each, grammar.loop)
    if not clauses then
      return trees.broken
    end
    list, filter, leave = loops.open(context, clauses)
  end
  if entry.when ~= nil then
    filter = { "and", filter, (compile.field(context, ENTRY_WHEN, entry.when)) }
  end
  local item = compile_item()
  if leave then
    leave()
  end
  return { "collect", list, filter, item }
end

return compile
