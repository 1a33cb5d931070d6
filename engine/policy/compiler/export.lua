-- What C keeps of a target so as to work without Lua, as lists in the order in which export.c reads them.
local names = require "names"
local native = require "native"

local FORMS = { nothing = 0, index = 1, optional_index = 1, slot = 2, value = 3 } -- npr_arg_form
local COUNTS = { nothing = 0, ports = 1, instances = 2 } -- npr_counted
local KINDS = { opaque = 0, signed = 1, unsigned = 2, float = 3 } -- npr_element_kind
local WILDCARDS = { keep = 0, expand = 1, refuse = 2 } -- npr_wildcard

local function word_of(word, argument)
  local fields = { bits = argument.bits }
  for key, value in pairs(argument.fields or {}) do
    fields[key] = value
  end
  return {
    argument.canonical or word, argument.kind, native.json(fields), FORMS[argument.takes],
    COUNTS[argument.counts], WILDCARDS[argument.wildcard], argument.side == "output", argument.wide_index == true,
    argument.workspace == true,
  }
end

---@param target table
---@return table
return function(target)
  local export = { name = target.name, params = {}, memories = {}, dtypes = {}, words = {} }
  for key, param in pairs(target.params) do
    local name = param.declaration.name
    export.params[key] = param.value -- so the engine never reads a user's own
    local is_hidden = target.has_users_files and key == name and target.params[names.key(name, {})]
    if math.type(param.value) == "integer" and not is_hidden then
      table.insert(export.params, { name, param.value })
      if param.section == "memory" then
        table.insert(export.memories, { name, param.value })
      end
    end
  end
  for name, entry in pairs(target.dtypes) do
    local dtype = entry.value
    table.insert(export.dtypes, { name, dtype.bits, dtype.ctype or "", KINDS[dtype.kind or "opaque"] })
  end
  for i, word in ipairs(target.words) do
    export.words[i] = word_of(word, target.arguments[word].value)
  end
  return export
end
