-- What an expression or a template can see from where it stands.
local native = require "native"
local trees = require "trees"

local contexts = {}

---The tables of names that are in sight in a scope, and the trees that give their records.
---@param scope table
---@return table
function contexts.visible(scope)
  if not scope.visible then
    local visible, whole, record = { records = {} }, scope.whole or scope, nil
    if scope.declaration.private then
      visible[1], visible.records[1] = scope.facts, trees.read(scope.record_fact)
    end
    while whole do
      table.insert(visible, whole.facts)
      visible.records[#visible], whole, record = record, whole.outer, { "outer", record or { "whole" } }
    end
    table.insert(visible, scope.target.params)
    scope.visible = visible
  end
  return scope.visible
end

---A context in which to compile one expression or template.
---@param scope table
---@param written { place: Place, origin: Origin }
---@param what string
---@return Context
function contexts.new(scope, written, what)
  native.blame(written.place)
  local is_part = scope.whole and not scope.declaration.private
  return {
    scope = scope.whole or scope,
    home = scope,
    own = is_part and scope or scope.whole or scope,
    visible = contexts.visible(scope),
    origin = written.origin,
    place = written.place,
    what = what,
    params = {},
    variables = { x = is_part and { type = scope.record, level = 0 } or nil },
    level = 0,
  }
end

return contexts
