-- Rewrites. Each is a rule of the decision `rewrites`, and a scope that holds the names that it binds and makes.
--
--     ~name          in the scope rewrite: the rewrite's record
--     @fires         whether any of them holds
--     @replacement   for the rule that wins, its matched ops, new ops and `outputs`; compile/rewrite/replace.c reads it
local contexts = require "contexts"
local decisions = require "decisions"
local entries = require "entries"
local faults = require "faults"
local names = require "names"
local schema = require "schemas.settings"
local scopes = require "scopes"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

local MATCHED = { name = "match", type = "list of op" }
local OUTPUTS = { name = "outputs", type = "list of operand", no_functions = true }
local ATTRIBUTE_TYPES = tables.set { "integer", "boolean", "real", "word", "[integer]", "[real]", "[]", "invalid" }
ATTRIBUTE_TYPES[types.spelling(types.graph_text)] = true

-- ---- Checking what a file wrote ----

local function named_entries(rule, path, given, check)
  local checked = {}
  for name, value in tables.sorted(given or {}) do
    if entries.text(rule.place, "a key of " .. path, name) then
      checked[name] = check(name, value)
    end
  end
  return checked
end

local function checked_op(rule, path, given)
  local op = entries.record(rule, rule.place, path, schema.new_ops, given)
  if op and not op.like and not (op.type and op.inputs) then
    return faults.add(rule.place, "%s: it needs `like`, or else `type` and `inputs`", path)
  elseif op then
    op.attrs = named_entries(rule, path .. ".attrs", op.attrs, function(_, value)
      return (types.check({ type = "any" }, value))
    end)
  end
  return op
end

local function checked_tensor(rule, path, given)
  local tensor = entries.record(rule, rule.place, path, schema.new_tensors, given)
  if tensor and not (tensor.like or tensor.data or tensor.dtype and tensor.shape) then
    return faults.add(rule.place, "%s: it needs `like`, `data`, or else `dtype` and `shape`", path)
  end
  return tensor
end

-- The rule's fields, or nil after a fault.
local function checked_rewrite(rule)
  local given, before = {}, faults.count
  for key, value in pairs(rule.body) do
    if key == "when" or key == "refuse" or not entries.RULE_KEYS[key] then
      given[key] = value
    end
  end
  local rewrite = entries.record(rule, rule.place, rule.name, schema.rewrites, given)
  if not rewrite then
    return nil
  elseif not (rewrite.ops or rewrite.outputs or rewrite.refuse) then
    return faults.add(rule.place, "%s: it needs `ops` or `outputs`; `ops = {}` drops an unread op", rule.name)
  elseif not tables.is_list(rewrite.ops or {}) then
    return faults.add(rule.place, "%s: ops must be a list, as in ops = { { like = ... } }%s", rule.name,
      math.type(next(rewrite.ops)) and "; it cannot hold nil, so leave an op out with `when = false`" or "")
  end
  local ops = {}
  for i, op in ipairs(rewrite.ops or {}) do
    table.insert(ops, checked_op(rule, string.format("%s.ops[%d]", rule.name, i), op) or {})
  end
  rewrite.ops = ops
  rewrite.tensors = named_entries(rule, rule.name .. ".tensors", rewrite.tensors, function(name, tensor)
    return entries.is_identifier(rule.place, name) and checked_tensor(rule, rule.name .. ".tensors." .. name, tensor)
  end)
  rewrite.facts = named_entries(rule, rule.name .. ".facts", rewrite.facts, function(name, formula)
    return entries.is_identifier(rule.place, name) and entries.text(rule.place, name, formula)
  end)
  return faults.count == before and rewrite or nil
end

-- ---- Compiling it ----

-- All of a rule has one line, so a fault names the entry that it is in.
local function subject_of(rule, entry)
  return "rule " .. faults.show(rule.name) .. (entry and ": " .. entry or "")
end

local function context_of(rule, entry)
  return contexts.new(rule.scope, rule, subject_of(rule, entry))
end

local function finished(context, tree, t)
  if context.reads_plan then
    require("expression").fault(context, "rewrites come before planning, so they cannot read %s", context.reads_plan)
  end
  return require("compile").finished(context, tree, t)
end

-- A list of the entry's fields, in the order of their declarations.
local function compile_fields(context, declarations, entry)
  for _, declaration in ipairs(declarations) do
    local name, value = declaration.name, entry[declaration.name]
    if declaration.gives == "text" and type(value) == "string" and string.find(value, "^'[^']*'$") then
      require("expression").fault(context, "%s is text and no formula, so %s needs no quotes", name, value)
    end
  end
  return { "list", require("compile").fields(context, declarations, entry) }
end

local function compile_tensor(rule, name, tensor)
  local context, target = context_of(rule, "tensors." .. name), rule.scope.target
  if type(tensor.dtype) == "string" and not string.find(tensor.dtype, "[$']") then
    require("expression").check_choice(context, target.known.dtypes, tensor.dtype)
  end
  local function one()
    local fields = compile_fields(context, schema.new_tensors, tensor)
    table.insert(fields, trees.literal(name))
    return { "invoke", { "whole" }, fields, datum = rule.scope.whole.facts["@tensor"].slot }
  end
  if tensor.each then
    return finished(context, require("compile").repeated(context, tensor, one), types.list(target.known.operand))
  end
  return finished(context, one(), target.known.operand)
end

