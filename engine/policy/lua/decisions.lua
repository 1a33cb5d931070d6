-- Takes decisions: the first rule whose condition holds gives the results.
local faults = require "faults"
local native = require "native"
local types = require "types"

local decisions = {}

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
      facts[result.slot] = result.run(facts)
    else
      facts[result.slot] = result.constant
    end
  end
end

local function take(decision, facts, slot)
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
  facts[slot] = rule
  return rule
end

-- The fact "#name" is the rule that wins the decision. Reading one of its results reads that first.
local function add_facts(decision, target)
  local scope, key = decision.scope, "#" .. decision.name
  scope.add(key, {
    urgent = target.changed[decision.name],
    build = function(fact)
      require("compile").decision(decision)
      local slot = fact.slot
      fact.type = decision.broken and types.invalid or types.boolean
      function fact.run(facts)
        return facts[slot] or take(decision, facts, slot)
      end
    end,
  })
  for _, result in ipairs(decision.results) do
    -- An optional result may have no value, so its name is one that only C can ask for.
    local name = (result.optional and "?" or "") .. (result.as or result.name)
    scope.add(name, {
      build = function(fact, asker)
        local declared = result.type == "template" and { name = "word", choices = target.seen.templates }
          or types.declared(result)
        local slot, rule_slot = fact.slot, scope.facts[key].slot
        fact.type = scope.type_of(key, asker) == types.invalid and types.invalid or declared
        function fact.run(facts)
          if facts[slot] == nil and not facts[rule_slot] then
            take(decision, facts, rule_slot)
          end
          return facts[slot]
        end
      end,
    })
    decision.slots[result] = scope.facts[name].slot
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
      slots = {}, -- by result
      tabulated = scope.declaration.tabulated, rules = merged or {}, place = merged and merged.place or target.place,
    }
    add_facts(list[i], target)
  end
  return list
end

return decisions
