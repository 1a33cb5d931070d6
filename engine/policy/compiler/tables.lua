-- Helpers for tables. Nothing that reaches a user may follow the order of a hash table, which varies between runs.
local native = require "native"

local LIST = {}

local tables = {}

---The keys of a table: booleans, then numbers, then strings by their bytes.
---@param t table
---@return any[]
function tables.keys(t)
  local keys = {}
  for key in next, t do
    keys[#keys + 1] = key
  end
  table.sort(keys, native.before)
  return keys
end

---Like `pairs`, in the order of `keys`.
---@param t table
---@return fun(): any, any
function tables.sorted(t)
  local keys, i = tables.keys(t), 0
  return function()
    repeat
      i = i + 1
    until keys[i] == nil or t[keys[i]] ~= nil
    return keys[i], t[keys[i]]
  end
end

---The keys of `t` that `known` lacks, in order.
---@param t table
---@param known table
---@return any[]
function tables.unknown_keys(t, known)
  local unknown_keys = {}
  for key in next, t do
    if not known[key] then
      table.insert(unknown_keys, key)
    end
  end
  table.sort(unknown_keys, native.before)
  return unknown_keys
end

---@param list any[]
---@return table<any, true>
function tables.set(list)
  local set = {}
  for _, item in ipairs(list) do
    set[item] = true
  end
  return set
end

---@param list { name: string }[]
---@return table<string, table>
function tables.by_name(list)
  local index = {}
  for _, item in ipairs(list) do
    index[item.name] = item
  end
  return index
end

---Marks a table so that `native.json` writes it as a list even when it is empty.
---@param list any[]
---@return any[]
function tables.as_list(list)
  return setmetatable(list, LIST)
end

---Whether the keys are exactly 1, 2, 3 and so on.
---@param t table
---@return boolean
function tables.is_list(t)
  local count = 0
  for _ in next, t do
    count = count + 1
    if t[count] == nil then
      return false
    end
  end
  return true
end

return tables
