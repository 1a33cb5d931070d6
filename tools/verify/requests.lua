-- Turns concat requests into cases.
local bindings = require "verify.bindings"
local jobs = require "verify.jobs"
local npurules = require "npurules"
local ops = require "verify.ops"

local requests = {}

---@class Kernel code to compile. Only a concat routine has a request, and tensors and symbols to be called with
---@field variant string
---@field request table as the user would ask for it
---@field caution string?
---@field dtype { bits: integer, ctype: string }
---@field input_names string[] without repeats
---@field symbols string[]
---@field scratch_name string
---@field scratch_bytes integer
---@field body string statements
---@field definition Definition? the function that the body calls
---@field planned table? where the plan puts its tensors in ub
---@field c_file string? a file that it has to be linked with
---@field error string? why it does not compile

---@class Case
---@field name string
---@field kernels Kernel[]
---@field jobs Job[]
---@field variants table<string, true> of a concat
---@field family string?
---@field by_address boolean? it is a view, or in place
---@field may_skip boolean? it is no failure if it is too large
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
  local laid, values, named = binding.layout, {}, {}
  for i, symbol in ipairs(kernel.symbols) do
    values[i] = binding.values[symbol]
    named[originals[i]] = values[i]
  end
  local job = jobs.tiles(ops.joining(laid.rows, laid.inputs, 8 * laid.element_bytes),
    { { kernel = kernel, layout = laid, first_row = 0, count = 1, symbols = values, may_overlap = true } })
  job.bindings = next(named) and named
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
  local case = { name = name, kernels = {}, jobs = {}, variants = {} }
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
  case.kernels[1], case.variants[kernel.variant] = kernel, true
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
