-- The jobs that the model can do, each as the numbers that model/ reads for it. A kernel stands for its number.
local layout = require "verify.layout"

local jobs = {}

local MAX_TENSOR_BYTES, MAX_TILE_BYTES = 1 << 30, 1 << 28
local MOVES, COPIES, TILES, ENTRY, PROGRAM = 0, 1, 2, 3, 4

---@class Job a list of numbers, kernels and such lists
---@field too_large boolean
---@field kernel_at (fun(place: integer): Kernel?, string?)? the kernel, and the op, that a failure there belongs to
---@field counts table<string, integer>? what it adds to the summary
---@field bindings table<string, integer>?

local function moves_of(moves)
  local numbers = { #moves }
  for i, m in ipairs(moves) do
    numbers[i + 1] = {
      #m.extents, m.input or -1, m.output, m.source_offset, m.offset, m.extents, m.source_strides, m.strides,
    }
  end
  return numbers
end

local function numbers_of(op)
  local numbers, first, bytes = { op.rows, op.input_count, #op.operands - op.input_count }, {}, { 0, 0 }
  for i, operand in ipairs(op.operands) do
    local side = i <= op.input_count and 1 or 2
    local key = side == 1 and string.format("%.0f %s", operand.size, operand.name) or i
    first[key], bytes[side] = first[key] or i - 1, bytes[side] + (first[key] and 0 or operand.size)
    numbers[#numbers + 1] = { operand.size, first[key], operand.bits }
  end
  numbers[#numbers + 1] = moves_of(op.moves)
  return numbers, math.max(bytes[1], bytes[2]) > MAX_TENSOR_BYTES
end

local function job_about(way, op, ...)
  local numbers, too_large = numbers_of(op)
  return { too_large = too_large, way, numbers, ... }
end

---Checks that the moves write each element of the outputs once, as every job about an op does first.
---@param op Op
---@return Job
function jobs.moves(op)
  return job_about(MOVES, op)
end

---@param op Op
---@param copies table[] in the form of moves
---@return Job
function jobs.copies(op, copies)
  local job = job_about(COPIES, op, moves_of(copies))
  job.counts = { copies = #copies }
  return job
end

---@class Tiles consecutive tiles that one kernel serves
---@field kernel Kernel
---@field layout Layout
---@field first_row integer
---@field count integer
---@field symbols integer[]
---@field may_overlap boolean? the request's strides may give several elements one address
---@field positions integer[]? for each input of the request, its position among the op's, from 0

---@param op Op
---@param runs Tiles[]
---@return Job
function jobs.tiles(op, runs)
  local job, count = job_about(TILES, op, #runs), 0
  for _, tiles in ipairs(runs) do
    local laid, kernel = tiles.layout, tiles.kernel
    local offsets, size, ub = layout.place(laid, kernel.scratch_bytes, kernel.planned)
    job[#job + 1] = {
      kernel, tiles.first_row, laid.rows, tiles.count, tiles.may_overlap and 1 or 0, #tiles.symbols, tiles.symbols,
      size, ub, offsets.scratch, kernel.scratch_bytes, 1 + #laid.distinct, #laid.output.shape,
    }
    for _, tensor in ipairs { laid.output, table.unpack(laid.distinct) } do
      local position = tiles.positions and tiles.positions[tensor.position] or math.max(0, tensor.position - 1)
      job[#job + 1] = { offsets[tensor], tensor.bytes, position, tensor.shape, tensor.strides }
    end
    job.too_large, count = job.too_large or size > MAX_TILE_BYTES, count + tiles.count
  end
  job.counts = { kernel_runs = count }
  function job.kernel_at(row)
    return runs[2] and row >= runs[#runs].first_row and runs[#runs].kernel or runs[1] and runs[1].kernel
  end
  return job
end

---@param op Op
---@param kernel Kernel
---@param chip Chip
---@param launch { blocks: integer, size: integer, slots: integer[][] } a slot is an offset, and the operand there
---@return Job
function jobs.entry(op, kernel, chip, launch)
  local usable = math.min(chip.usable_ub, MAX_TILE_BYTES)
  local job = job_about(ENTRY, op, kernel, launch.blocks, usable, chip.ub, launch.size, #launch.slots, launch.slots)
  job.counts = { entries = 1 }
  function job.kernel_at()
    return kernel
  end
  return job
end

---@param kernel Kernel
---@param spaces { size: integer, written: boolean? }[]
---@param steps { index: integer, name: string, op: Op?, spaces: integer[], offsets: integer[] }[] the kernels, in order
---@return Job
function jobs.program(kernel, spaces, steps)
  local job, names = { PROGRAM, kernel, #spaces, #steps, counts = { programs = 1 } }, {}
  for _, space in ipairs(spaces) do
    job[#job + 1] = { space.size, space.written and 1 or 0 }
    job.too_large = job.too_large or space.written and space.size > MAX_TENSOR_BYTES
  end
  for _, step in ipairs(steps) do
    local numbers, too_large = {}, false
    if step.op then
      numbers, too_large = numbers_of(step.op)
    end
    job[#job + 1] = { step.index, step.op and { 1, numbers, step.spaces, step.offsets } or 0 }
    job.too_large, names[step.index] = job.too_large or too_large, step.name
  end
  function job.kernel_at(index)
    return kernel, names[index]
  end
  return job
end

return jobs
