-- An op as its operands and its moves, which is what all its code and addresses are judged against.
local fields = require "verify.fields"

local ops = {}

local require_that, list_at, number_at = fields.require_that, fields.list_at, fields.number_at

---@class Op
---@field rows number of a concat; otherwise 0
---@field input_count integer
---@field operands { name: any, size: number, bits: integer }[] the inputs, and then the outputs, which alone have bits
---@field moves table[] as in plan.json

local function lies_within(move, offset, strides, bytes, bits)
  local lowest, highest = offset + 0.0, offset + 0.0
  for axis = 1, #move.extents do
    local reach = (number_at(move.extents, axis, 1) - 1.0) * number_at(strides, axis)
    lowest, highest = lowest + math.min(reach, 0), highest + math.max(reach, 0)
  end
  return #strides == #move.extents and lowest >= 0 and (highest + 1) * bits <= 8.0 * bytes
end

---Gives the move, once it is known to stay within the op's operands.
---@param op Op
---@param move any
---@param what string
---@return table
function ops.checked_move(op, move, what)
  local output = require_that(op.operands[op.input_count + number_at(move, "output", 0) + 1], "%s has no output", what)
  require_that(#list_at(move, "extents") == #list_at(move, "source_strides"), "%s lacks strides", what)
  require_that(not move.input or number_at(move, "input", 0) < op.input_count, "%s has no input", what)
  local source = move.input and op.operands[move.input + 1] or { size = math.huge }
  require_that(lies_within(move, number_at(move, "source_offset", 0), move.source_strides, source.size, output.bits),
    "%s reads past its end", what)
  require_that(lies_within(move, number_at(move, "offset", 0), list_at(move, "strides"), output.size, output.bits),
    "%s writes past the end of the output", what)
  return move
end

---An op of a plan.
---@param planned table
---@return Op
function ops.read(planned)
  local inputs, outputs = list_at(planned, "inputs", {}), list_at(planned, "outputs")
  local op = { rows = 0, input_count = #inputs, operands = {}, moves = {} }
  for i = 1, #inputs + #outputs do
    op.operands[i] = {
      name = inputs[i] or outputs[i - #inputs] or "", size = number_at(planned.operand_sizes, i, 0),
      bits = i > #inputs and math.max(1, number_at(planned.element_bits, i - #inputs, 0)) or 0,
    }
  end
  for i, move in ipairs(list_at(planned, "moves", {})) do
    op.moves[i] = ops.checked_move(op, move, "move " .. i - 1)
  end
  return op
end

---The op that lays rows side by side, for a request and for a plan that has no moves.
---@param rows number
---@param inputs { name: any, width: number }[]
---@param bits integer
---@return Op
function ops.joining(rows, inputs, bits)
  local op, width, column = { rows = rows, input_count = #inputs, operands = {}, moves = {} }, 0.0, 0.0
  for i, input in ipairs(inputs) do
    op.operands[i] = { name = input.name, size = (1.0 * rows * input.width * bits + 7) // 8, bits = 0 }
    width = width + input.width
  end
  op.operands[#inputs + 1] = { name = op, size = (rows * width * bits + 7) // 8, bits = bits }
  for i, input in ipairs(inputs) do
    op.moves[i] = {
      input = i - 1, output = 0, extents = { rows, input.width }, source_offset = 0,
      source_strides = { input.width, 1 }, offset = column, strides = { width, 1 },
    }
    column = column + input.width
  end
  return op
end

---Why the op's addresses do not suit it, if so. An op that is no kernel must find each element where its moves would
---put it; if it has none, it is a view of its first input. Generated code must not overwrite what it reads.
---@param op Op
---@param planned table
---@param address_of fun(name: any): string, integer what a tensor lies in, and its first byte there
---@return string?
function ops.misplacement(op, planned, address_of)
  local is_kernel = planned.action == "kernel"
  local whole = { input = 0, output = 0, source_offset = 0, offset = 0, strides = {} }
  for _, move in ipairs((planned.family or is_kernel) and op.moves or { whole }) do
    local input, output = move.input and op.operands[move.input + 1], op.operands[op.input_count + move.output + 1]
    require_that(output and (is_kernel or move.input and move.input < op.input_count), "it has no input or no output")
    if input and output.size > 0 then
      local source_home, from = address_of(input.name)
      local home, to = address_of(output.name)
      local stays = home == source_home and 8 * (to - from) == (move.source_offset - move.offset) * output.bits
        and table.concat(move.strides, " ") == table.concat(move.source_strides or {}, " ")
        and (move ~= whole or input.size == output.size)
      local apart = home ~= source_home or to >= from + input.size or from >= to + output.size
      if not stays and not (is_kernel and apart) then
        return string.format("output %d is at byte %d of %s, and input %d at byte %d of %s, so %s",
          move.output, to, home, move.input, from, source_home,
          is_kernel and "its code overwrites what it reads" or "the output does not hold what the op would move there")
      end
    end
  end
end

return ops
