-- Runs a network under board/run_model.c: lists what each step may touch and what is shown, and reads what came of it.
local common = require "cli.common"

local watch = {}

local READ, WRITTEN, SHOWN, FED, STALE = 1, 2, 4, 8, 16

---@class Place bytes of the program's memory
---@field offset integer
---@field size integer
---@field use integer
---@field role string? such as "its scratch"
---@field tensor Tensor?
---@field given string? in hex, for all cases

---@class Step
---@field op table? none for the start, the end, and a whole run
---@field places Place[]

---@class Watching
---@field cases integer
---@field shows fun(tensor: Tensor): boolean
---@field gives fun(tensor: Tensor, op: table?): string? the bytes of an input, or of an output that no kernel writes

local function add_tensor(step, tensor, use, role, given)
  if tensor and tensor.offset then
    table.insert(step.places, {
      offset = tensor.offset, size = tensor.size, use = use, role = role, tensor = tensor, given = given,
    })
  end
end

local function first_step(network, watching)
  local step, fed_bytes = { places = {} }, 0
  for _, name in ipairs(network.graph.inputs) do
    local tensor = network.tensors[name]
    local given = watching.gives(tensor)
    if network:declares "invoke_fed" then
      local size = #given // 2 // watching.cases
      table.insert(step.places, { offset = fed_bytes, size = size, use = FED, given = given })
      fed_bytes = fed_bytes + size
    else
      add_tensor(step, tensor, 0, "an input", given)
    end
  end
  return step, fed_bytes
end

local function step_of(network, op, watching)
  local step, planned = { op = op, places = {} }, op.planned
  for _, name in ipairs(op.outputs) do
    local tensor = network.tensors[name]
    local given = tensor and watching.gives(tensor, op)
    add_tensor(step, tensor, WRITTEN | (tensor and not given and watching.shows(tensor) and SHOWN or 0), "its output",
      given)
  end
  for i, offset in ipairs(planned.workspaces or {}) do
    local base = network.spaces[planned.workspace_spaces[i]].base
    table.insert(step.places, {
      offset = base + offset, size = planned.workspace_sizes[i], use = WRITTEN, role = "its scratch",
    })
  end
  for _, allocation in ipairs(network.plan.allocations) do -- Its scratch, with the gap after it.
    if allocation.workspace_of == op.name then
      local base = network.spaces[allocation.space or network.plan.spaces[1].name].base
      table.insert(step.places, { offset = base + allocation.offset, size = allocation.size, use = STALE })
    end
  end
  for _, name in ipairs(op.inputs) do
    add_tensor(step, network.tensors[name], READ, "its input")
  end
  return step
end

-- Where ops take turns row by row, this step is the whole run.
local function last_step(network)
  local step, donated = { places = {} }, {}
  for _, name in ipairs(network.plan.calls and common.keys(network.spaces) or {}) do
    local space = network.spaces[name]
    table.insert(step.places, { offset = space.base, size = space.size, use = WRITTEN, role = "the " .. name })
  end
  for _, name in ipairs(network.graph.outputs) do
    add_tensor(step, network.tensors[name], SHOWN, "an output")
  end
  for _, name in ipairs(network.plan.donated or {}) do
    donated[name] = true
  end
  for _, name in ipairs(network:declares "invoke_fed" and {} or network.graph.inputs) do
    add_tensor(step, not donated[name] and network.tensors[name], SHOWN, "an input")
  end
  return step
end

local function run_statement(network)
  local prefix, bases = network.prefix, {}
  for i, space in ipairs(network.plan.spaces) do
    bases[i] = network.spaces[space.name] and "memory + " .. network.spaces[space.name].base
      or network:declares "constants_data" and "(void *)(uintptr_t)" .. prefix .. "_constants_data" or "NULL"
  end
  return network:declares "invoke_fed" and string.format("%s_invoke_fed(%s, feed, memory)", prefix, bases[1])
    or network:declares "invoke" and string.format("%s_invoke(%s)", prefix, bases[1])
    or string.format("%s_run((void *[]){%s}, skip_op, NULL)", prefix, table.concat(bases, ", "))
end

