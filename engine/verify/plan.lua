-- Turns the concats of a plan into cases. The plan may come from a file, so nothing in it is taken on trust.
local common = require "cli.common"
local layout = require "verify.layout"

local plans = {}

local MAX_NUMBER = 1 << 48

local function require_that(holds, format, ...)
  if not holds then
    error({ fault = string.format(format, ...) })
  end
  return holds
end

local function list_at(parent, key)
  return require_that(type(parent) == "table" and type(parent[key]) == "table" and parent[key], "%s is missing", key)
end

local function number_at(parent, key, least)
  local value = type(parent) == "table" and parent[key]
  require_that(math.type(value) == "integer" and value >= least and value <= MAX_NUMBER,
    "%s must be a whole number of at least %d", math.type(key) and "a size" or key, least)
  return value
end

local function is_identifier(name)
  return type(name) == "string" and string.find(name, "^[%a_][%w_]*$") ~= nil
end

-- Cuts kernels.h into its functions, so that one which does not compile can be left out. A function starts with the
-- run of lines that leads up to its name. Comments are dropped, because they quote the names of ops.
local function split_source(source, kernels)
  local lines, wanted, starts = {}, {}, {}
  for _, kernel in ipairs(kernels) do
    wanted[type(kernel) == "table" and is_identifier(kernel.name) and kernel.name or ""] = true
  end
  for line in string.gmatch(source .. "\n", "([^\n]*)\n") do
    lines[#lines + 1] = string.find(line, "^%s*//") and "" or line
    for name in string.gmatch(lines[#lines], "([%w_]+)%s*%(") do
      if wanted[name] then
        local first = #lines
        while first > 1 and string.find(lines[first - 1], "^%s*[^%s#]") and not string.find(lines[first - 1], "[;}]") do
          first = first - 1
        end
        wanted[name], starts[#starts + 1] = nil, { name = name, line = first }
      end
    end
  end
  local definitions = {}
  for i, start in ipairs(starts) do
    local last = starts[i + 1] and starts[i + 1].line - 1 or #lines
    definitions[start.name] = { text = table.concat(lines, "\n", start.line, last), line = start.line }
  end
  return table.concat(lines, "\n", 1, starts[1] and starts[1].line - 1 or 0), definitions
end

-- A tile's tensor, under a name of our own.
local function tile_tensor(given, name)
  local shape, strides = list_at(given, "shape"), given.strides and list_at(given, "strides")
  require_that(#shape == 2 and (not strides or #strides == 2), "a tile must have two axes")
  return {
    name = name, padded = given.padded, shape = { number_at(shape, 1, 1), number_at(shape, 2, 1) },
    strides = strides and { number_at(strides, 1, 0), number_at(strides, 2, 0) },
  }
end

local function read_kernel(chip, entry, definitions)
  local request = list_at(entry, "request")
  local dtype = chip.dtypes[request.dtype]
  require_that(is_identifier(entry.name) and type(entry.variant) == "string", "a kernel needs a name and a variant")
  require_that(dtype and dtype.ctype, "the target has no C type for the dtype of %s", entry.name)
  local plain = {
    dtype = request.dtype, contiguous_inputs = request.contiguous_inputs, inputs = {},
    output = tile_tensor(list_at(request, "output"), "y"),
  }
  local names, input_names = {}, {}
  for i, input in ipairs(list_at(request, "inputs")) do
    local name = require_that(type(input) == "table" and input.name, "an input of %s has no name", entry.name)
    if not names[name] then
      names[name] = "x" .. i - 1
      input_names[#input_names + 1] = names[name]
    end
    plain.inputs[i] = tile_tensor(input, names[name])
  end
  return {
    name = entry.name, variant = entry.variant, request = request, dtype = dtype, input_names = input_names,
    caution = type(entry.caution) == "string" and entry.caution or nil, symbols = {},
    scratch_name = "tmp_buf_0", scratch_bytes = number_at(entry, "tmp_buffer_size", 0),
    definition = require_that(definitions[entry.name], "kernels.h has no function %s", entry.name),
    body = string.format("%s(y, %s, tmp_buf_0);", entry.name, table.concat(input_names, ", ")),
    layout = layout.of(chip, plain, 2, {}), ub_bytes = number_at(entry, "ub_bytes", 0),
  }
end

local function check_tile(chip, kernel, rows, job, width)
  local laid = kernel.layout
  local suits = laid.rows == rows and laid.output.width == width and #laid.inputs == #job.widths
    and laid.element_bytes == job.element_bytes
  for i, input in ipairs(laid.inputs) do
    suits = suits and input.shape[1] == rows and input.width == job.widths[i]
  end
  require_that(suits, "%s was made for other rows, widths or elements than this tile of %d rows has", kernel.name, rows)
  local needed = layout.footprint(laid, chip.block_bytes) + kernel.scratch_bytes
  require_that(needed <= chip.ub, "a tile of %s takes %.0f bytes, but this target's ub has %d", kernel.name, needed,
    chip.ub)
  require_that(needed <= kernel.ub_bytes, "a tile of %s takes %.0f bytes, but its ub_bytes is %d", kernel.name, needed,
    kernel.ub_bytes)
end

local function read_copy(copy, job, width)
  local input = number_at(copy, "input", 0)
  local last_row, length = number_at(copy, "rows", 0) - 1.0, number_at(copy, "length", 0)
  require_that(job.widths[input + 1], "a copy reads input %d, but there are only %d", input, #job.widths)
  require_that(last_row < job.rows, "the copy of input %d has more rows than the output", input)
  require_that(last_row * number_at(copy, "source_stride", 0) + length <= 1.0 * job.rows * job.widths[input + 1],
    "the copy of input %d reads past its end", input)
  require_that(number_at(copy, "offset", 0) + last_row * number_at(copy, "stride", 0) + length <= job.rows * width,
    "the copy of input %d writes past the end of the output", input)
  return copy
end

-- The rows and widths are what everything else is compared with, so they must be the graph's own.
local function check_against_graph(concat, op, graph_tensors, chip)
  local output = graph_tensors[op.outputs[1]]
  local axis, count = op.attrs.axis % #output.shape + 1, 0
  local function elements(tensor, from, to)
    local product = 1
    for k = from, to or #tensor.shape do
      product = product * tensor.shape[k]
    end
    return product
  end
  for _, name in ipairs(op.inputs) do
    if elements(graph_tensors[name], 1) > 0 then
      count = count + 1
      require_that(concat.inputs[count] == name and concat.widths[count] == elements(graph_tensors[name], axis),
        "input %d is not the graph's, or has another width", count - 1)
    end
  end
  require_that(count == #concat.inputs and (count == 0 or concat.rows == elements(output, 1, axis - 1))
    and concat.element_bits == chip.dtypes[output.dtype].bits, "the inputs, rows or elements are not the graph's")
end

local function read_job(case, concat, chip, kernel_at)
  -- Copies count in elements, so one of less than a byte can stand in a byte of its own.
  local job = {
    element_bytes = (number_at(concat, "element_bits", 1) + 7) // 8, rows = number_at(concat, "rows", 0),
    widths = list_at(concat, "widths"), first_uses = {}, tiles = {}, copies = {},
  }
  local first_use, width = {}, 0.0
  require_that(#list_at(concat, "inputs") == #job.widths, "inputs and widths differ in length")
  for i, name in ipairs(concat.inputs) do
    first_use[name] = first_use[name] or i
    job.first_uses[i], width = first_use[name], width + number_at(job.widths, i, 1)
    require_that(job.widths[i] == job.widths[first_use[name]], "input %d has two widths", i - 1)
  end
  require_that(not concat.tiles ~= not concat.copies, "a concat needs either tiles or copies")
  for i, copy in ipairs(concat.copies and list_at(concat, "copies") or {}) do
    job.copies[i] = read_copy(copy, job, width)
  end
  local covered = 0.0
  for i, run in ipairs(concat.tiles and list_at(concat, "tiles") or {}) do
    local kernel = kernel_at(number_at(run, "kernel", 0))
    case.kernels[i] = kernel
    require_that(number_at(run, "first_row", 0) == covered, "tiles start at row %d, but those before end at row %.0f",
      run.first_row, covered)
    covered = covered + 1.0 * number_at(run, "rows", 1) * number_at(run, "count", 1)
    check_tile(chip, kernel, run.rows, job, width)
    job.tiles[i] = {
      kernel = kernel, layout = kernel.layout, first_row = run.first_row, count = run.count, symbols = {},
    }
  end
  require_that(concat.copies or covered == job.rows, "the tiles cover %.0f rows of %d", covered, job.rows)
  return job
end

---One case for each concat of a plan, and the text of kernels.h before its first function.
---@param chip Chip
---@param plan { ops: table[], kernels: table[] }
---@param source string kernels.h
---@param graph table? what the plan was made from, if that is known
---@return Case[], string
function plans.cases(chip, plan, source, graph)
  local prelude, definitions = split_source(source, plan.kernels)
  local graph_ops, graph_tensors = common.by_name(graph and graph.ops), common.by_name(graph and graph.tensors)
  local cases, kernels = {}, {}
  local function kernel_at(index)
    kernels[index] = kernels[index]
      or read_kernel(chip, require_that(plan.kernels[index + 1], "there is no kernel %d", index), definitions)
    return kernels[index]
  end
  local function read(case, op)
    if not op.concat and (op.action == "view" or op.action == "in_place") then
      case.skipped = "needs no code: its action is " .. op.action
      return
    end
    case.jobs[1] = read_job(case, list_at(op, "concat"), chip, kernel_at)
    if graph then
      check_against_graph(op.concat, graph_ops[op.name], graph_tensors, chip)
    end
  end
  for _, op in ipairs(plan.ops) do
    if type(op) ~= "table" then
      cli.fail("bad_input", "plan.json: an op must be an object")
    elseif op.concat or op.type == "Concat" then
      local case = { name = "op " .. tostring(op.name), kernels = {}, jobs = {} }
      local sound, problem = pcall(read, case, op)
      if not sound then
        local fault = type(problem) == "table" and problem.fault or error(problem, 0)
        case.failure = { kind = "bad plan", message = fault, kernel = case.kernels[#case.kernels] }
      end
      cases[#cases + 1] = case
    end
  end
  return cases, prelude
end

return plans
