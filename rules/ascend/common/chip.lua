-- What every Ascend chip has besides its figures: its local memories, its fixed addresses, and the names in its code.

-- They are spelt out because comparing text by `<` follows the locale.
local LETTERS, DIGITS = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"

local function has_character(text, character)
  for i = 1, #text do
    if string.sub(text, i, i) == character then
      return true
    end
  end
  return false
end

local function is_c_name(text)
  for i = 1, #text do
    if not has_character(i == 1 and LETTERS or LETTERS .. DIGITS, string.sub(text, i, i)) then
      return false
    end
  end
  return #text > 0
end

return {
  include = { "common/routines" },
  declare = {
    -- Bytes for one core; 0 where a chip has no such memory.
    memory = {
      ub = { about = "Unified buffer, the vector unit's working memory." },
      l1 = { about = "Staging buffer for matrix operands." },
      l0a = { about = "The matrix unit's left operand." },
      l0b = { about = "The matrix unit's right operand." },
      l0c = { about = "The matrix unit's accumulator." },
      l0a_mx = { about = "Scale factors of a microscaled left operand." },
      l0b_mx = { about = "Scale factors of a microscaled right operand." },
      bt = { about = "Bias table." },
      fix = { about = "Parameters of the fixpipe, which post-processes the accumulator." },
      fix_quant_pre = { about = "The fixpipe's quantisation parameters." },
    },
    params = {
      ub_reserve = { about = "Bytes of `ub` that the compiler and its library keep for themselves." },
      tensor_type = { type = "word", about = "The class template that `verify` hands a routine its tensors in." },
      entry_prefix = { type = "word", about = "What the entries' names, and the namespace of kernels.h, start with." },
    },
    decisions = {
      entry_prefix_check = { scope = "graph", about = "Refuses an `entry_prefix` that C++ cannot take." },
    },
  },
  params = { routine_memory = "ub", ub_reserve = 0, tensor_type = "LocalTensor", entry_prefix = "move_" },
  invariants = {
    ["a tensor inside another starts on a block"] = "multiple(concat_alignment, block_bytes)",
    ["any other tensor does too"] = "multiple(block_alignment, block_bytes)",
  },
  decisions = {
    entry_prefix_check = {
      rule "c_name" { when = function(f) return is_c_name(f.entry_prefix) end },
      rule "other" { refuse = "the entry_prefix $(quoted(entry_prefix)) is not a C name" },
    },
    op_workspace_region = {
      rule "fixed" { first = true, when = "fixed_addr", region = "fixed" },
    },
  },
}
