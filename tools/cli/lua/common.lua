-- What the tools share.
local npurules = require "npurules"

local common = {}

-- The options that choose rules apply to every engine, those that a user's specs open too.
npurules._session.settings = cli.options.set
npurules._session.rules_path = table.concat(cli.options["rules-path"], ":")

---The last value of an option, or nil.
---@param name string
---@return string?
function common.option(name)
  local values = cli.options[name]
  return values[#values]
end

common.json = common.option "json" ~= nil

---An engine, or the end of the program with status 2.
---@param target string?
---@return Engine
function common.open(target)
  local opened, engine = pcall(npurules.open, target)
  return opened and engine or cli.fail("bad_rules", tostring(engine))
end

---@param format string
---@param ... any
function common.say(format, ...)
  io.write(string.format(format, ...), "\n")
end

---Prints rows with their cells lined up.
---@param indent string
---@param rows string[][]
---@param first_number integer? this column and those after it are set to the right
function common.print_columns(indent, rows, first_number)
  local widths = {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, #cell)
    end
  end
  for _, row in ipairs(rows) do
    io.write(indent)
    for i, cell in ipairs(row) do
      local padding = string.rep(" ", widths[i] - #cell)
      local is_number = first_number and i >= first_number
      io.write(is_number and padding .. cell or cell, i == #row and "\n" or is_number and "  " or padding .. "  ")
    end
  end
end

---Prints a value as one line of JSON.
---@param value any
function common.print_json(value)
  io.write(npurules.encode(value), "\n")
end

---The keys that any of the tables has, in order.
---@param ... table<string, any>
---@return string[]
function common.keys(...)
  local keys, seen = {}, {}
  for _, t in ipairs { ... } do
    for key in pairs(t) do
      if not seen[key] then
        seen[key] = true
        table.insert(keys, key)
      end
    end
  end
  table.sort(keys)
  return keys
end

---@param items { name: string }[]?
---@return table<string, table>
function common.by_name(items)
  local named = {}
  for _, item in ipairs(items or {}) do
    named[item.name] = item
  end
  return named
end

---`file:line` of anything that has them.
---@param item { file: string, line: integer }
---@return string
function common.where(item)
  return item.line > 0 and item.file .. ":" .. item.line or item.file
end

---A file's bytes, or the end of the program.
---@param path string
---@return string
function common.read_file(path)
  local file <close>, problem = io.open(path, "rb")
  return file and file:read "a" or cli.fail("io", "cannot read " .. (problem or path .. ": it is not a file"))
end

---Writes a file and gives its path, or ends the program.
---@param path string
---@param content string
---@return string
function common.write_file(path, content)
  local file, problem = io.open(path, "wb")
  if file then
    problem = select(2, file:write(content))
    problem = select(2, file:close()) or problem
  end
  return problem and cli.fail("io", "cannot write " .. path .. ": " .. problem) or path
end

---A command, split at blanks unless all of it names a file.
---@param command string
---@return string[]
function common.words(command)
  local words = {}
  for word in string.gmatch(command, cli.real_path(command) and ".+" or "%S+") do
    words[#words + 1] = word
  end
  return words
end

---A new list with the items of all these.
---@param ... any[]
---@return any[]
function common.joined(...)
  local all = {}
  for _, list in ipairs { ... } do
    table.move(list, 1, #list, #all + 1, all)
  end
  return all
end

---The values of a section of `describe()`. Where a user's own name hides a shipped one, it is the shipped one's.
---@param entries table<string, { value: any }>
---@return table<string, any>
function common.values_of(entries)
  local values = {}
  for name, entry in pairs(entries) do
    values[name] = (entries[name .. " (hidden)"] or entry).value
  end
  return values
end

---A compiler may quote anything, and JSON takes only UTF-8.
---@param text string
---@return string
function common.readable(text)
  return utf8.len(text) and text or (string.gsub(text, "[\128-\255]", "?"))
end

---@param path string
---@return boolean
function common.is_tflite(path)
  return string.find(string.lower(path), "%.tflite$") ~= nil
end

---What a file holds: `{ graph = table }`, or `{ requests = { { text = ..., line = ... }, ... } }`.
---@param path string
---@return table
function common.read_input(path)
  if string.find(string.lower(path), "%.onnx$") or common.is_tflite(path) then
    return { graph = assert(npurules.decode(cli.read_graph(path))) }
  end
  local requests = cli.read_requests(path)
  local only = #requests == 1 and npurules.decode(requests[1].text)
  return type(only) == "table" and only.ops and not only.op and { graph = only } or { requests = requests }
end

return common
