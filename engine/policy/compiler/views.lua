-- Read-only views of facts, for the Lua functions of rule files.
local faults = require "faults"
local native = require "native"
local types = require "types"

local views = {}

local function read_only()
  error("facts and parameters cannot be changed", 0)
end

local function proxy(index, length)
  return setmetatable({}, { __index = index, __len = length, __newindex = read_only })
end

local function check_index(key)
  if key == 0 then
    error("in a Lua function, lists count from 1", 0)
  end
end

local function view_of_parameter(value)
  if type(value) ~= "table" then
    return value
  end
  return proxy(function(_, key)
    check_index(key)
    return value[key]
  end, function()
    return #value
  end)
end

-- A handle points into a request's memory, and a function could keep its view until a later one.
local function check_current(serial)
  if native.serial() ~= serial then
    error("these facts belong to an earlier request", 0)
  end
end

local view

local function view_of_list(list, item_type, serial)
  return proxy(function(_, key)
    check_current(serial)
    check_index(key)
    local index = math.type(key) and math.tointeger(key)
    return view(native.item(list, (index or 0) - 1), item_type, serial)
  end, function()
    check_current(serial)
    return native.length(list)
  end)
end

local function view_of_record(record, scope, serial)
  return proxy(function(_, key)
    check_current(serial)
    local fact = type(key) == "string" and string.find(key, "^[%a_]") and scope.facts[key]
    local param = not scope.whole and scope.params[key]
    if fact and fact.type == types.invalid and not fact.stored then
      return nil -- a formula whose fault is reported already; stopping here would hide the other faults
    elseif fact then
      local value = native.fact(record, fact.slot) -- first, since it may compile the fact and so give it its type
      return view(value, fact.type, serial)
    elseif param then
      return view_of_parameter(param.value)
    end
    error("unknown fact " .. faults.show(key) .. faults.suggest(key, scope.facts, scope.params), 0)
  end)
end

function view(value, t, serial)
  if type(value) ~= "userdata" then
    return value
  end
  return t.scope and view_of_record(value, t.scope, serial) or view_of_list(value, t.item, serial)
end

---Calls a rule file's function in the sandbox. It sees a symbolic size as its text.
---@param user_function function
---@param record lightuserdata
---@param scope table
---@return any
function views.call(user_function, record, scope)
  return native.sandboxed(user_function, view_of_record(record, scope, native.serial()))
end

return views
