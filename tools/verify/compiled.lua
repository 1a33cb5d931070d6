-- A network as `compile` writes it: its folder, its graph, and the steps that it runs.
local common = require "cli.common"
local machine = require "verify.machine"
local npurules = require "npurules"

local compiled = {}

local GUARD_BYTES = 512

---@class Tensor one of the graph, with what the plan says of it
---@field name string
---@field dtype string
---@field shape integer[]
---@field offset integer? in the program's memory, if it lies there in one piece
---@field size integer?
---@field layout string?
---@field writer table? the op
---@field data string? a constant's bytes, in hex

---@class Network
---@field folder string
---@field arguments string[] those of `compile`, without the folder
---@field prefix string
---@field header string
---@field plan table
---@field graph table
---@field tensors table<string, Tensor>
---@field steps table[] the ops that do work, as they run; each has its entry in the plan as `planned`
---@field spaces table<string, { base: integer, size: integer }> those that lie in the program's memory
---@field memory_size integer
---@field memory_alignment integer
local Network = {}
Network.__index = Network

local function run_compile(arguments)
  local status, output = cli.spawn(common.joined({ cli.real_path "/proc/self/exe", "compile" }, arguments))
  if status ~= 0 then
    cli.fail(status == 2 and "misuse" or "bad_input", string.match(output, "npurules: ([^\n]*)") or output)
  end
  return output
end

local function read_json(path)
  return (assert(npurules.decode(common.read_file(path))))
end

-- Each space gets the alignment that it asks for and no more, so that code which needs more is found out.
local function lay_out(network)
  local plan, at = network.plan, 0
  network.spaces, network.memory_alignment = {}, 2 * math.max(table.unpack(plan.space_alignments))
  for i, space in ipairs(plan.spaces) do
    if not (space.name == "constants" and network:declares "constants_data") then
      local double = network.memory_alignment
      local base = (at + GUARD_BYTES + double - 1) // double * double + plan.space_alignments[i]
      network.spaces[space.name], at = { base = base, size = space.size }, base + space.size
    end
  end
  network.memory_size = at + GUARD_BYTES
end

local function join_plan_and_graph(network)
  local plan, ops = network.plan, network.graph.ops
  network.tensors, network.steps = common.by_name(network.graph.tensors), {}
  for _, placed in ipairs(plan.tensors) do
    local tensor, space = network.tensors[placed.name], network.spaces[placed.space or plan.spaces[1].name]
    tensor.offset = space and placed.offset and space.base + placed.offset
    tensor.size, tensor.layout = placed.stored or placed.size, placed.layout
  end
  for i = 1, #ops do
    local position = plan.order and plan.order[i] + 1 or i
    local op, planned = ops[position], plan.ops[position]
    op.planned = planned
    for _, name in ipairs(op.outputs) do
      (network.tensors[name] or {}).writer = op
    end
    if planned.action == "kernel" and (planned.lowering or not planned.family or #(planned.moves or {}) > 0) then
      table.insert(network.steps, op)
    end
  end
end

---Compiles a model, or ends the program with the reason.
---@param path string
---@param options string[]
---@param prefix string
---@return Network
function compiled.network(path, options, prefix)
  local folder = machine.new_folder()
  local arguments = common.joined(options, { "--set", "max_held_bytes=" .. math.maxinteger, "--", path })
  run_compile(common.joined({ "-o", folder }, arguments))
  local network = setmetatable({
    folder = folder, arguments = arguments, prefix = prefix, plan = read_json(folder .. "/plan.json"),
    header = common.read_file(folder .. "/model.h"),
    graph = cli.real_path(folder .. "/graph.json") and read_json(folder .. "/graph.json")
      or common.read_input(path).graph,
  }, Network)
  lay_out(network)
  join_plan_and_graph(network)
  return network
end

---Whether the header declares this, after the prefix.
---@param name string
---@return boolean
function Network:declares(name)
  return string.find(self.header, "%s" .. self.prefix .. "_" .. name .. "[([]") ~= nil
end

---The events of --explain. They are worked out when they are first asked for.
---@return table[]
function Network:trace()
  if not self.events then
    local output = run_compile(common.joined({ "-o", machine.new_folder(), "--explain", "--json" }, self.arguments))
    self.events = assert(npurules.decode(string.match(output, '{"trace":.*}'))).trace
  end
  return self.events
end

---The event of the rule that chose an op's code.
---@param op table
---@return table?
function Network:rule_of(op)
  if not self.rules then
    self.rules = {}
    for _, event in ipairs(self:trace()) do
      self.rules[event.decision .. " " .. (event.op or "")] = event
    end
  end
  local function event(decision)
    return self.rules[decision .. " " .. op.name]
  end
  local code = event "op_code"
  return code and code.result.use == "kernel_step" and (event "plain_kernel" or event "kernel_variant") or code
end

return compiled
