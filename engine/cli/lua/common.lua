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

---Prints a value as one line of JSON.
---@param value any
function common.print_json(value)
  io.write(npurules.encode(value), "\n")
end

---The keys of a table, in order.
---@param t table<string, any>
---@return string[]
function common.keys(t)
  local keys = {}
  for key in pairs(t) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---`file:line` of anything that has them.
---@param item { file: string, line: integer }
---@return string
function common.where(item)
  return item.line > 0 and item.file .. ":" .. item.line or item.file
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
