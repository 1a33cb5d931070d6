-- Takes the decisions of a user's that no formula or template reads. They would otherwise never refuse or be traced.
local trees = require "trees"

-- The engine asks for the checks of these scopes, which are their decisions with no results.
local CHECKED = { concat = true, graph = true, op = true, placement = true }
-- The lists that lead from a whole plan to its other records.
local WITHIN = { file = { "spaces", "tensors", "ops" }, op = { "inputs", "outputs", "moves" } }

local unread = {}

local function is_unread(decision)
  local is_checked = #decision.results == 0 and CHECKED[decision.scope.name]
  return not (decision.origin.shipped or decision.is_read or is_checked or #decision.rules == 0)
end

---Takes them for a record of the scope, and for all that lies within it. To be called once the rules have loaded.
---@param scope table
---@return Tree
function unread.take(scope)
  local tree, facts, always = { "sequence", trees.literal(true) }, scope.facts, trees.literal(true)
  for _, decision in ipairs(scope.target.decisions) do
    if decision.scope == scope and is_unread(decision) then
      table.insert(tree, trees.read(decision.taken, trees.SELF))
    end
  end
  for _, list in ipairs(WITHIN[scope.name] or {}) do
    local for_each = unread.take(facts[list].type.item.scope)
    if #for_each > 2 then
      table.insert(tree, { "fold", trees.read(facts[list], trees.SELF), always, for_each, always })
    end
  end
  return tree
end

return unread
