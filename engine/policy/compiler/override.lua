-- Applies one NAME=VALUE, as `--set` gives it.
local faults = require "faults"
local names = require "names"
local types = require "types"

local PLACE = { file = "--set", line = 0 }
local USER = { generation = 0 }

-- Text that does not read as the type stays text, for the type check to complain of.
local function read(type_name, text)
  local item = string.match(type_name, "^list of (.*)")
  if item then
    local list = {}
    for piece in string.gmatch(text, '[^][,"%s]+') do
      list[#list + 1] = read(item, piece)
    end
    return list
  elseif type_name == "boolean" and (text == "true" or text == "false") then
    return text == "true"
  elseif type_name == "real" and not string.find(text, "[xX]") then
    return tonumber(text) or text
  elseif type_name == "integer" then
    local digits, unit = string.match(text, "^(-?%d+) ?(%a*)$")
    local number, scale = tonumber(digits or ""), unit == "" and 1 or types.UNITS[unit]
    if math.type(number) == "integer" and scale and number * scale // scale == number then
      return number * scale
    end
  end
  return text
end

---@param params table<string, table>
---@param setting string
return function(params, setting)
  local name, text = string.match(setting, "^([^=]*)=(.*)$")
  local param = name and names.find(name, USER, { params })
  if not name then
    return faults.add(PLACE, "%s is not of the form NAME=VALUE", faults.show(setting))
  elseif not param then
    return faults.add(PLACE, "unknown parameter %s%s", faults.show(name), faults.suggest(name, params))
  end
  local value, problem = types.check(param.declaration, read(param.declaration.type, text))
  if problem then
    return faults.add(PLACE, "%s %s", name, problem)
  end
  param.value, param.leader, param.place = value, nil, PLACE
end