local function cases_header(network, steps, cases, fed_bytes)
  local lines, entries = {
    '#include "model.h"', "#define CASES " .. cases, "#define FED_BYTES " .. fed_bytes,
    "#define MEMORY_SIZE " .. network.memory_size, "#define MEMORY_ALIGNMENT " .. network.memory_alignment,
    "#define RUN(memory) " .. run_statement(network),
  }, {}
  for number = 0, #steps do
    for _, place in ipairs(steps[number].places) do
      local array = place.given and "given_" .. #entries
      lines[#lines + 1] = array and string.format("static const unsigned char %s[] = {%s 0};", array,
        (string.gsub(place.given, "..", "0x%0,")))
      entries[#entries + 1] =
        string.format("{%d, %d, %d, %d, %s},\n", number, place.use, place.offset, place.size, array or "NULL")
    end
  end
  return string.format("%s\nstatic const place places[] = {\n%s{-1u, 0, 0, 0, NULL}};\n", table.concat(lines, "\n"),
    table.concat(entries))
end

---Writes the program's files into the network's folder. Gives its steps, counted from 0, and its sources.
---@param network Network
---@param watching Watching
---@return Step[], string[]
function watch.prepare(network, watching)
  local start, fed_bytes = first_step(network, watching)
  local steps, folder = { [0] = start }, network.folder .. "/"
  for i, op in ipairs(network.plan.calls and {} or network.steps) do
    steps[i] = step_of(network, op, watching)
  end
  table.insert(steps, last_step(network))
  common.write_file(folder .. "cases.h", cases_header(network, steps, watching.cases, fed_bytes))
  local hook = "void watch_after_op(void);\n#define " .. network.prefix .. "_after_op(spaces, op) watch_after_op()\n"
  local sources = { common.write_file(folder .. "watched.c", (steps[2] and hook or "") .. '#include "model.c"\n') }
  for _, name in ipairs(network.plan.files) do
    sources[#sources + 1] = name ~= "model.c" and string.find(name, "%.[cS]$") and folder .. name or nil
  end
  return steps, sources
end

---@class Ended a step that has ended, in one case
---@field step Step
---@field case integer
---@field instructions integer
---@field stack integer
---@field shown { tensor: Tensor, hex: string }[]

---@class Outcome
---@field ended Ended[]
---@field done boolean? all the cases ran to their ends
---@field case integer the last that began
---@field running Step the step after the last that ended
---@field address integer? of the memory
---@field stray integer? the offset of a byte that should not have changed
---@field problem string?
---@field said string[] the lines that came from others than run_model.c

---@param steps Step[]
---@param printed string
---@return Outcome
function watch.read(steps, printed)
  local outcome, number, waiting = { ended = {}, said = {}, case = 0 }, 0, {}
  for line in string.gmatch(printed, "[^\r\n]+") do
    local word, first, second = string.match(line, "^(%l+) ?(%x*) ?(%d*)$")
    if word == "case" then
      outcome.case, outcome.address, number = outcome.case + 1, math.tointeger(tonumber(first)), 0
    elseif word == "step" and steps[number + 1] then
      number, waiting = number + 1, {}
      table.insert(outcome.ended, {
        step = steps[number], case = outcome.case, instructions = tonumber(first), stack = tonumber(second), shown = {},
      })
      for _, place in ipairs(steps[number].places) do
        waiting[#waiting + 1] = place.use & SHOWN ~= 0 and place or nil
      end
    elseif word == "bytes" and waiting[1] and #first == 2 * waiting[1].size then
      table.insert(outcome.ended[#outcome.ended].shown, { tensor = table.remove(waiting, 1).tensor, hex = first })
    elseif word == "stray" then
      outcome.stray = tonumber(first)
    elseif word == "done" then
      outcome.done = number == #steps and #outcome.ended == outcome.case * #steps and not outcome.problem
    elseif word == "bytes" or word == "step" then
      outcome.problem = "the program did not print what its plan calls for"
    elseif string.find(line, "^problem ") then
      outcome.problem = string.sub(line, #"problem " + 1)
    else
      table.insert(outcome.said, line)
    end
  end
  outcome.running = steps[math.min(number + 1, #steps)]
  return outcome
end

return watch
