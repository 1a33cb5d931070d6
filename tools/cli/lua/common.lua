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
function common.print_columns(indent, rows)
  local widths = {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, #cell)
    end
  end
  for _, row in ipairs(rows) do
    io.write(indent)
    for i, cell in ipairs(row) do
      io.write(cell, i < #row and string.rep(" ", widths[i] - #cell + 2) or "\n")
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

---What a file holds: `{ graph = table }`, or `{ requests = { { text = ..., line = ... }, ... } }`.
---@param path string
---@return table
function common.read_input(path)
  if string.find(string.lower(path), "%.onnx$") then
    return { graph = assert(npurules.decode(cli.read_graph(path))) }
  end
  local requests = cli.read_requests(path)
  local only = #requests == 1 and npurules.decode(requests[1].text)
  return type(only) == "table" and only.ops and not only.op and { graph = only } or { requests = requests }
end

return common
