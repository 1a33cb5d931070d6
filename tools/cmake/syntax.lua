-- Run by embed.c. Parses the shipped rules' formulas and templates, so that an engine need not build the grammar.
--
-- The result is a list of words and then bytecode. The first word counts the texts. Each has two more, in ascending
-- order of the first: its digest, and the offset of a chunk that gives its syntax. engine/policy/sources.c reads it.
local digest = ...
local paths = { select(2, ...) }

-- As much of the engine as running a rule file takes.
package.loaded.native = {
  shipped_syntax = function() end,
  suggest = function()
    return ""
  end,
  calling_line = function()
    return 0
  end,
  before = function(a, b)
    return type(a) < type(b) or type(a) == type(b) and a < b
  end,
}
local grammar = require "grammar"
local sandbox = require "sandbox"
local tables = require "tables"

local function source_of(value)
  if type(value) ~= "table" then
    return string.format("%q", value)
  end
  local fields = {}
  for key, field in tables.sorted(value) do
    assert(not math.type(key) or key == #fields + 1, "a list has a hole")
    table.insert(fields, (math.type(key) and "" or key .. " = ") .. source_of(field))
  end
  return "{ " .. table.concat(fields, ", ") .. " }"
end

local chunks, digests, offsets, size = {}, {}, {}, 0

local function add(kind, text)
  local key = digest(grammar.STARTS[kind] .. text)
  local syntax = not offsets[key] and grammar[kind](text)
  if syntax then
    local chunk = string.dump(assert(load("return " .. source_of(syntax))), true)
    table.insert(chunks, chunk)
    table.insert(digests, key)
    offsets[key], size = size, size + #chunk
  end
end

-- A wrong guess at what a string is costs only time: the engine parses what it does not find.
local function visit(value, kind)
  if type(value) == "string" then
    add(string.find(value, "$", 1, true) and "template" or kind, value)
  elseif type(value) == "table" then
    for key, inner in tables.sorted(sandbox.rules[value] and sandbox.rules[value].body or value) do
      if key ~= "about" then
        visit(inner, key == "templates" and "template" or key == "each" and "loop" or kind)
      end
    end
  end
end

-- What the compiler writes itself, and the defaults that it fills in.
visit({ "true", "false", dofile "schemas/decisions.lua", (dofile "schemas/settings.lua") }, "expression")
for _, path in ipairs(paths) do
  if string.find(path, "^rules/") then
    visit(assert(loadfile(path, "t", sandbox.environment(path)))(), "expression")
  end
end

table.sort(digests, math.ult)
local words = { string.pack("<i8", #digests) }
for _, key in ipairs(digests) do
  table.insert(words, string.pack("<i8i8", key, 8 + 16 * #digests + offsets[key]))
end
return table.concat(words) .. table.concat(chunks)
