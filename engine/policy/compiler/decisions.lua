-- Decisions as derived facts: the first rule whose condition holds gives the results.
--
--     @decision   the position of that rule, from 0; the number of rules if there is a gap
--     #decision   its name, file and line. Reading this carries the rule out, which stores its results or refuses.
--     !decision   why it refused
--     @checks     takes each decision of the scope that has no results, and so can only refuse
--     @plan       the results of the scope that are `in_plan` and have values, each a list of its name and its value
local definitions = require "definitions"
local faults = require "faults"
local names = require "names"
local native = require "native"
local scopes = require "scopes"
local trees = require "trees"
local types = require "types"

local decisions = {}

---Its rules, whether or not its scope is filled.
---@param decision table
---@return table[]
function decisions.rules_of(decision)
  definitions.apply_pending(decision.scope.target, decision.scope.name)
  return decision.rules
end

---The rule that ends the families or the rewrites, and holds where none of them does.
---@param results table
---@return table
function decisions.last_resort(results)
  return { name = "none", place = { file = "<built-in>", line = 0 }, origin = names.BUILT_IN, body = results }
end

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
    local refusal = { "refuse", reason.stored, trees.literal(decision.declaration.bad_input or false), datum = which }
    return { "sequence", store(reason, rule.refusal), trace, refusal }
  end
  local tree = { "sequence" }
  for i, fact in ipairs(decision.facts) do
    tree[i + 1] = store(fact, rule.results[i])
  end
  table.insert(tree, trace)
  table.insert(tree, trees.literal { rule.name, rule.place.file, rule.place.line })
  return tree
end

local function read(fact)
  return trees.read(fact, trees.SELF)
end

local function outcome_tree(decision, rule, outcome)
  require("rules").compile_outcome(decision, rule)
  return trees.at(rule.place, rule.broken and trees.broken or outcome(decision, rule))
end

local function fail_for_gap(decision)
  local problem = #decision.rules == 0 and "this target has no rules for %s" or "no rule of %s holds"
  native.fail(string.format(problem, decision.name), faults.where(decision.place))
end

---A choice among what `outcome(decision, rule)` gives for each rule.
---@param decision table
---@param outcome fun(decision: table, rule: table): Tree
---@return Tree
function decisions.by_winner(decision, outcome)
  local tree = { "pick", read(decision.winner) }
  for _, rule in ipairs(decision.rules) do
    table.insert(tree, rule.lazy and trees.later(outcome_tree, decision, rule, outcome)
      or outcome_tree(decision, rule, outcome))
  end
  table.insert(tree, trees.callback("call", function() -- only now, since finding a key's line means reading its file
    fail_for_gap(decision)
  end))
  return tree
end

-- The other facts need the compiled rules, and are no sounder than those.
local function after_rules(decision, build)
  return function(reader)
    local sound = trees.type_of(decision.winner, reader) ~= types.invalid
    local tree, t = build(reader)
    return tree, sound and t or types.invalid
  end
end

local function add_named(draft, decision, name, eager, build)
  local key = names.key(name, decision.origin)
  local fact = scopes.add_named(draft, key, decision, eager, after_rules(decision, build))
  fact.decision = decision
  return fact
end

-- The text of the template that the result at this position names.
local function add_text(draft, decision, position)
  local result = decision.results[position]
  local name = result.text or result.name .. "_text"
  local fact = add_named(draft, decision, name, decision.changed, function()
    local sound = true
    local text = decisions.by_winner(decision, function(_, rule)
      if not rule.templates[position] then
        return trees.literal ""
      end
      local user = require("contexts").new(decision.scope, rule, "rule " .. faults.show(rule.name))
      local tree, t = require("calls").template(rule.templates[position], decision.scope, trees.SELF, user)
      sound = sound and t ~= types.invalid
      return tree
    end)
    return { "sequence", read(decision.taken), text }, sound and types.word or types.invalid
  end)
  fact.declared = { type = "word" }
end

