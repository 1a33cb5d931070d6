-- What the engine tells the rules. A scope is the facts of one occasion, which several decisions may share.
--
-- C supplies the facts by name. A scope with `tabulated` is asked about once for each combination of its facts, and C
-- knows a choice by its position. Formulas of a scope that is `part_of` another call the part `x`; one that is `inside`
-- another sees that one's facts after its own.

local function fact(name, type, about, choices)
  return { name = name, type = type, about = about, choices = choices }
end

local function flag(name, about)
  return fact(name, "boolean", about)
end

local function number(name, about)
  return fact(name, "integer", about)
end

-- Text that a graph may choose freely.
local function graph_text(name, about, type)
  return { name = name, type = type or "word", about = about, from_graph = true }
end

local function among(set, declaration)
  declaration.among = set
  return declaration
end

local function takes(arguments, declaration)
  declaration.takes = arguments
  return declaration
end

local function follows(decision, declaration)
  declaration.follows = decision
  return declaration
end

local function planned(declaration)
  declaration.after_planning = true
  return declaration
end

local function of_word(name, type, about)
  return { name = name, type = type, about = about, of_word = true }
end

local WORD, INTEGER, BOOLEAN = { type = "word" }, { type = "integer" }, { type = "boolean" }
local SAMPLE = { type = "sample" }

-- Adds what operands and placements have in common.
local function with_tensor_facts(scope)
  for position, declaration in ipairs {
    graph_text("name", "Its name."),
    number("bytes", "Its size, dense and unpadded."),
    number("size", "The same, as `plan.json` calls it."),
    among("dtypes", fact("dtype", "word", "Its element type; `''` for an absent operand and a workspace.")),
    fact("shape", "list of integer", "Its extents."),
    number("rank", "Its axes."),
    number("elements", "The product of its extents."),
    number("element_bytes", "The width of an element; 0 if that is not whole bytes."),
    flag("bounded", "Its shape is only an upper bound."),
    flag("constant", "It is a constant."),
    flag("graph_input", "It is an input of the graph."),
    flag("graph_output", "It is an output of the graph."),
    fact("scales", "list of real",
      "What a step of its elements stands for: none, one, or one for each index on an axis."),
    fact("zero_points", "list of integer", "For each scale, the element that stands for 0."),
    number("quantized_axis", "That axis."),
    flag("has_data", "It is a constant whose elements the graph gives."),
    fact("data", "array", "Those elements. Without them, reading this refuses the graph."),
    fact("writers", "list of op", "The op that writes it, if any. Its inputs have their layouts already."),
    fact("readers", "list of op", "The ops that read it. Their formulas are worked out afresh for each tensor."),
    number("reader_count", "How many they are."),
    planned(among("spaces", fact("space", "word", "After planning: its space, or `''` if it has no address."))),
    planned(number("space_index", "After planning: that space's position, or -1.")),
    planned(number("offset", "After planning: its first byte there.")),
    planned(fact("stripe", "stripe", "After planning: its rows, if it is fed or an op in stripes cuts it.")),
  } do
    table.insert(scope, position, declaration)
  end
  return scope
end

