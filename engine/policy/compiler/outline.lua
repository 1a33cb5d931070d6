-- The parameters and rules that report.html names as ways to change a plan. A whole description costs far more.
local decisions = require "decisions"
local native = require "native"
local tables = require "tables"

local PARAMS = {
  "block_alignment", "tensor_alignment", "tensor_padding", "donate_inputs", "device_memory", "split_size_dynamic",
  "view_ops", "elementwise_ops",
}
local DECISIONS = { "tensor_layout", "tensor_spaces", "op_workspace", "storage_region", "arena_parts", "plan_budget" }

local function source(value)
  return type(value) == "function" and "a Lua function" or value
end

---@param target table
---@return string JSON
return function(target)
  local outline = {}
  local function add(param)
    if param and param.place then
      local name, value = param.declaration.name, type(param.value) ~= "table" and param.value or nil
      outline[name] = { file = param.place.file, line = param.place.line, value = value }
      return name
    end
  end
  for _, name in ipairs(PARAMS) do
    add(target.params[name])
  end
  outline.local_memory_name = add(target.params.routine_memory.followed or target.params.routine_memory)
  for _, name in ipairs(DECISIONS) do
    local decision = target.decisions[name]
    outline[name] = tables.as_list {}
    for i, rule in ipairs(decisions.rules_of(decision)) do
      outline[name][i] = {
        rule = rule.name, file = rule.place.file, line = rule.place.line, when = source(rule.body.when),
        gives = source(rule.body[decision.results[1].name]),
      }
    end
  end
  return native.json(outline)
end