local function compile_attribute(context, name, value)
  local compile, expression = require "compile", require "expression"
  if value == false then
    return trees.literal(nil)
  elseif type(value) ~= "string" then
    for _, kind in ipairs { "boolean", "integer", "real", "list of integer", "list of real" } do
      local constant = types.check({ type = kind }, value)
      if constant and (kind ~= "integer" or math.type(value) == "integer") then
        return trees.literal(constant)
      end
    end
    return expression.fault(context, "the attribute %s must be a number, a list of numbers or a formula", name)
  end
  local syntax = compile.parse(context, value)
  context.wants_word = syntax and syntax.op == "name"
  local tree, t = expression.compile(context, syntax or { op = "boolean", false })
  context.wants_word = nil
  if not ATTRIBUTE_TYPES[types.spelling(t)] then
    return expression.fault(context, "the attribute %s must be a word, a number or a list of numbers, but this is %s",
      name, types.describe(t))
  end
  return tree
end

local function compile_op(context, op)
  return require("compile").repeated(context, op, function()
    local fields, attributes = compile_fields(context, schema.new_ops, op), { "list" }
    for name, value in tables.sorted(op.attrs) do
      table.insert(attributes, { "list", trees.literal(name), (compile_attribute(context, name, value)) })
    end
    table.insert(fields, attributes)
    return fields
  end)
end

local function compile_replacement(rule)
  local compile, context, ops = require "compile", context_of(rule), { "list" }
  local matched = compile.field(context, MATCHED, "[" .. table.concat(rule.pattern.ops, ", ") .. "]")
  for i, op in ipairs(rule.rewrite.ops) do
    context.what = subject_of(rule, "ops[" .. i .. "]")
    ops[i + 1] = compile_op(context, op)
  end
  context.what = subject_of(rule)
  local outputs = rule.rewrite.outputs and compile.field(context, OUTPUTS, rule.rewrite.outputs) or trees.literal(nil)
  return finished(context, { "list", matched, { "flatten", ops }, outputs }, types.word)
end

-- ---- Its scope ----

local function add_names(draft, rule)
  local eager = not rule.origin.trusted
  local function add(name, build)
    scopes.add_named(draft, names.key(name, rule.origin), { place = rule.place, since = rule.origin.generation }, eager,
      build)
  end
  local function add_formula(name, formula)
    add(name, function()
      return require("compile").formula(rule.scope, name, { value = formula, place = rule.place, origin = rule.origin })
    end)
  end
  for _, binding in ipairs(rule.pattern.bindings) do
    add_formula(binding.name, binding.formula)
  end
  for name, formula in tables.sorted(rule.rewrite.facts) do
    add_formula(name, formula)
  end
  for name, tensor in tables.sorted(rule.rewrite.tensors) do
    add(name, function()
      return compile_tensor(rule, name, tensor)
    end)
  end
  scopes.add_fact(draft, "@replacement", eager, function()
    return compile_replacement(rule)
  end)
end

-- The root's type is tested apart, so that nothing else of a rule is compiled for a graph that has no such op.
local function guard_of(scope, pattern, text)
  if not pattern.root_types and #pattern.conditions == 0 then
    return nil
  end
  local root_type = trees.read(scope.outer.facts.type, { "outer", { "whole" } })
  local wanted = pattern.root_types and tables.keys(tables.set(pattern.root_types))
  local formula = table.concat({ "true", table.unpack(pattern.conditions) }, " and ")
  return {
    text = text, formula = formula, subject = table.concat(wanted or {}, "|") .. formula,
    of_type = wanted and { "among", root_type, datum = wanted } or trees.literal(true),
  }
end

local function add_rewrite(draft, written)
  local rewrite = checked_rewrite(written)
  if not rewrite then
    return nil
  end
  local pattern, problem = require "patterns"(rewrite.match)
  if not pattern then
    return faults.add(written.place, "rule %s: cannot read the pattern %s: %s", faults.show(written.name),
      faults.show(rewrite.match), problem)
  end
  local scope = scopes.add_private(draft, "rewrite", names.key(written.name, written.origin))
  local rule = {
    name = written.name, place = written.place, origin = written.origin, scope = scope, rewrite = rewrite,
    pattern = pattern, body = { when = rewrite.when, refuse = rewrite.refuse },
    guard = guard_of(draft.scope, pattern, rewrite.match),
  }
  scopes.extend(scope, not rule.origin.trusted, function(own)
    add_names(own, rule)
  end)
  return rule
end

local function replacement_of(_, rule)
  if not rule.scope then
    return trees.literal(nil)
  end
  trees.type_of(rule.scope.record_fact)
  return trees.read(rule.scope.facts["@replacement"], trees.read(rule.scope.record_fact))
end

---Adds the rewrites to the scope rewrite.
---@param draft Draft
return function(draft)
  local decision = draft.scope.target.decisions.rewrites
  decision.written, decision.rules = decision.written or decision.rules, {}
  for _, written in ipairs(decision.written) do
    decision.rules[#decision.rules + 1] = add_rewrite(draft, written)
  end
  if #decision.rules > 0 then
    table.insert(decision.rules, decisions.last_resort {})
  end
  scopes.add_fact(draft, "@fires", false, function(reader)
    trees.type_of(decision.winner, reader)
    return { "at_most", trees.read(decision.winner), trees.literal(#decision.rules - 2) }, types.boolean
  end)
  scopes.add_fact(draft, "@replacement", false, function(reader)
    trees.type_of(decision.winner, reader)
    return decisions.by_winner(decision, replacement_of), types.word
  end)
end
