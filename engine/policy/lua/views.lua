-- Read-only views of facts: for the Lua functions of rule files, and for recording what a condition reads.
local faults = require "faults"
local native = require "native"

local views = {}

local function read_only()
  error("facts and parameters cannot be changed", 0)
end

-- Compiled code reads a fact by its slot, and a rule file's function by its name.
local function fact_of(scope, key, reader)
  if reader.by_slot then
    return scope.by_slot[key]
  end
  return type(key) == "string" and string.find(key, "^[%a_]") and scope.facts[key]
end

-- Every value that is read passes through `reader.filter(value, path)`.
local function view(value, t, path, reader)
  local filter = reader.filter
  if t.name ~= "list" and t.name ~= "record" then
    return filter(value, path)
  end
  local function index(_, key)
    filter() -- before a derived fact is worked out
    if t.name == "list" then
      if key == 0 then
        error("in a Lua function, lists count from 1", 0)
      elseif value[key] == nil then
        return nil
      end
      return view(value[key], t.item, string.format("%s[%d]", path, key - 1), reader)
    end
    local scope = t.scope
    local fact, param = fact_of(scope, key, reader), not scope.whole and scope.params[key]
    if fact then
      local found = value[fact.slot]
      if found == nil and fact.run then
        found = fact.run(value)
      end
      return view(found, fact.type, path == "" and fact.name or path .. "." .. fact.name, reader)
    elseif param then
      return view(param.value, type(param.value) == "table" and { name = "list", item = {} } or {}, key, reader)
    end
    error("unknown fact " .. faults.show(key) .. faults.suggest(key, scope.facts, scope.params), 0)
  end
  local function length()
    return filter(#value, "#" .. path)
  end
  return setmetatable({}, { __index = index, __len = length, __newindex = read_only })
end

local function as_text(value)
  return type(value) == "userdata" and native.size_text(value) or value
end

---A view of `facts` that calls `record(path, value)` for each number, word or truth that is read.
---@param facts table
---@param scope table
---@param record fun(path: string, value: any)
---@return table
function views.recording(facts, scope, record)
  local function filter(value, path)
    if path then
      record(path, as_text(value))
    end
    return value
  end
  return view(facts, scope.record, "", { filter = filter, by_slot = true })
end

---Calls a rule file's function in the sandbox. It sees a symbolic size as its text.
---@param user_function function
---@param facts table
---@param scope table
---@return any
function views.call(user_function, facts, scope)
  -- Symbolic sizes die with their request, and a function could keep its view until a later one.
  local run = native.run_number()
  local function guard(value)
    if native.run_number() ~= run then
      error("these facts belong to an earlier request", 0)
    end
    return as_text(value)
  end
  return native.sandboxed(user_function, view(facts, scope.record, "", { filter = guard }))
end

return views
