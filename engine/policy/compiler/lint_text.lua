-- Faults that Lua passes over when it runs a rule file: a key that is given twice, and integers that wrap.
local faults = require "faults"
local key_scanner = require "key_scanner"
local native = require "native"
local sandbox = require "sandbox"
local tables = require "tables"

local MAX_DEPTH = 6

local function find_repeated_keys(layer)
  for key, settings in tables.sorted(key_scanner.keys(layer.text)) do
    for _, setting in ipairs(settings) do
      if setting.earlier then
        faults.add({ file = layer.path, line = key_scanner.line_at(layer.text, setting.position) },
          "%s is given twice in one table, so what line %d gives is lost; merge the two", faults.show(key),
          key_scanner.line_at(layer.text, setting.earlier))
      end
    end
  end
end

local function compare(layer, exact, wide, path, depth, rule_place)
  local rule = sandbox.rules[exact]
  if rule and sandbox.rules[wide] then
    return compare(layer, rule.body, sandbox.rules[wide].body, path, depth, rule.place)
  elseif type(exact) ~= "table" or type(wide) ~= "table" or depth > MAX_DEPTH then
    return
  end
  for key, value in next, exact do
    local other = rawget(wide, key)
    if math.type(value) == "integer" and math.type(other) and math.abs(other - value) >= 2.0 ^ 62 then
      faults.add(rule_place or layer.place_of(key, path), "%s is %.4g, which does not fit 64 bits and has become %d",
        tostring(key), other, value)
    elseif type(key) == "string" or math.type(key) then
      compare(layer, value, other, path == "" and tostring(key) or path .. "." .. key, depth + 1, rule_place)
    end
  end
end

-- The file runs again with floats. Where it cannot, nothing is learnt.
local function find_wrapping(layer)
  local globals = sandbox.environment(layer.path)
  globals.KiB, globals.MiB, globals.GiB = 2.0 ^ 10, 2.0 ^ 20, 2.0 ^ 30
  local chunk = native.compile(key_scanner.widened(layer.text), "@" .. layer.path, globals)
  local ran, wide = pcall(chunk)
  if ran then
    compare(layer, layer.content, wide, "", 0)
  end
end

---@param layer table
return function(layer)
  find_repeated_keys(layer)
  if not layer.origin.shipped then
    find_wrapping(layer)
  end
end
