-- Read-only views of facts, for the Lua functions of rule files.
local contexts = require "contexts"
local faults = require "faults"
local names = require "names"
local native = require "native"
local trees = require "trees"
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
local function check_current(viewer)
  if native.serial() ~= viewer.serial then
    error("these facts belong to an earlier request", 0)
  end
end

local view

local function view_of_list(list, item_type, viewer)
  return proxy(function(_, key)
    check_current(viewer)
    check_index(key)
    local index = math.type(key) and math.tointeger(key)
    return view(native.item(list, (index or 0) - 1), item_type, viewer)
  end, function()
    check_current(viewer)
    return native.length(list)
  end)
end

local function view_of_struct(struct, t, viewer)
  return proxy(function(_, key)
    check_current(viewer)
    for i, member in ipairs(t.members) do
      if member.name == key then
        return view(native.item(struct, 2 * i - 1), member.type, viewer)
      end
    end
    error(types.describe(t) .. " has no field " .. faults.show(key), 0)
  end)
end

local function view_of_array(array, viewer)
  local dtype, shape, count = native.array(array)
  local fields = { dtype = dtype, shape = view_of_list(shape, types.integer, viewer) }
  return proxy(function(_, key)
    check_current(viewer)
    check_index(key)
    local index = math.type(key) and math.tointeger(key)
    return fields[key] or native.element(array, (index or 0) - 1)
  end, function()
    return count
  end)
end

local function type_of_sample(sample)
  if type(sample) == "table" then
    return math.type(sample[1]) == "float" and "list of real" or "list of integer"
  elseif type(sample) == "string" then
    return "word"
  end
  return math.type(sample) == "float" and "real" or "integer"
end

local function view_of_function(record, fact, viewer)
  return function(...)
    check_current(viewer)
    local arguments, t = { ... }, fact.type
    for i = 1, math.max(#arguments, fact.takes.least or #fact.takes) do
      local declaration, problem = fact.takes[i], "is one too many"
      if declaration and declaration.type == "sample" then
        declaration = { type = type_of_sample(arguments[i]) }
        t = fact.takes.gives_sample and types.declared(declaration) or t
      end
      if declaration then
        arguments[i], problem = types.check(declaration, arguments[i])
      end
      if problem then
        error(string.format("argument %d of %s %s", i, fact.key, problem), 0)
      end
    end
    return view(native.invoke(record, fact.slot, arguments), t, viewer)
  end
end

-- The record that holds a fact: this one, or one around it. A family's own facts are found from the op's record.
local function holder_of(record, scope, fact)
  if fact.scope.record_fact then
    return native.fact(record, fact.scope.record_fact.slot)
  end
  return scope == fact.scope and record or holder_of(native.outer(record), scope.outer or scope.whole, fact)
end

local function view_of_record(record, scope, visible, viewer)
  return proxy(function(_, key)
    check_current(viewer)
    local is_name = type(key) == "string" and string.find(key, "^[%a_][%w_]*$")
    local found = is_name and names.find(key, viewer.origin, visible)
    if not found then
      error("unknown fact " .. faults.show(key) .. faults.suggest(key, table.unpack(visible)), 0)
    elseif not found.slot then
      return view_of_parameter(found.value)
    elseif found.type == types.invalid and not found.stored then
      return nil -- a formula whose fault is reported already; stopping here would hide the other faults
    elseif found.takes then
      return view_of_function(holder_of(record, scope, found), found, viewer)
    end
    local value = native.fact(holder_of(record, scope, found), found.slot)
    return view(value, found.type or native.uncounted(trees.type_of, found), viewer)
  end)
end

function view(value, t, viewer)
  if type(value) ~= "userdata" then
    return value
  elseif t == types.array then
    return view_of_array(value, viewer)
  elseif t.members then
    return view_of_struct(value, t, viewer)
  elseif t.scope then
    return view_of_record(value, t.scope, t.scope.whole and { t.scope.facts } or contexts.visible(t.scope), viewer)
  end
  return view_of_list(value, t.item, viewer)
end

---Calls a rule file's function in the sandbox. It sees a symbolic size as its text.
---@param user_function function
---@param record lightuserdata
---@param context Context where the function was given
---@return any
function views.call(user_function, record, context)
  local viewer, visible = { serial = native.serial(), origin = context.origin }, context.visible
  if context.own ~= context.scope then
    visible = { context.own.facts, table.unpack(visible) }
  end
  return native.sandboxed(user_function, view_of_record(record, context.own, visible, viewer))
end

return views
