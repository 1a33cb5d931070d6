-- What an expression or a template can see from where it stands.
local native = require "native"
local trees = require "trees"

local contexts = {}

---The tables of names that are in sight in a scope, and the trees that give their records.
---@param scope table
---@return table
function contexts.sight(scope)
  if not scope.sight then
    local sight, whole, record = { records = {} }, scope.whole or scope, nil
    if scope.declaration.family then
      sight[1], sight.records[1] = scope.facts, trees.read(scope.way_in)
    end
    while whole do
      table.insert(sight, whole.facts)
      sight.records[#sight], whole, record = record, whole.outer, { "outer", record or { "whole" } }
    end
    table.insert(sight, scope.target.params)
    scope.sight = sight
  end
  return scope.sight
end

---A context in which to compile one expression or template.
---@param scope table
---@param written { place: Place, origin: Origin }
---@param what string
---@return Context
function contexts.new(scope, written, what)
  native.blame(written.place)
  local is_part = scope.whole and not scope.declaration.family
  return {
    scope = scope.whole or scope,
    home = scope,
    own = is_part and scope or scope.whole or scope,
    sight = contexts.sight(scope),
    origin = written.origin,
    place = written.place,
    what = what,
    params = {},
    variables = { x = is_part and { type = scope.record, level = 0 } or nil },
    level = 0,
  }
end

return contexts