local word = among("arguments", fact("word", "word", "The argument's word, a key of `arguments`."))
local kind = among("kinds", of_word("kind", "word", "That word's kind."))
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
    prints_for_routines = true,
    among("dtypes", fact("dtype", "word", "The elements' type.")),
    fact("dtype_ctype", "word", "Its `ctype`."),
    fact("element_bytes", "integer", "Its width."),
    fact("rank", "integer", "Axes of each tensor."),
    fact("axis", "integer", "The axis that is joined. Everything from it inward is one row."),
    fact("rows", "size", "Product of the extents before that axis."),
    number("least_rows", "The least that those can be. In such facts a symbolic size is 1, and the cap is 2^40."),
    number("least_columns", "The least that the output's width can be."),
    number("least_tensor_bytes", "The least that the inputs and the output can take."),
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
    number("least_width", "The least that `width` can be."),
    number("least_bytes", "The least that it can take, in whole blocks."),
    fact("line_length", "size", "Its last extent."),
    fact("line_pitch", "size", "The innermost stride before the last axis that is not 0; 0 if there is none."),
    flag("dense", "Its lines follow each other directly."),
    flag("block_padded", "Its lines are padded to whole blocks. A tensor can have both layouts."),
  },
  {
    name = "kernel",
    about = "A concat routine for one shape of tile, as the template `kernel_function` sees it.",
    prints_for_routines = true,
    fact("name", "word", "The function's name."),
    fact("first_op", "word", "The first op that uses it, quoted so as to be safe in a comment."),
    fact("variant", "word", "Its variant."),
    fact("dtype_ctype", "word", "The C type of its tensors."),
    fact("rows", "integer", "Rows in its tile."),
    fact("local_bytes", "integer", "Bytes of local memory that it needs. The Ascend rules also call this `ub_bytes`."),
    fact("inputs", "list of word", "The distinct names of its inputs."),
    fact("body", "word", "Its code, indented."),
  },
  {
    name = "graph",
    about = "A graph that is to be compiled.",
    number("op_count", "Its ops."),
    number("tensor_count", "Its tensors."),
    flag("reordering", "The caller lets its ops be reordered."),
    flag("striping", "The caller asks for the smallest arena, a capacity or fed inputs, so ops may run in stripes."),
  },
  with_tensor_facts {
    name = "placement",
    about = "A tensor, a constant or a workspace.",
    from_graph = true,
    number("index", "Its position among the graph's tensors, or among its op's workspaces."),
    flag("graph_io", "It is an input or an output of the graph."),
    flag("workspace", "It is a workspace."),
    graph_text("producer", "The type of the op whose output it is, or `''`. A workspace has its op in `writers`."),
    graph_text("consumers", "The types of the ops that read it.", "list of word"),
    fact("passed_units", "list of word",
      "The units of the ops between its writer, or the start, and its last reader, or the end if it is an output."),
  },
  {
    name = "op",
    about = "An op of a graph.",
    from_graph = true,
    number("index", "Its position in the graph."),
    graph_text("name", "Its name."),
    graph_text("type", "Its type."),
    graph_text("domain", "Its domain; `''` for the standard one."),
    fact("inputs", "list of operand", "Its inputs. An absent one has 0 bytes."),
    fact("outputs", "list of operand", "Its outputs."),
    number("workspaces", "How many workspaces the graph gives it."),
    number("bodies", "How many graphs run inside it."),
    flag("continuous", "It wants continuous inputs or outputs."),
    flag("fixed_addr", "It wants stable addresses."),
    flag("rewritten", "A rewrite made it."),
    flag("striping", "As for the graph: the caller wants a small arena, so a kernel should ask for little scratch."),
    takes({ WORD, SAMPLE, least = 1 },
      flag("has", "`has('name')`: it has that attribute. `has('name', sample)`: and with the sample's type.")),
    takes({ WORD, SAMPLE, gives_sample = true }, fact("attr", "sample",
      "`attr('name', default)`: that attribute. It must have the default's type: a word, a number or numbers.")),
    takes({ WORD }, graph_text("attr_text",
      "`attr_text('name')`: a word as it is, any other attribute as JSON, and `''` if there is none.")),
    graph_text("attribute_names", "The names of its attributes.", "list of word"),
    follows("op_family", among("families", fact("family", "word", "The family that takes it, or `''`."))),
    follows("op_family", fact("moves", "list of move", "That family's moves, simplified.")),
    takes({}, flag("@search", "Runs a search: see compiler/searches.lua.")),
    takes({ WORD, INTEGER, { type = "list of integer" } },
      fact("tiled", "tiling", "`tiled(purpose, number, box)`: the box, cut into tiles.")),
    takes({ INTEGER, INTEGER, BOOLEAN, BOOLEAN, BOOLEAN, BOOLEAN }, fact("concat_request", "concat",
      "`concat_request(rows, of_rows, padded, flat, contiguous_inputs, small_tail)`: so many rows of its operands.")),
    planned(fact("placed_workspaces", "list of placement", "After planning: all its workspaces.")),
    planned(fact("argument_kinds", "list of word", "After planning: the kind of each of a kernel's arguments.")),
    planned(fact("argument_indices", "list of integer", "Which one of its kind each is.")),
    planned(fact("argument_sizes", "list of integer", "The bytes of each. They follow each other.")),
    planned(number("function", "After its code is written: the number of that code, which equal ops share; or -1.")),
    flag("planned", "Planning is done, so spaces and offsets can be read."),
    flag("striped", "It runs in stripes. Until planning is done, this does not hold."),
    planned(fact("waits", "list of integer", "After planning: the `index` of each kernel that it must wait for.")),
    planned(flag("waited_for", "After planning: some kernel waits for it.")),
    planned(takes({ WORD, { type = "text or array" } }, fact("define", "definition",
      "After planning, `define(kind, value)`: adds a text or an array to the files' `definitions`, once."))),
  },
  with_tensor_facts {
    name = "operand",
    about = "An input or output of an op. An input is described with all that shares its bytes.",
    part_of = "op",
    number("index", "Its position among the inputs, or among the outputs."),
    number("first", "The position of the first input that is the same tensor."),
    fact("strides", "list of integer", "Elements from step to step on each axis; all 0 if it is empty."),
    number("element_bits", "The width of an element."),
    fact("ctype", "word", "Its dtype's `ctype`, or `''`."),
    fact("layout", "word", "Its layout."),
    fact("tensor", "placement", "The tensor itself."),
    flag("ragged", "It ends inside its last byte."),
    flag("nested", "It already lies inside another tensor."),
    flag("grouped", "It is a member of a continuous group."),
    flag("atomic", "It is an atomic output."),
    flag("repeated", "An earlier input of this op has the same bytes."),
    flag("read_later", "A later op, or the caller, reads it."),
  },
  {
    name = "rewrite",
    about = "An op at which the `rewrites` are tried. Layouts, families and addresses are not known yet.",
    inside = "op",
    from_graph = true,
    fact("root", "op", "The op itself."),
    fact("absent", "operand", "What stands for an optional operand that is left out."),
    fact("@tensor", "operand", "Makes an entry of `tensors`."),
  },
  {
    name = "move",
    about = "A move of an op. Its axes are fused and in the output's order, and none is 1 unless it is the only one.",
    inside = "op",
    from_graph = true,
    number("number", "Its position among the op's moves."),
    number("input", "The position of the input that it reads; 0 if it stores zeros."),
    number("output", "The position of the output that it writes."),
    flag("zeros", "It stores zero bytes."),
    number("rank", "Its axes."),
    fact("extents", "list of integer", "Its box."),
    fact("source_strides", "list of integer", "Elements from step to step in the input."),
    fact("strides", "list of integer", "The same in the output, all positive."),
    number("source_offset", "The element of the input at the box's origin."),
    number("offset", "The same in the output."),
    number("elements", "The product of its extents."),
    number("run", "The elements that follow each other on both sides, along its innermost axis; at least 1."),
    flag("stretch", "It copies one stretch of the input to one of the output."),
  },
  {
    name = "tiling",
    about = "A box that `tiled` cuts to fit a local memory.",
    inside = "op",
    from_graph = true,
    fact("purpose", "word", "As given to `tiled`, to tell one use from another."),
    number("number", "Likewise, such as the number of a move."),
    fact("box", "list of integer", "Its extents."),
    fact("tiles", "list of tile", "The whole tile, then the shorter last one if there is one; none if no tile fits."),
    number("cut", "The axis that is cut. A tile has the axes inside it whole, and 1 on those outside."),
  },
  {
    name = "tile",
    about = "A shape of tile, and how it lies in the local memory.",
    inside = "tiling",
    from_graph = true,
    fact("extents", "list of integer", "Its extents."),
    number("columns", "The last of them."),
    number("tile_rows", "The product of the others."),
    number("first", "Where the first such tile starts on the axis that is cut."),
    number("count", "How many such tiles follow each other there."),
    fact("offsets", "list of integer", "The first byte of each buffer, in its set."),
    fact("sizes", "list of integer", "The bytes of each."),
    number("buffer_bytes", "The bytes of one set of buffers."),
    number("scratch_offset", "The first byte after all the sets."),
  },
  {
    name = "stripe",
    about = "A tensor as rows along one axis. A row has a piece in each plane: in each index of the axes before that.",
    number("rows", "How many it has; 0 if it is neither cut nor fed."),
    number("axis", "That axis; -1 if it is fed as one row."),
    number("planes", "The pieces of a row."),
    number("bytes", "The bytes of a piece."),
    number("plane_pitch", "The bytes from one piece of a row to the next."),
    fact("offsets", "list of integer", "Where each row starts in the tensor's space."),
    number("first", "The rows of the `tensors` before it: where its own start in a list of all their offsets."),
    flag("apart", "Each row has a place of its own, and the tensor's `offset` means nothing."),
    flag("fed", "It is an input that the caller provides when a call asks."),
  },
  {
    name = "call",
    about = "An op writes some rows, or with sums takes one; or the caller provides some rows of an input.",
    number("op", "The op's `index`, or -1."),
    number("input", "The input's position among the graph's, or -1."),
    number("first_row", "The first of those rows."),
    number("rows", "How many they are; 0 for the op or the input as a whole."),
  },
  {
    name = "definition",
    about = "A text or an array that some op has defined. Equal ones of one kind are one.",
    from_graph = true,
    fact("kind", "word", "As given to `define`."),
    number("number", "Its position among those of its kind."),
    fact("text", "word", "The text; `''` for an array."),
    fact("data", "array", "The array, along one axis; or the bytes of the text."),
    among("dtypes", fact("dtype", "word", "The type of its elements.")),
    number("bytes", "Its size."),
    number("offset", "The bytes of those of its kind that come before it."),
    graph_text("first_op", "The name of the op that first defined it."),
  },
  {
    name = "file",
    about = "A whole plan, as the templates of `files` see it.",
    from_graph = true,
    fact("spaces", "list of space", "The spaces, `arena` first."),
    fact("tensors", "list of placement", "The tensors that have addresses."),
    fact("inputs", "list of placement", "The graph's inputs."),
    fact("outputs", "list of placement", "Its outputs."),
    fact("ops", "list of op", "Its ops, in the order in which they run."),
    fact("functions", "list of op", "For each distinct `code`, the first op that has it."),
    fact("calls", "list of call", "If any op runs in stripes or any input is fed: all that happens, in order."),
    flag("fed", "Inputs are fed."),
    fact("definitions", "list of definition", "What the ops have defined, in the order in which they did."),
    fact("kernels", "list of kernel", "The concat routines."),
  },
  {
    name = "space",
    about = "A space of a plan.",
    fact("name", "word", "Its name."),
    number("index", "Its position."),
    number("size", "The bytes used."),
    number("capacity", "The bytes that it has; -1 if there is no bound."),
    number("alignment", "What its base address must be a multiple of."),
    number("cost", "The cost of a byte of traffic."),
    number("traffic", "The bytes that kernels move to and from it."),
  },
  {
    name = "storage",
    about = "Tensors that share one stretch of a space.",
    tabulated = true,
    flag("graph_io", "One is an input or an output of the graph."),
    flag("atomic", "One is an atomic output."),
    flag("grouped", "They form a continuous group."),
    flag("fixed_addr", "One is an operand of an op that wants stable addresses."),
    flag("donated", "One is a donated input."),
    flag("may_reuse_input", "One is an output of a graph that donates some input."),
    possible = function(f)
      return f.graph_io or not f.donated and not f.may_reuse_input
    end,
  },
  {
    name = "plan",
    about = "A planning problem.",
    fact("buffers", "integer", "How many buffers it has."),
    flag("fitting", "Any plan within a capacity will do."),
    flag("timed", "The caller gave a time limit."),
    flag("compiling", "It is a step of `compile`."),
    flag("striped", "That plan has calls, so its buffers may be rows."),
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
