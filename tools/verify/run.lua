-- Runs cases on the model.
local run = {}

local TOO_LARGE = "too large for the model, which takes outputs of 1 GiB and 256 MiB of local memory"
local BATCH_KERNELS = 1000 -- bounds the compiler's memory

local function encode(item, kernel_numbers, words)
  local number = type(item) == "number" and item or kernel_numbers[item]
  words[#words + 1] = number and string.pack("j", number)
  for _, part in ipairs(number and {} or item) do
    encode(part, kernel_numbers, words)
  end
  return words
end

local function fail(case, job, place, kind, message)
  local kernel, op = nil, nil
  if job.kernel_at then
    kernel, op = job.kernel_at(place)
  end
  message = op and op .. ": " .. message or message
  case.failure = { kind = kind, message = message, kernel = kernel, bindings = job.bindings }
end

local function run_batch(workshop, cases, kernels)
  local kernel_numbers, queue, encoded, first_with, twins = {}, {}, {}, {}, {}
  for i, kernel in ipairs(workshop:build(kernels)) do
    kernel_numbers[kernel] = i - 1
  end
  for number, case in ipairs(cases) do
    for _, kernel in ipairs(case.kernels) do
      if kernel.error and not case.failure then
        case.failure = { kind = "compile error", message = kernel.error, kernel = kernel }
      end
    end
    -- A network repeats its layers, and equal jobs have equal verdicts.
    local key = not case.failure and table.concat(encode(case.jobs, kernel_numbers, {})) or case
    twins[case], first_with[key] = first_with[key], first_with[key] or case
    for _, job in ipairs((case.failure or twins[case]) and {} or case.jobs) do
      local words = encode(job, kernel_numbers, {})
      queue[#queue + 1] = { case = case, job = job }
      encoded[#queue] = string.pack("jj", number, #words) .. table.concat(words)
    end
  end
  local jobs_file = workshop:write("jobs", table.concat(encoded) .. string.pack("j", 0))
  local status, output = cli.spawn { workshop.folder .. "/program", jobs_file, workshop.folder .. "/log" }
  for index, place, kind, message in string.gmatch(output, "\nverdict (%d+) (%d+) ([%a ]+):([^\n]*)") do
    local queued = queue[tonumber(index)]
    queued.answered = true
    if kind ~= "passed" then
      fail(queued.case, queued.job, tonumber(place), kind, message)
    end
  end
  for _, queued in ipairs(queue) do
    if not queued.answered and not queued.case.failure then
      cli.fail("io", status < 0 and "cannot run the compiled model; TMPDIR must allow programs to run"
        or string.format("the compiled model stopped early, with status %d:\n%s", status, string.sub(output, -500)))
    end
  end
  for case, twin in pairs(twins) do
    case.failure = twin.failure
  end
end

---Runs the cases that are neither skipped nor failed already. One that goes wrong gains a `failure`.
---@param workshop Workshop
---@param cases Case[]
function run.all(workshop, cases)
  local batch, kernels, listed = {}, {}, {}
  for i, case in ipairs(cases) do
    for _, job in ipairs(case.jobs) do
      if job.too_large and not case.failure and case.may_skip then
        case.skipped = TOO_LARGE
      elseif job.too_large and not case.failure then
        fail(case, job, 0, "not run", TOO_LARGE)
      end
    end
    if not case.failure and not case.skipped and #case.jobs > 0 then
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
