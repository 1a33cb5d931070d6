-- The instructions that a network's ops took, beside those of the plain kernels.
local common = require "cli.common"

local profile = {}

local function by_op(outcome)
  local counts, total, stack = {}, 0, 0
  for _, ended in ipairs(outcome.ended) do
    counts[ended.step.op and ended.step.op.name or false] = ended.instructions
    total, stack = total + ended.instructions, math.max(stack, ended.stack)
  end
  return counts, total, stack
end

---What --json prints as `profile`. An op that a rewrite made is set beside the ops that it came from.
---@param network Network
---@param outcome Outcome
---@param plain_outcome Outcome
---@return table
function profile.summarise(network, outcome, plain_outcome)
  local counts, total, stack = by_op(outcome)
  local plain_counts, plain_total = by_op(plain_outcome)
  local summary = {
    instructions = total, plain_instructions = plain_total, macs = 0, stack = stack,
    arena = network.plan.spaces[1].size, ops = {},
  }
  for _, op in ipairs(network.steps) do
    local plain, rule = 0, counts[op.name] and network:rule_of(op)
    for _, name in ipairs(op.from or { op.name }) do
      plain, plain_counts[name] = plain + (plain_counts[name] or 0), nil
    end
    summary.macs = summary.macs + (op.planned.macs or 0)
    summary.ops[#summary.ops + 1] = counts[op.name] and {
      name = op.name, type = op.type, rule = rule and rule.rule, macs = op.planned.macs or 0,
      shape = (network.tensors[op.outputs[1]] or {}).shape, instructions = counts[op.name], plain_instructions = plain,
    }
  end
  return summary
end

local function grouped(number)
  return (string.gsub(string.reverse((string.gsub(string.reverse(tostring(number)), "%d%d%d", "%0,"))), "^,", ""))
end

local function ratio(above, below, format)
  return above > 0 and below > 0 and string.format(format, above / below) or "-"
end

local function row(name, rule, shape, counts, total)
  return {
    name, rule, shape, grouped(counts.macs), grouped(counts.instructions),
    ratio(100 * counts.instructions, total, "%.1f%%"), ratio(counts.instructions, counts.macs, "%.2f"),
    grouped(counts.plain_instructions), ratio(counts.plain_instructions, counts.instructions, "%.1f"),
  }
end

---Prints a line for each op, one for each type of op, and one for the whole.
---@param summary table
function profile.print(summary)
  local rows, types = { { "op", "rule", "output", "MACs", "instructions", "share", "per MAC", "plain", "gain" } }, {}
  for _, op in ipairs(summary.ops) do
    table.insert(rows, row(op.name, op.rule or "-", table.concat(op.shape or {}, "x"), op, summary.instructions))
    types[op.type] = types[op.type] or { macs = 0, instructions = 0, plain_instructions = 0 }
    for key, sum in pairs(types[op.type]) do
      types[op.type][key] = sum + op[key]
    end
  end
  for _, name in ipairs(common.keys(types)) do
    table.insert(rows, row("all " .. name, "", "", types[name], summary.instructions))
  end
  table.insert(rows, row("all", "", "", summary, summary.instructions))
  common.print_columns("", rows, 4)
  common.say("The arena has %s bytes, and the stack took %s.", grouped(summary.arena), grouped(summary.stack))
end

return profile
