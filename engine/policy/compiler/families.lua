-- Families of moves. Each is a rule of the decision op_family, and a scope that holds its facts.
--
--     ~family   in the scope op: the family's record
--     @moves    for each entry of the chosen family, its moves; tiling/moves.c reads them
local decisions = require "decisions"
local faults = require "faults"
local names = require "names"
local schema = require "schemas.settings"
local scopes = require "scopes"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

-- A list of the entry's moves, each its place and then its fields in the order of their declarations.
local function compile_move(scope, family, entry)
  local compile = require "compile"
  local written = { place = entry.place, origin = family.origin }
  local context = require("contexts").new(scope, written, "family " .. faults.show(family.value.name))
  local moves = compile.repeated(context, entry.fields, function()
    return { "list", trees.literal(faults.where(entry.place)), compile.fields(context, schema.moves, entry.fields) }
  end)
  if context.reads_plan then
    require("expression").fault(context, "moves are made before planning, so they cannot read %s", context.reads_plan)
  end
  return compile.finished(context, moves, types.word)
end

-- As with a rewrite's pattern, nothing else of a family is compiled or explained for an op of another type.
local function guard_of(op, op_type)
  return op_type and {
    text = "type == '" .. op_type .. "'", formula = "true", subject = op_type,
    of_type = { "equal", trees.read(op.facts.type), trees.literal(op_type) },
  }
end

local function add_family(op, key, family)
  local scope, eager = scopes.add_private(op, "family", key), not family.origin.trusted
  scopes.add_formulas(scope, family.value.facts)
  scopes.extend(scope, eager, function(draft)
    scopes.add_fact(draft, "@moves", eager, function()
      local tree = { "list" }
      for i, entry in ipairs(family.value.moves) do
        tree[i + 1] = compile_move(scope, family, entry)
      end
      return tree, types.word
    end)
  end)
  local name = names.plain(key)
  local body = { when = family.value.when, family = name }
  local guard = guard_of(op, family.value.type)
  return { name = name, place = family.place, origin = family.origin, scope = scope, body = body, guard = guard }
end

local function moves_of(_, rule)
  return rule.scope and trees.read(rule.scope.facts["@moves"], trees.read(rule.scope.record_fact)) or { "list" }
end

---Gives op_family its rules: the families of later files first, and those of one file by name.
---@param draft Draft of the scope op
return function(draft)
  local target = draft.scope.target
  local decision, keys = target.decisions.op_family, tables.keys(target.families)
  decision.rules = {}
  for rank = #target.files, 1, -1 do
    for _, key in ipairs(keys) do
      if target.families[key].value.rank == rank then
        table.insert(decision.rules, add_family(draft, key, target.families[key]))
      end
    end
  end
  table.insert(decision.rules, decisions.last_resort { family = "" })
  scopes.add_fact(draft, "@moves", false, function(reader)
    trees.type_of(decision.winner, reader)
    return decisions.by_winner(decision, moves_of), types.word
  end)
end
