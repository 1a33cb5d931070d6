-- Turns concat requests into cases.
local bindings = require "verify.bindings"
local npurules = require "npurules"

local requests = {}

---@class Kernel code to compile, and what it is called with
---@field variant string
---@field request table as the user would ask for it
---@field caution string?
---@field dtype { bits: integer, ctype: string }
---@field input_names string[] without repeats
---@field symbols string[]
---@field scratch_name string
---@field scratch_bytes integer
---@field body string statements
---@field definition { text: string, line: integer }? the function in kernels.h that the body calls
---@field error string? why it does not compile

---@class Tiles consecutive tiles that one kernel serves
---@field kernel Kernel
---@field layout Layout
---@field first_row integer
---@field count integer
---@field symbols integer[]
---@field may_overlap boolean? the request's strides may give several elements one address

---@class Job one whole concat, of numbers only
---@field element_bytes integer
---@field rows number
---@field widths number[]
---@field first_uses integer[] for each input, the first place that has the same tensor
---@field tiles Tiles[]
---@field copies table[] as in plan.json
---@field bindings table<string, integer>?

---@class Case
---@field name string
---@field kernels Kernel[]
---@field jobs Job[]
---@field skipped string? why there is nothing to run
---@field failure { kind: string, message: string, kernel: Kernel?, request: table?, bindings: table? }?

-- The request with names of our own for its tensors and symbols, so that nothing a user wrote is compiled.
local function anonymous(request)
  local copy = npurules.decode(npurules.encode(request))
  local names, input_names, renamed, symbols, originals = {}, {}, { align = "align" }, {}, {}
  local function rename_symbol(symbol)
    if not renamed[symbol] then
      renamed[symbol] = "s" .. #symbols
      symbols[#symbols + 1], originals[#originals + 1] = renamed[symbol], symbol
    end
    return renamed[symbol]
  end
  local function rename(tensor, name)
    tensor.name = name
    for _, sizes in ipairs { tensor.shape, tensor.strides } do
      for axis, size in ipairs(sizes) do
        sizes[axis] = type(size) == "string" and string.gsub(size, "[%a_][%w_]*", rename_symbol) or size
      end
    end
  end
  for i, input in ipairs(copy.inputs) do
    local default = "x" .. i - 1
    local name = input.name or default
    if not names[name] then
      names[name], input_names[#input_names + 1] = default, default
    end
    rename(input, names[name])
  end
  rename(copy.output, "y")
  return copy, input_names, symbols, originals
end

local function job_of(kernel, binding, originals)
  local laid, values = binding.layout, {}
  local job = {
    element_bytes = laid.element_bytes, rows = laid.rows, widths = {}, first_uses = {}, copies = {},
    tiles = { { kernel = kernel, layout = laid, first_row = 0, count = 1, symbols = values, may_overlap = true } },
    bindings = #originals > 0 and {} or nil,
  }
  for i, input in ipairs(laid.inputs) do
    job.widths[i], job.first_uses[i] = input.width, input.position
  end
  for i, symbol in ipairs(kernel.symbols) do
    values[i] = binding.values[symbol]
    job.bindings[originals[i]] = values[i]
  end
  return job
end

---The case of one request. A request that the rules refuse gives a case that is skipped.
---@param engine Engine
---@param chip Chip
---@param name string
---@param text string the request, as JSON
---@param bound { values: table<string, integer>, used: table<string, boolean> } from --bind
---@return Case
function requests.case(engine, chip, name, text, bound)
  local case = { name = name, kernels = {}, jobs = {} }
  local function failed(kind, message, request)
    case.failure = { kind = kind, message = message, kernel = case.kernels[1], request = request }
    return case
  end
  local request, syntax_error = npurules.decode(text)
  if type(request) ~= "table" or type(request.op) ~= "string" then
    return failed("bad request", syntax_error or "a request is an object with an op")
  elseif request.op ~= "concat" then
    case.skipped = "not a concat"
    return case
  end
  local result = engine:eval(text)
  if result.error and result.error.code == "refused" then
    case.skipped = "refused: " .. result.error.message
    return case
  elseif result.error then
    return failed(result.error.code == "bad_rules" and "bad rules" or "bad request", result.error.message, request)
  end
  local plain, input_names, symbols, originals = anonymous(request)
  local emitted, fixed = engine:eval(plain), {}
  local kernel = {
    variant = result.variant, request = request, caution = result.caution, dtype = chip.dtypes[request.dtype],
    input_names = input_names, symbols = symbols, body = emitted.code,
    scratch_name = string.format("tmp_buf_%d", request.tmp_buffer or 0), scratch_bytes = result.tmp_buffer_size,
  }
  case.kernels[1] = kernel
  for i, original in ipairs(originals) do
    fixed[symbols[i]], bound.used[original] = bound.values[original], true
  end
  if emitted.variant ~= result.variant then
    return failed("not run", "the rules choose by the names of the tensors, which verify replaces")
  end
  for i, binding in ipairs(bindings.choose(chip, plain, symbols, fixed, kernel.scratch_bytes)) do
    case.jobs[i] = job_of(kernel, binding, originals)
  end
  if #case.jobs == 0 then
    return failed("not run", "found no values of the symbols that give positive extents and make the inputs add up to "
      .. "the output; see --bind")
  end
  return case
end

return requests