local function type_of_result(decision, position)
  local result, target = decision.results[position], decision.scope.target
  if result.type == "template" then
    return { name = "word", choices = target.seen.templates }
  elseif decision.from_graph and decision.from_graph[position] then
    return types.declared { type = result.type, from_graph = true }
  end
  return types.declared(result, target.known)
end

local function add_facts(draft, decision, checks)
  local target = decision.scope.target
  decision.winner = scopes.add_fact(draft, "@" .. decision.key, decision.changed, function()
    require("rules").compile(decision)
    -- Shipped rules take some decisions early, for ops that never come to the rules that read a plan.
    if decision.origin.shipped then
      decision.winner.reads_plan = nil
    end
    -- Only while the rules load is there anyone to report a fault to.
    local tree = decision.broken and target.loaded and trees.broken or choose(decision)
    return tree, decision.broken and types.invalid or types.integer
  end)
  decision.reason = settable(scopes.add_fact(draft, "!" .. decision.key))
  decision.taken = scopes.add_fact(draft, "#" .. decision.key, decision.changed, after_rules(decision, function()
    return decisions.by_winner(decision, carry_out), types.word
  end))
  for i, result in ipairs(decision.results) do
    -- An optional result may have no value, so its name is one that only C can ask for.
    local name = (result.optional and "?" or "") .. (result.as or result.name)
    decision.facts[i] = settable(add_named(draft, decision, name, false, function()
      return { "result", datum = { decision.taken.slot, decision.facts[i].slot } }, type_of_result(decision, i)
    end))
    decision.facts[i].declared = result
    if result.type == "template" then
      add_text(draft, decision, i)
    end
  end
  if #decision.results == 0 then
    add_named(draft, decision, decision.name, false, function(reader)
      trees.type_of(decision.taken, reader)
      return { "sequence", read(decision.taken), trees.literal(true) }, types.boolean
    end)
    if #decision.rules > 0 then
      table.insert(checks, read(decision.taken))
    end
  end
end

---A tree that takes the decisions of the scope that nothing reads: see unread.lua.
---@param scope table
---@return Tree
function decisions.take_unread(scope)
  if not scope.target.declares_decisions then
    return trees.literal(true)
  end
  return trees.later(require("unread").take, scope)
end

local function results_in_plan(scope)
  local entries = { "list" }
  for _, decision in ipairs(scope.target.decisions) do
    for i, result in ipairs(decision.results) do
      if result.in_plan and decision.scope == scope and #decision.rules > 0 then
        table.insert(entries, { "list", trees.literal(result.as or result.name), read(decision.facts[i]) })
      end
    end
  end
  local entry = { "variable", datum = 0 }
  return { "collect", entries, { "given", { "member", entry, datum = 1 } }, entry }, types.word
end

local function add_decisions(draft)
  local before_planning = draft.scope.name == "graph" or draft.scope.name == "concat" -- a plan leads to the others
  local checks = { "sequence", before_planning and decisions.take_unread(draft.scope) or trees.literal(true) }
  scopes.add_fact(draft, "@checks", false, function()
    return checks, types.word
  end)
  scopes.add_fact(draft, "@plan", false, function()
    return results_in_plan(draft.scope)
  end)
  for _, decision in ipairs(draft.scope.target.decisions) do
    if decision.scope == draft.scope then
      add_facts(draft, decision, checks)
    end
  end
end

---Adds each decision to its scope.
---@param target table
function decisions.create(target)
  target.seen.templates[""] = true
  for _, decision in ipairs(target.decisions) do
    local declaration, scope = decision.declaration, target.scopes[decision.declaration.scope]
    decision.name, decision.results = declaration.name, declaration.results
    decision.facts = {} -- one for each result
    decision.scope, decision.place = scope, decision.place or target.place
    decision.tabulated = scope.declaration.tabulated
    scope.eager = scope.eager or decision.changed
    target.declares_decisions = target.declares_decisions or not decision.origin.shipped
  end
  for _, scope in ipairs(target.scopes) do
    scopes.extend(scope, false, add_decisions)
  end
end

return decisions
