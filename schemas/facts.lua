-- What the engine tells the rules. A scope is the facts of one occasion, which several decisions may share.
--
-- A scope with `tabulated` is asked about once for each combination of its facts, at load time. C finds a combination
-- by reading the facts as the digits of a number, so their order, and that of their choices, is shared with C.

local function fact(name, type, about, choices)
  return { name = name, type = type, about = about, choices = choices }
end

local function flag(name, about)
  return fact(name, "boolean", about)
end

local function of_word(name, type, about)
  return { name = name, type = type, about = about, of_word = true }
end

local word = fact("word", "word", "The argument's word, a key of `arguments`.")
local kind = of_word("kind", "word", "That word's kind.")
local port = fact("port", "word", "The kind of the port that it names.", { "none", "required", "optional", "dynamic" })
local first_continuous = flag("first_continuous", "The block is the first of a continuous group.")
local last_continuous = flag("last_continuous", "The block is the last of a continuous group.")

return {
  {
    name = "arena",
    about = "An arena that is to be split. Before planning, both ends are the lower bound.",
    flag("dynamic_parent", "The graph is a static part of one with dynamic shapes."),
    fact("reuse_end", "integer", "End of the reuse region."),
    fact("io_end", "integer", "End of the arena."),
  },
  {
    name = "block",
    about = "Any block of an arena.",
    tabulated = true,
    fact("memory", "word", "The memory that it lies in.", { "hbm", "ddr", "p2p", "host" }),
    flag("child", "It lies inside another block."),
    flag("zero_copy", "It belongs to the I/O region."),
  },
  {
    name = "run",
    about = "A block that counts, and the run of blocks before it.",
    tabulated = true,
    flag("run_full", "The block starts at least the split size past the run's start."),
    flag("run_fixed", "Some block of the run wants a fixed address."),
    flag("after_group", "The block before closed a group."),
    flag("group_open", "A group is open before the block."),
    first_continuous,
    last_continuous,
    flag("fixed_addr", "The block wants a fixed address."),
  },
  {
    name = "buffer",
    about = "A buffer that is added to a pool.",
    tabulated = true,
    flag("large", "It has at least `pool_dedup_limit` bytes."),
    flag("empty", "It has no bytes."),
  },
  {
    name = "slot",
    about = "An argument whose word takes a slot, written with an index.",
    tabulated = true,
    word,
    port,
    flag("bound", "The format is bound to an operator."),
    flag("starred", "A `*` follows the index."),
    kind,
    possible = function(f, argument)
      return argument.takes == "slot" and (f.port ~= "none") == (f.bound and argument.counts == "ports")
    end,
  },
  {
    name = "argument",
    about = "An argument of a bound format.",
    tabulated = true,
    word,
    port,
    flag("folded", "It is folded."),
    flag("wildcard", "It is a wildcard left unexpanded."),
    kind,
    of_word("bits", "integer", "That word's width."),
    possible = function(f, argument)
      if f.wildcard then
        return argument.takes == "slot" and argument.wildcard == "keep" and f.port == "none" and not f.folded
      end
      return (f.port ~= "none") == (argument.counts == "ports") and (argument.takes == "slot" or not f.folded)
    end,
  },
  {
    name = "entry",
    about = "An argument that memcheck meets.",
    tabulated = true,
    word,
    fact("lookup", "word", "The lookup being tried. memcheck tries both.", { "sequential", "by_port" }),
    flag("in_sub_op", "It belongs to a sub-operator."),
    flag("empty_port", "It names a port that holds no tensor."),
    kind,
    possible = function(f, argument)
      return argument.counts == "ports" or not f.empty_port
    end,
  },
  {
    name = "concat",
    about = "A concatenation on the chip. Sizes count elements.",
    fact("dtype", "word", "The elements' type."),
    fact("dtype_ctype", "word", "Its `ctype`."),
    fact("element_bytes", "integer", "Its width."),
    fact("rank", "integer", "Axes of each tensor."),
    fact("axis", "integer", "The axis that is joined. Everything from it inward is one row."),
    fact("rows", "size", "Product of the extents before that axis."),
    fact("inputs", "list of tensor", "The inputs, in order."),
    fact("output", "tensor", "The output."),
    flag("contiguous_inputs", "The caller promises that the inputs lie in order, a constant distance apart."),
    flag("small_tail", "The caller asks for the narrow-row routines."),
    flag("trust_layout", "The caller asks to skip `concat_layout`."),
    fact("tmp_buffer", "integer", "Number of the scratch buffer."),
  },
  {
    name = "tensor",
    about = "An input or the output of a concat.",
    part_of = "concat",
    fact("name", "word", "Its C identifier."),
    fact("index", "integer", "Its position among the inputs, from 0."),
    flag("repeated", "An earlier input has its name."),
    fact("shape", "list of size", "Its extents."),
    fact("strides", "list of size", "Its strides."),
    fact("extent", "size", "Its extent on the joined axis."),
    fact("width", "size", "Product of its extents from that axis on."),
    fact("room", "size", "`extent` times the output's stride on that axis."),
    fact("row_pitch", "size", "The innermost stride before that axis that is not 0; 0 if there is none."),
    fact("line_length", "size", "Its last extent."),
    fact("line_pitch", "size", "The innermost stride before the last axis that is not 0; 0 if there is none."),
    flag("dense", "Its lines follow each other directly."),
    flag("block_padded", "Its lines are padded to whole blocks. A tensor can have both layouts."),
  },
  {
    name = "kernel",
    about = "A function of `kernels.h`, as the template `kernel_function` sees it.",
    fact("name", "word", "The function's name."),
    fact("first_op", "word", "The first op that uses it, quoted so as to be safe in a comment."),
    fact("variant", "word", "Its variant."),
    fact("dtype_ctype", "word", "The C type of its tensors."),
    fact("rows", "integer", "Rows in its tile."),
    fact("ub_bytes", "integer", "Bytes of `ub` that it needs."),
    fact("inputs", "list of word", "The distinct names of its inputs."),
    fact("body", "word", "Its code, indented."),
  },
  {
    name = "file",
    about = "The top of `kernels.h`. The template `kernel_file` sees only the parameters.",
  },
  {
    name = "op",
    about = "An op of a graph.",
    fact("type", "word", "Its type."),
    fact("inputs", "list of operand", "Its inputs. An absent one has 0 bytes."),
    fact("outputs", "list of operand", "Its outputs."),
    flag("concat", "It is a concatenation."),
    fact("rows", "integer", "For a concat, the product of the extents before its axis."),
    fact("workspaces", "integer", "How many workspaces it has."),
    flag("continuous", "It wants continuous inputs or outputs."),
    flag("fixed_addr", "It wants stable addresses."),
  },
  {
    name = "operand",
    about = "An input or output of an op. An input is described with all that shares its bytes.",
    part_of = "op",
    fact("bytes", "integer", "Its size, unpadded."),
    flag("ragged", "It ends inside its last byte."),
    fact("dtype", "word", "Its element type."),
    flag("constant", "It is a constant."),
    flag("graph_input", "It is an input of the graph."),
    flag("graph_output", "It is an output of the graph."),
    flag("nested", "It already lies inside the output of an in-place concat."),
    flag("grouped", "It is a member of a continuous group."),
    flag("atomic", "It is an atomic output."),
    flag("repeated", "An earlier input of this op has the same bytes."),
    flag("read_later", "A later op, or the caller, reads it."),
  },
  {
    name = "storage",
    about = "Tensors that share one stretch of the arena.",
    tabulated = true,
    flag("graph_io", "One is an input or an output of the graph."),
    flag("atomic", "One is an atomic output."),
    flag("grouped", "They form a continuous group."),
    flag("fixed_addr", "One is an operand of an op that wants stable addresses."),
  },
  {
    name = "plan",
    about = "A planning problem.",
    fact("buffers", "integer", "How many buffers it has."),
    flag("fitting", "Any plan within a capacity will do."),
    flag("timed", "The caller gave a time limit."),
    flag("compiling", "It is a step of `compile`."),
  },
  {
    name = "subproblem",
    about = "Buffers that share no time with the rest, and whose first plan is not good enough.",
    fact("buffers", "integer", "How many buffers it has."),
    fact("sections", "integer", "How many maximal sets of buffers are live together."),
    flag("gaps", "Some buffer has gaps, or some group has members with different lifetimes."),
    flag("constrained", "Fixed offsets, alignments or parts keep some buffer from resting on any other."),
  },
}
