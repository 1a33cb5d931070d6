-- Turns a plan and its files into cases: one for each op that moves data or needs no kernel, and one for model.c.
local calls = require "verify.calls"
local fields = require "verify.fields"
local jobs = require "verify.jobs"
local npurules = require "npurules"
local ops = require "verify.ops"
local tiles = require "verify.tiles"

local plans = {}

local require_that, list_at, number_at = fields.require_that, fields.list_at, fields.number_at

local ROUTINES, ENTRIES, PROGRAM, GRAPH = "kernels.h", "entries.cpp", "model.c", "graph.json"
local MAX_ARGUMENT_BYTES = 1 << 28

---@class Definition a function in a generated file
---@field text string
---@field file string
---@field line integer

-- Cuts a file into its functions, so that one which does not compile can be left out. A function starts with the
-- run of lines that leads up to its name. Comments are dropped, because they quote the names of ops.
local function split_source(file, source, items, key)
  local lines, wanted, starts = {}, {}, {}
  for _, item in ipairs(items) do
    wanted[type(item) == "table" and item[key] or ""] = true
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
    definitions[start.name] = { text = table.concat(lines, "\n", start.line, last), line = start.line, file = file }
  end
  local prelude = table.concat(lines, "\n", 1, starts[1] and starts[1].line - 1 or #lines)
  return string.format('#line 1 "%s"\n%s\n', file, string.gsub(prelude, "#pragma once", "")), definitions
end

-- Gives a function from a tensor's name to its space, or the tensor outside the plan that it lies in, and its offset.
local function addresses_in(graph)
  local known = {}
  for _, key in ipairs { "rows", "tensors", "unplaced" } do
    for _, tensor in ipairs(type(graph[key]) == "table" and graph[key] or {}) do
      if key == "rows" then -- One that is fed is listed only there.
        tensor = type(tensor) == "table" and type(tensor.offsets) == "table"
          and { name = tensor.name, space = tensor.space, offset = tensor.offsets[1] }
      end
      known[type(tensor) == "table" and tensor.name or known] = { tensor = tensor, placed = key ~= "unplaced" }
    end
  end
  return function(name)
    local found = require_that(known[name], "the plan has no tensor %s", name)
    local tensor = found.tensor
    return found.placed and tostring(tensor.space or "arena") or "the tensor " .. tostring(tensor.view_of or name),
      (found.placed or tensor.offset) and number_at(tensor, "offset", 0) or 0
  end
end

-- The arguments that hold the addresses of operands. All others are 0.
local function launch_of(op, planned, args)
  local launch = { blocks = number_at(planned, "blocks", 1), size = number_at(args, "size", 0), slots = {} }
  local operands = { input = {}, output = {}, input_instance = {}, output_instance = {} }
  require_that(launch.size <= MAX_ARGUMENT_BYTES, "its arguments are too large")
  for i, operand in ipairs(op.operands) do
    local side = i <= op.input_count and "input" or "output"
    table.insert(operands[side], i - 1)
    table.insert(operand.name ~= "" and operands[side .. "_instance"] or {}, i - 1)
  end
  for _, arg in ipairs(list_at(args, "args")) do
    local of_kind = number_at(arg, "size", 0) == 8 and operands[arg.kind]
    local operand = of_kind and of_kind[number_at(arg, "index", 0) + 1]
    require_that(number_at(arg, "offset", 0) + arg.size <= launch.size, "an argument lies past the end of them all")
    launch.slots[#launch.slots + 1] = operand and { arg.offset, operand } or nil
  end
  return launch
end

local function read_op(case, planned, context, address_of)
  local op = planned.operand_sizes and ops.read(planned)
  local has_code = planned.concat or planned.lowering
  case.family, case.may_skip = planned.family, not planned.concat
  case.by_address = planned.action ~= "kernel" and planned.action ~= "stripes"
  if not op and case.by_address then
    case.skipped = "needs no code, and the plan does not name its operands"
    return
  elseif planned.concat then
    case.jobs[1] = tiles.job(case, op, list_at(planned, "concat"), context.kernel_at)
  end
  require_that(op or not (planned.family or planned.lowering or planned.entry), "operand_sizes is missing")
  if planned.entry and context.entries then
    local kernel = context.entry_called(planned.entry, planned.lowering)
    local args = list_at(context.plan.args, number_at(planned, "args", 0) + 1)
    table.insert(case.kernels, kernel)
    table.insert(case.jobs, jobs.entry(op, kernel, context.chip, launch_of(op, planned, args)))
  elseif not planned.concat and planned.family then
    case.jobs[1] = jobs.moves(op)
  end
  local problem = op and (has_code and planned.action == "kernel" or case.by_address)
    and ops.misplacement(op, planned, address_of)
  case.failure = problem and { kind = "wrong address", message = problem } or nil
end

local function step_of(index, planned, spaces, address_of)
  local step = { index = index, name = "op " .. tostring(planned.name), spaces = {}, offsets = {} }
  step.op = planned.lowering and ops.read(planned)
  local read = {}
  for _, move in ipairs(step.op and step.op.moves or {}) do
    read[(move.input or -1) + 1] = true
  end
  for i, operand in ipairs(step.op and step.op.operands or {}) do
    local is_output = i > step.op.input_count
    operand.size, step.spaces[i], step.offsets[i] = (is_output or read[i]) and operand.size or 0, 0, 0
    if operand.size > 0 then
      local home, offset = address_of(operand.name)
      local space = spaces[home]
      require_that(space and offset + operand.size <= space.size, "%s lies outside the spaces", operand.name)
      step.spaces[i], step.offsets[i], space.written = space.index, offset, space.written or is_output
    end
  end
  return step
end

local function read_program(case, plan, name)
  local address_of, spaces, steps = addresses_in(plan), {}, {}
  for i, space in ipairs(list_at(plan, "spaces", { { name = "arena", size = list_at(plan, "arena").io_end } })) do
    spaces[i] = { index = i - 1, size = number_at(space, "size", 0) }
    spaces[tostring(space.name)] = spaces[i]
  end
  for position = 1, #plan.ops do
    local index = plan.order and number_at(plan.order, position, 0) or position - 1
    local planned = list_at(plan.ops, index + 1)
    steps[#steps + 1] = planned.action == "kernel" and step_of(index, planned, spaces, address_of) or nil
  end
  case.may_skip, case.kernels[1] = true, {
    c_file = PROGRAM, body = name .. "(npr_arguments.spaces, npr_arguments.on_kernel, npr_arguments.user);",
    definition = {
      text = 'extern "C" void ' .. name .. "(void *const[], void (*)(void *, int), void *);", file = PROGRAM, line = 1,
    },
  }
  case.jobs[1] = jobs.program(case.kernels[1], spaces, steps)
end

-- The model knows what moves mean, and no other code.
local function computes(plan)
  for _, planned in ipairs(plan.ops) do
    if planned.lowering and not (planned.family or planned.concat) then
      return true
    end
  end
  return false
end

local function read_calls(case, plan, graph_text)
  local graph = npurules.decode(graph_text or "")
  case.calls = calls.replay(plan, require_that(type(graph) == "table" and graph, "%s is missing or is not JSON", GRAPH))
end

local function add_case(cases, name, read, ...)
  local case = { name = name, kernels = {}, jobs = {}, variants = {} }
  local sound, problem = pcall(read, case, ...)
  if not sound then
    local fault = type(problem) == "table" and problem.fault or error(problem, 0)
    case.failure = { kind = "bad plan", message = fault, kernel = case.kernels[#case.kernels] }
  end
  cases[#cases + 1] = case
end

local function add_ops(cases, graph, prefix, context)
  local address_of = addresses_in(graph)
  for _, planned in ipairs(type(graph.ops) == "table" and graph.ops or {}) do
    if type(planned) ~= "table" then
      cli.fail("bad_input", "plan.json: an op must be an object")
    elseif planned.concat or planned.family or planned.action == "in_place"
      or planned.operand_sizes and (planned.action == "view" or not context.plan.calls) then
      add_case(cases, prefix .. tostring(planned.name), read_op, planned, context, address_of)
    end
    for _, body in ipairs(type(planned.bodies) == "table" and planned.bodies or {}) do
      add_ops(cases, type(body) == "table" and body or {}, prefix .. tostring(planned.name) .. "/", context)
    end
  end
end

---The cases, and the text that the generated files have before their first functions.
---@param chip Chip
---@param plan { ops: table[], kernels: table[] }
---@param files table<string, string> the plan's text files
---@param graph_text string? its graph.json
---@return Case[], string
function plans.cases(chip, plan, files, graph_text)
  local prelude, routines = split_source(ROUTINES, files[ROUTINES] or "", plan.kernels, "name")
  -- The model stands in for the headers that the entries include.
  local source = string.gsub(files[ENTRIES] or "", '\n#include "[^\n]*', "\n")
  local entry_prelude, entries = split_source(ENTRIES, source, plan.ops, "entry")
  local cases, kernels, context = {}, {}, { chip = chip, plan = plan, entries = files[ENTRIES] }
  function context.kernel_at(index)
    kernels[index] = kernels[index]
      or tiles.kernel(chip, require_that(plan.kernels[index + 1], "there is no kernel %d", index), routines)
    return kernels[index]
  end
  function context.entry_called(name, lowering)
    local definition = require_that(entries[name], "%s has no function %s", ENTRIES, name)
    kernels[name] = kernels[name] or {
      name = name, variant = tostring(lowering), definition = definition,
      body = "harness::launch(" .. name .. ", npr_arguments.launch);",
    }
    return kernels[name]
  end
  add_ops(cases, plan, "op ", context)
  local program = string.match("\n" .. (files[PROGRAM] or ""), "\nvoid ([%w_]+_run)%(")
  if plan.calls or plan.version == 3 then
    add_case(cases, "the calls", read_calls, plan, graph_text)
    cases[#cases + 1] = files[PROGRAM] and { name = PROGRAM, kernels = {}, jobs = {}, variants = {},
      skipped = "it runs calls; to run it, give verify the .tflite and the same flags" }
  elseif program and computes(plan) then
    cases[#cases + 1] = { name = PROGRAM, kernels = {}, jobs = {}, variants = {},
      skipped = "it does more than move data; to run it, give verify the .tflite and the same flags" }
  elseif program then
    add_case(cases, PROGRAM, read_program, plan, program)
  elseif files[PROGRAM] then
    cases[#cases + 1] = { name = PROGRAM, kernels = {}, jobs = {}, variants = {}, skipped = "it defines no PREFIX_run" }
  end
  return cases, prelude .. entry_prelude
end

return plans
