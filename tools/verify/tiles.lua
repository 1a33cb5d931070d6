-- Turns the key `concat` of a planned op into a job: its tiles, with their kernels, or its copies.
local fields = require "verify.fields"
local jobs = require "verify.jobs"
local layout = require "verify.layout"
local ops = require "verify.ops"

local tiles = {}

local require_that, list_at, number_at = fields.require_that, fields.list_at, fields.number_at

-- A tile's tensor, under a name of our own.
local function tile_tensor(given, name)
  local shape, strides = list_at(given, "shape"), given.strides and list_at(given, "strides")
  require_that(#shape == 2 and (not strides or #strides == 2), "a tile must have two axes")
  return {
    name = name, padded = given.padded, shape = { number_at(shape, 1, 1), number_at(shape, 2, 1) },
    strides = strides and { number_at(strides, 1, 0), number_at(strides, 2, 0) },
  }
end

-- Where the plan puts a kernel's tensors and scratch, which must be on blocks and apart.
local function planned_places(chip, kernel, entry)
  local laid, scratch = kernel.layout, { name = "the scratch buffer", bytes = kernel.scratch_bytes }
  local planned = {
    [laid.output] = number_at(entry, "output_offset", 0), [scratch] = number_at(entry, "scratch_offset", 0),
  }
  for i, input in ipairs(laid.inputs) do
    planned[input] = planned[input] or number_at(entry.input_offsets, i, 0)
    require_that(planned[input] == entry.input_offsets[i], "%s of %s has two offsets", input.name, kernel.name)
  end
  local parts, bytes = { laid.output, table.unpack(laid.distinct) }, 0
  parts[#parts + 1] = scratch.bytes > 0 and scratch or nil
  table.sort(parts, function(a, b) return planned[a] < planned[b] end)
  for _, part in ipairs(parts) do
    require_that(planned[part] >= bytes and planned[part] % chip.block_bytes == 0,
      "in ub, %s of %s overlaps what lies before it, or does not start on a block", part.name, kernel.name)
    bytes = planned[part] + part.bytes
  end
  planned.scratch, planned.bytes, planned.ub = math.min(planned[scratch], bytes), bytes, chip.ub
  return planned
end

---A function of kernels.h.
---@param chip Chip
---@param entry any its entry in the plan's `kernels`
---@param definitions table<string, Definition>
---@return Kernel
function tiles.kernel(chip, entry, definitions)
  local request = list_at(entry, "request")
  local dtype = chip.dtypes[request.dtype]
  require_that(type(entry.name) == "string" and type(entry.variant) == "string", "a kernel needs a name and a variant")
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
  local kernel = {
    name = entry.name, variant = entry.variant, request = request, dtype = dtype, input_names = input_names,
    caution = type(entry.caution) == "string" and entry.caution or nil, symbols = {},
    scratch_name = "tmp_buf_0", scratch_bytes = number_at(entry, "tmp_buffer_size", 0),
    definition = require_that(definitions[entry.name], "kernels.h has no function %s", entry.name),
    body = string.format("%s(y, %s, tmp_buf_0);", entry.name, table.concat(input_names, ", ")),
    layout = layout.of(chip, plain, 2, {}),
  }
  local needed, room = layout.footprint(kernel.layout) + kernel.scratch_bytes, chip.ub
  if entry.input_offsets then
    kernel.planned, room = planned_places(chip, kernel, entry), chip.usable_ub
    needed = kernel.planned.bytes
  end
  require_that(needed <= room, "a tile of %s takes %.0f bytes, but this target's ub has %d for a kernel", entry.name,
    needed, room)
  require_that(needed <= number_at(entry, "ub_bytes", 0), "a tile of %s takes %.0f bytes, but its ub_bytes is %d",
    entry.name, needed, entry.ub_bytes)
  return kernel
end

local function tiles_job(case, op, concat, positions, kernel_at)
  local runs, covered = {}, 0.0
  for i, run in ipairs(list_at(concat, "tiles")) do
    local kernel = kernel_at(number_at(run, "kernel", 0))
    local laid, width = kernel.layout, 0
    case.kernels[i], case.variants[kernel.variant] = kernel, true
    require_that(number_at(run, "first_row", 0) == covered, "tiles start at row %d, but those before end at row %.0f",
      run.first_row, covered)
    covered = covered + 1.0 * number_at(run, "rows", 1) * number_at(run, "count", 1)
    local suits = laid.rows == run.rows and #laid.inputs == #concat.widths
      and 8 * laid.element_bytes == concat.element_bits
    for k, input in ipairs(laid.inputs) do
      suits, width = suits and input.shape[1] == run.rows and input.width == concat.widths[k], width + input.width
    end
    require_that(suits and laid.output.width == width,
      "%s was made for other rows, widths or elements than this tile of %d rows has", kernel.name, run.rows)
    runs[i] = {
      kernel = kernel, layout = laid, first_row = run.first_row, count = run.count, symbols = {}, positions = positions,
    }
  end
  require_that(covered == concat.rows, "the tiles cover %.0f rows of %d", covered, concat.rows)
  return jobs.tiles(op, runs)
end

local function copies_job(case, op, concat, positions)
  local moves = {}
  case.variants.copies = true
  for i, copy in ipairs(list_at(concat, "copies", {})) do
    moves[i] = ops.checked_move(op, {
      input = positions[number_at(copy, "input", 0) + 1] or op.input_count, output = 0,
      extents = { number_at(copy, "rows", 1), number_at(copy, "length", 1) }, offset = copy.offset, source_offset = 0,
      source_strides = { number_at(copy, "source_stride", 0), 1 }, strides = { number_at(copy, "stride", 0), 1 },
    }, "the copy of input " .. copy.input)
  end
  return jobs.copies(op, moves)
end

---@param case Case which gains its kernels and variants
---@param op Op? absent where the plan has no moves
---@param concat table
---@param kernel_at fun(index: integer): Kernel
---@return Job
function tiles.job(case, op, concat, kernel_at)
  local inputs, positions = {}, {}
  require_that(#list_at(concat, "inputs") == #list_at(concat, "widths"), "inputs and widths differ in length")
  require_that(not (concat.tiles and concat.copies), "a concat needs either tiles or copies")
  for i, name in ipairs(concat.inputs) do
    inputs[i] = { name = name, width = number_at(concat.widths, i, 1) }
  end
  local rows = number_at(concat, "rows", math.min(#inputs, 1))
  local joined = ops.joining(rows, inputs, number_at(concat, "element_bits", 1))
  op = op or joined
  op.rows = rows
  for i, operand in ipairs(op.operands) do
    positions[#positions + 1] = (operand.size > 0 or i > op.input_count) and i - 1 or nil
  end
  local job = (concat.tiles and tiles_job or copies_job)(case, op, concat, positions, kernel_at)
  for i, operand in ipairs(joined.operands) do
    local own = #positions == #joined.operands and op.operands[positions[i] + 1]
    require_that(own and own.size == operand.size and own.bits == operand.bits, "its operands have other sizes")
  end
  return job
end

return tiles
