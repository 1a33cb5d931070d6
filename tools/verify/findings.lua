-- Says what went wrong in a network's run, and which rules are behind it.
local common = require "cli.common"
local samples = require "verify.samples"

local findings = {}

local SHOWN_LINES, KILLED = 12, 128 + 9

---The first lines of what a tool said, without the name of a temporary folder.
---@param lines string[]|string
---@param folder string
---@return string
function findings.excerpt(lines, folder)
  local text, kept = type(lines) == "table" and table.concat(lines, "\n") or lines, {}
  for line in string.gmatch(string.gsub(text, string.gsub(folder .. "/", "%p", "%%%0"), ""), "[^\n]+") do
    kept[#kept + 1] = #kept < SHOWN_LINES and not string.find(line, "^In file included") and line or nil
  end
  return common.readable(table.concat(kept, "\n"))
end

local function plural(count, noun)
  return string.format("%d %s%s", count, noun, count == 1 and "" or "s")
end

-- A byte, by the step's place that is nearest to it.
local function whereabouts(step, offset)
  local least, text = math.huge, "a byte outside the arena"
  for _, place in ipairs(step.places) do
    local before, after = place.offset - offset, offset - (place.offset + place.size - 1)
    if place.role and math.max(before, after) < least then
      local name = place.role .. (place.tensor and ' "' .. place.tensor.name .. '"' or "")
      least = math.max(before, after)
      text = string.format("byte %d of %s, which has %s", offset - place.offset, name, plural(place.size, "byte"))
    end
  end
  return text
end

-- The statement that a sanitizer's report points to.
local function statement(network, said)
  local number = tonumber(string.match(said, "model%.c:(%d+)"))
  for line in string.gmatch(number and common.read_file(network.folder .. "/model.c") or "", "([^\n]*)\n") do
    number = number - 1
    if number == 0 then
      return string.format("\nmodel.c:%s: %s", string.match(said, "model%.c:(%d+)"), string.match(line, "%S.*") or "")
    end
  end
  return ""
end

---Why a program stopped early.
---@param network Network
---@param outcome Outcome
---@param status integer
---@param most_seconds integer?
---@return table
function findings.of_stop(network, outcome, status, most_seconds)
  local said, step = table.concat(outcome.said, "\n"), outcome.running
  local access, address = string.match(said, "\n(%u+) of size %d+ at (0x%x+)")
  local fault = string.match(said, "AddressSanitizer: ([%w-]+)")
  local undefined = string.match(said, "runtime error: ([^\n]*)")
  local kind, message = "crash", string.format("the program ended with status %d", status)
  if outcome.stray then
    kind, message = "stray write", "it changed " .. whereabouts(step, outcome.stray)
  elseif access then
    address = string.match(said, "\n(0x%x+) is located") or address -- the first bad byte of a longer access
    local offset = tonumber(address) - (outcome.address or 0)
    kind = "stray " .. string.lower(access)
    message = (access == "READ" and "it read " or "it wrote ") .. (offset >= 0 and offset < network.memory_size
      and whereabouts(step, offset) or "outside a constant or a local array (" .. fault .. ")")
  elseif undefined then
    kind, message = "undefined behaviour", undefined
  elseif outcome.problem or fault then
    message = outcome.problem or "the sanitizer found " .. fault
  elseif status == KILLED and most_seconds then
    kind, message = "hang", string.format("the program was stopped after %d s of processor time", most_seconds)
  elseif said ~= "" then
    message = message .. "\n" .. findings.excerpt(said, network.folder)
  end
  return {
    kind = kind, message = common.readable(message .. statement(network, said)), op = step.op,
    input = samples.KINDS[outcome.case],
  }
end

---A tensor that is not what it should be.
---@param tensor Tensor
---@param case integer
---@param got string
---@param expected string
---@return table
function findings.of_difference(tensor, case, got, expected)
  local found = samples.difference(tensor, got, expected)
  found.kind, found.tensor, found.op, found.input = "wrong data", tensor.name, tensor.writer, samples.KINDS[case]
  found.message = string.format('"%s"[%s] is %s, not %s; %d of %s differ', tensor.name,
    table.concat(found.element, ", "), found.got, found.expected, found.wrong, plural(found.elements, "element"))
  return found
end

local function cited(event)
  return { decision = event.decision, rule = event.rule, file = event.file, line = event.line }
end

-- The names of the ops, in either graph, that lie between a tensor and those that were seen to be right.
local function suspects(networks, name, right)
  local names = {}
  for _, network in ipairs(networks) do
    local waiting, seen = { name }, {}
    while #waiting > 0 do
      local op = (network.tensors[table.remove(waiting)] or {}).writer
      for _, input in ipairs(op and not seen[op] and op.inputs or {}) do
        waiting[#waiting + 1] = not right[input] and input or nil
      end
      if op then
        seen[op], names[op.name] = true, true
      end
    end
  end
  return names
end

---Puts names in place of a finding's op, and adds the rule of that op's code and the rewrites that led to its data.
---@param found table
---@param network Network
---@param reference Network
---@param right table<string, true> the tensors that were right in that case
function findings.blame(found, network, reference, right)
  local op = not network.plan.calls and found.op or nil -- Only the outputs of a run in stripes are seen.
  found.op, found.type, found.rules = op and op.name, op and op.type, {}
  local rule = op and op.planned.lowering and network:rule_of(op)
  found.rules[1] = rule and cited(rule) or nil
  local names = op and found.tensor and suspects({ network, reference }, found.tensor, right) or {}
  local listed = {}
  for _, event in ipairs(next(names) and network:trace() or {}) do
    if event.decision == "rewrites" and event.line > 0 and names[event.op] and not listed[event.rule] then
      listed[event.rule] = true
      table.insert(found.rules, cited(event))
    end
  end
end

return findings
