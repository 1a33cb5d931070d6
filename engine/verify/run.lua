-- Runs cases on the model. model/job.h reads the numbers that are written here.
local layout = require "verify.layout"

local run = {}

local MAX_TENSOR_BYTES, MAX_TILE_BYTES = 1 << 30, 1 << 28
local TOO_LARGE = "too large for the model, which takes outputs of 1 GiB and 256 MiB of local memory"
local BATCH_KERNELS = 1000 -- bounds the compiler's memory

local function is_too_large(job)
  local width = 0.0
  for _, input_width in ipairs(job.widths) do
    width = width + input_width
  end
  local fits = width * job.rows * job.element_bytes <= MAX_TENSOR_BYTES
  for _, tiles in ipairs(job.tiles) do
    fits = fits and select(2, layout.place(tiles.layout, tiles.kernel.scratch_bytes)) <= MAX_TILE_BYTES
  end
  return not fits
end

local function encode(job, case_number, kernel_numbers)
  local words = {}
  local function put(...)
    for _, number in ipairs { ... } do
      words[#words + 1] = string.pack("T", number)
    end
  end
  put(job.element_bytes, #job.widths > 0 and job.rows or 0, #job.widths, table.unpack(job.widths))
  for _, position in ipairs(job.first_uses) do
    put(position - 1)
  end
  put(#job.tiles)
  for _, tiles in ipairs(job.tiles) do
    local laid, scratch_bytes = tiles.layout, tiles.kernel.scratch_bytes
    local offsets, size = layout.place(laid, scratch_bytes)
    put(kernel_numbers[tiles.kernel], tiles.first_row, laid.rows, tiles.count, tiles.may_overlap and 1 or 0)
    put(#tiles.symbols, table.unpack(tiles.symbols))
    put(size, offsets.scratch, scratch_bytes, 1 + #laid.distinct, #laid.output.shape)
    for _, tensor in ipairs { laid.output, table.unpack(laid.distinct) } do
      put(offsets[tensor], tensor.bytes, math.max(0, tensor.position - 1), table.unpack(tensor.shape))
      put(table.unpack(tensor.strides))
    end
  end
  put(#job.copies)
  for _, copy in ipairs(job.copies) do
    put(copy.input, copy.rows, copy.length, copy.source_stride, copy.offset, copy.stride)
  end
  return string.pack("TT", case_number, #words) .. table.concat(words)
end

local function kernel_of_row(job, row)
  local kernel
  for _, tiles in ipairs(job.tiles) do
    kernel = tiles.first_row <= row and tiles.kernel or kernel
  end
  return kernel
end

local function run_batch(workshop, cases, kernels)
  local kernel_numbers, queue, encoded = {}, {}, {}
  for i, kernel in ipairs(workshop:build(kernels)) do
    kernel_numbers[kernel] = i - 1
  end
  for number, case in ipairs(cases) do
    for _, kernel in ipairs(case.kernels) do
      if kernel.error and not case.failure then
        case.failure = { kind = "compile error", message = kernel.error, kernel = kernel }
      end
    end
    for _, job in ipairs(case.failure and {} or case.jobs) do
      queue[#queue + 1], encoded[#encoded + 1] = { case = case, job = job }, encode(job, number, kernel_numbers)
    end
  end
  local jobs_file = workshop:write("jobs", table.concat(encoded) .. string.pack("T", 0))
  local status, output = cli.spawn(workshop.folder .. "/program", jobs_file, workshop.folder .. "/log")
  for index, row, kind, message in string.gmatch(output, "\nverdict (%d+) (%d+) ([%a ]+):([^\n]*)") do
    local queued = queue[tonumber(index)]
    queued.answered = true
    if kind ~= "passed" then
      local kernel = kernel_of_row(queued.job, tonumber(row))
      queued.case.failure = { kind = kind, message = message, kernel = kernel, bindings = queued.job.bindings }
    end
  end
  for _, queued in ipairs(queue) do
    if not queued.answered and not queued.case.failure then
      cli.fail("io", status < 0 and "cannot run the compiled model; TMPDIR must allow programs to run"
        or string.format("the compiled model stopped early, with status %d:\n%s", status, string.sub(output, -500)))
    end
  end
end

---Runs the cases that are neither skipped nor failed already. One that goes wrong gains a `failure`.
---@param workshop Workshop
---@param cases Case[]
function run.all(workshop, cases)
  local batch, kernels, listed = {}, {}, {}
  for i, case in ipairs(cases) do
    for _, job in ipairs(case.jobs) do
      if not case.failure and is_too_large(job) then
        case.failure = { kind = "not run", message = TOO_LARGE, kernel = case.kernels[1], bindings = job.bindings }
      end
    end
    if not case.failure and not case.skipped then
      batch[#batch + 1] = case
      for _, kernel in ipairs(case.kernels) do
        kernels[#kernels + 1], listed[kernel] = not listed[kernel] and kernel or nil, true
      end
    end
    if #batch > 0 and (i == #cases or #kernels >= BATCH_KERNELS) then
      run_batch(workshop, batch, kernels)
      batch, kernels, listed = {}, {}, {}
    end
  end
end

return run
