-- Reads a plan. It may come from a file, so nothing in it is taken on trust: a fault is raised as { fault = message }.
local fields = {}

local MAX_NUMBER = 1 << 48

---@generic T
---@param holds T
---@param format string
---@param ... any
---@return T
function fields.require_that(holds, format, ...)
  return holds or error { fault = string.format(format, ...) }
end

---@param parent any
---@param key string|integer
---@param default table?
---@return table
function fields.list_at(parent, key, default)
  local value = type(parent) == "table" and (parent[key] or default)
  return fields.require_that(type(value) == "table" and value, "%s is missing", key)
end

---@param parent any
---@param key string|integer
---@param least integer? with none it may be negative
---@return integer
function fields.number_at(parent, key, least)
  local value = type(parent) == "table" and parent[key]
  fields.require_that(math.type(value) == "integer" and value >= (least or -MAX_NUMBER) and value <= MAX_NUMBER,
    "%s must be a whole number%s", math.type(key) and "a size" or key, least and " of at least " .. least or "")
  return value
end

return fields
