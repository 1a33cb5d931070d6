-- The sections of a rule file that give values. Each function puts one entry into the target.
local entries = require "entries"
local faults = require "faults"
local names = require "names"
local schema = require "schemas.settings"

local MAX_FILE_NAME = 200

local settings = {}

-- A list can be `{ append = { ... } }`.
local function whole_list(param, value)
  if type(value) ~= "table" or type(rawget(value, "append")) ~= "table" or next(value, next(value)) then
    return value
  end
  local inherited = type(param.value) == "table" and param.value or {}
  local list = table.move(inherited, 1, #inherited, 1, {})
  for position, item in pairs(value.append) do
    list[math.type(position) == "integer" and #inherited + position or position] = item
  end
  return list
end

for _, section in ipairs { "params", "memory" } do
  settings[section] = function(target, layer, name, value, place)
    local param = names.find(name, layer.origin, { target.params })
    if not param then
      local hint = faults.suggest(name, target.params)
      return faults.add(place, "unknown %s %s%s", section == "params" and "parameter" or "memory", faults.show(name),
        (hint ~= "" and hint .. " A" or "; a") .. " new one must be in `declare` first"
          .. (section == "memory" and ", and one that holds tensors belongs in `spaces`" or ""))
    elseif param.section ~= section then
      return faults.add(place, "%s belongs in `%s`", name, param.section)
    end
    local leader = param.declaration.type == "integer" and type(value) == "string"
      and names.find(value, layer.origin, { target.params })
    local result = not leader and entries.value(layer, place, name, param.declaration, whole_list(param, value))
    if leader or result ~= nil then
      param.value, param.leader, param.place = result, leader, place
    end
  end
end

function settings.dtypes(target, layer, name, value, place)
  target.seen.dtypes[name] = true
  entries.put(layer, target.dtypes, name, value, place, function()
    local dtype = entries.record(layer, place, name, schema.dtypes, value)
    if dtype and dtype.ctype and dtype.bits % 8 ~= 0 then
      return faults.add(place, "%s has a ctype, so it must be whole bytes", name)
    elseif dtype and dtype.kind == "float" and dtype.bits ~= 16 and dtype.bits ~= 32 and dtype.bits ~= 64 then
      return faults.add(place, "%s is a float, so it must have 16, 32 or 64 bits", name)
    elseif dtype and dtype.bits > 64 and ((dtype.kind or "opaque") ~= "opaque" or dtype.bits % 8 ~= 0) then
      return faults.add(place, "%s has more than 64 bits, so it must be opaque, and whole bytes", name)
    end
    return dtype
  end)
end

local function argument_problem(word, argument)
  if string.find(word, "[{}%s]") or string.find(word, "[%d*]$") or string.find(word, "^skn%d") then
    return "a word has no braces or blanks, and neither ends in a digit or * nor starts like skn0"
  elseif argument.counts ~= "nothing" and argument.takes ~= "slot" then
    return 'only a word that takes a "slot" can count ports or instances'
  elseif argument.wildcard == "expand" and argument.counts == "nothing" then
    return "its wildcard can expand only if it counts ports or instances"
  elseif (argument.bits or 64) % 8 ~= 0 then
    return "bits must be a multiple of 8"
  end
end

function settings.arguments(target, layer, word, value, place)
  target.seen.arguments[word] = true
  entries.put(layer, target.arguments, word, value, place, function()
    local argument = entries.record(layer, place, word, schema.arguments, value)
    if not argument then
      return nil
    end
    argument.takes, argument.counts = argument.takes or "nothing", argument.counts or "nothing"
    argument.side, argument.wildcard = argument.side or "input", argument.wildcard or "keep"
    target.seen.kinds[argument.kind] = true
    local problem = not layer.origin.trusted and argument_problem(word, argument)
    return not problem and argument or faults.add(place, "argument %s: %s", faults.show(word), problem)
  end)
end

function settings.spaces(target, layer, name, value, place)
  if name == "arena" and value == false then
    return faults.add(place, "the space arena cannot be removed")
  end
  target.seen.spaces[name] = true
  entries.put(layer, target.spaces, name, value, place, function()
    return entries.is_identifier(place, name) and entries.record(layer, place, name, schema.spaces, value)
  end)
end

local function file_name_problem(name)
  if #name > MAX_FILE_NAME or string.find(name, "[%c\\]") then
    return "it must have at most " .. MAX_FILE_NAME .. " bytes, and no control character or backslash"
  elseif string.find("/" .. name .. "/", "/[./]") then
    return "it must stay in the output folder, so none of its parts can be empty or start with a dot"
  end
  for _, own in ipairs(schema.own_files) do
    if string.match(string.lower(name), "^[^/]*") == own then
      return "compile writes " .. own .. " itself"
    end
  end
end

function settings.files(target, layer, name, value, place)
  entries.put(layer, target.outputs, name, value, place, function()
    local problem = file_name_problem(name)
    if problem then
      return faults.add(place, "%s cannot name a file: %s", faults.show(name), problem)
    elseif type(value) == "table" then
      return entries.record(layer, place, name, schema.binary_file, value)
    end
    return entries.text(place, name, value)
  end)
end

function settings.invariants(target, layer, name, value, place)
  entries.put(layer, target.invariants, name, value, place, function()
    return entries.text(place, name, value)
  end)
end

return settings
