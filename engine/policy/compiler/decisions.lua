-- Decisions as derived facts: the first rule whose condition holds gives the results.
--
--     @decision   the position of that rule, from 0; the number of rules if there is a gap
--     #decision   its name, file and line. Reading this carries the rule out, which stores its results or refuses.
--     !decision   why it refused
local faults = require "faults"
local native = require "native"
local trees = require "trees"
local types = require "types"

local decisions = {}

local function choose(decision)
  local tree = { "first" }
  for i, rule in ipairs(decision.rules) do
    tree[i + 1] = rule.condition or trees.literal(true)
  end
  return tree
end

-- Makes it a fact that a rule sets, which its `stored` gives.
local function settable(fact)
  fact.stored = { "stored", datum = fact.slot }
  return fact
end

local function store(fact, tree)
  return { "store", tree, datum = fact.slot }
end

local function carry_out(decision, rule)
  local trace = trees.callback("trace", function(record)
    require("trace").emit(decision, rule, record)
  end)
  if rule.refusal then
    local which = string.format('rule "%s" at %s', rule.name, faults.where(rule.place))
    local reason = decision.reason
    return { "sequence", store(reason, rule.refusal), trace, { "refuse", reason.stored, datum = which } }
  end
  local tree = { "sequence" }
  for i, fact in ipairs(decision.facts) do
    tree[i + 1] = store(fact, rule.results[i])
  end
  table.insert(tree, trace)
  table.insert(tree, trees.literal { rule.name, rule.place.file, rule.place.line })
  return tree
end

-- A choice among what `outcome(decision, rule)` gives for each rule.
local function by_winner(decision, outcome)
  local tree = { "pick", trees.read(decision.winner) }
  for _, rule in ipairs(decision.rules) do
    table.insert(tree, trees.at(rule.place, outcome(decision, rule)))
  end
  table.insert(tree, trees.callback("call", function() -- only now, since finding a key's line means reading its file
    native.fail("no rule of " .. decision.name .. " holds", faults.where(decision.place))
  end))
  return tree
end

-- The text of the template that a rule names.
local function emit_code(decision, rule)
  return rule.refusal and trees.broken or trees.read(decision.scope.facts["$" .. rule.body.use])
end

local function add_facts(decision, target)
  local scope, urgent = decision.scope, target.changed[decision.name]
  decision.winner = scope.add("@" .. decision.name, urgent, function()
    require("compile").decision(decision)
    return choose(decision), decision.broken and types.invalid or types.integer
  end)
  decision.reason = settable(scope.add("!" .. decision.name))
  -- The other facts need the compiled rules, and are no sounder than those.
  local function add(name, is_urgent, build)
    return scope.add(name, is_urgent, function(asker)
      local sound = scope.type_of(decision.winner.name, asker) ~= types.invalid
      local tree, t = build()
      return tree, sound and t or types.invalid
    end)
  end
  local rule = add("#" .. decision.name, urgent, function()
    return by_winner(decision, carry_out)
  end)
  for i, result in ipairs(decision.results) do
    -- An optional result may have no value, so its name is one that only C can ask for.
    local fact = add((result.optional and "?" or "") .. (result.as or result.name), false, function()
      local t = result.type == "template" and { name = "word", choices = target.seen.templates }
      return { "sequence", trees.read(rule), decision.facts[i].stored }, t or types.declared(result)
    end)
    decision.facts[i] = settable(fact)
    if result.type == "template" then
      add("#code", false, function()
        return { "sequence", trees.read(rule), by_winner(decision, emit_code) }
      end)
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
      name = declaration.name, results = declaration.results, scope = scope,
      facts = {}, -- in step with `results`
      tabulated = scope.declaration.tabulated, rules = merged or {}, place = merged and merged.place or target.place,
    }
    add_facts(list[i], target)
  end
  return list
end

return decisions
