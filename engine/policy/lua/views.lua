-- Read-only views of facts: for the Lua functions of rule files, and for recording what a condition reads.
local faults = require "faults"
local native = require "native"

local views = {}

local function read_only()
  error("facts and parameters cannot be changed", 0)
end

-- Every value that is read passes through `filter(value, path)`.
local function view(value, t, path, filter)
  if t.name ~= "list" and t.name ~= "record" then
    return filter(value, path)
  end
  local function index(_, key)
    filter() -- before a derived fact is worked out
    if t.name == "list" then
      if value[key] == nil then
        return nil
      end
      return view(value[key], t.item, string.format("%s[%d]", path, key - 1), filter)
    end
    local scope = t.scope
    local fact = type(key) == "string" and string.find(key, "^[%a_]") and scope.facts[key]
    local param = not scope.whole and scope.params[key]
    if fact then
      return view(value[key], fact.type, path == "" and key or path .. "." .. key, filter)
    elseif param then
      return view(param.value, type(param.value) == "table" and { name = "list", item = {} } or {}, key, filter)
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
  return view(facts, scope.record, "", function(value, path)
    if path then
      record(path, as_text(value))
    end
    return value
  end)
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
  return native.sandboxed(user_function, view(facts, scope.record, "", guard))
end

return views
