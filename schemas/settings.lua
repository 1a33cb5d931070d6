-- What a rule file may set outside its decisions. Shipped rule files declare further parameters, and the memories.
-- Rule files are checked against these declarations, and docs/reference.md is generated from them.

local function integer(name, min, about)
  return { name = name, type = "integer", min = min, about = about }
end

local function choice(name, choices, about)
  return { name = name, type = "word", choices = choices, about = about }
end

local function required(declaration)
  declaration.required = true
  return declaration
end

local function default(value, declaration)
  declaration.default = value
  return declaration
end

local function field(name, type, about)
  return { name = name, type = type, about = about }
end

-- A field that is a constant or a formula.
local function computed(name, gives, value, about)
  return { name = name, type = "any", gives = gives, default = value, about = about }
end

local TYPES = { "integer", "real", "boolean", "word", "list of integer", "list of real", "list of word" }

return {
  -- The engine itself reads those that are required or have a default. The others are for rules and tools.
  params = {
    integer("split_size_static", 0, "Segment size sought for a wholly static graph."),
    integer("split_size_dynamic", 0, "The same for a static subgraph of a graph with dynamic shapes."),
    default(0, integer("pool_dedup_limit", 0, "A pool buffer of this many bytes or more is `large`.")),
    required(integer("block_alignment", 1, "Every arena block starts on, and is a multiple of, this.")),
    default(1, integer("tensor_alignment", 1, "A padded tensor size is a multiple of this.")),
    default(0, integer("tensor_padding", 0, "Spare bytes after a tensor.")),
    integer("concat_alignment", 1, "A tensor that lies in another starts on a multiple of this many bytes."),
    { name = "view_ops", type = "list of word", about = "Op types whose output is their first input." },
    { name = "elementwise_ops", type = "list of word", about = "Op types that may overwrite an input." },
    default(false, field("donate_inputs", "boolean", "Whether all inputs are donated, as by `--donate-all`.")),
    default(true, field("rewriting", "boolean", "Whether the `rewrites` are made.")),
    integer("default_tiling_size", 0, "Bytes of tiling data for an op that gives none."),

    integer("max_workspaces", 0, "Slots that `{ws*}` reserves."),
    default(1, integer("max_rank", 1, "Dimensions reserved for a tensor of unknown rank.")),
    default(0, integer("max_sub_op_index", 0, "Largest index of an argument that belongs to a sub-operator.")),
    integer("hidden_input_size", 0, "The size that memcheck records for a hidden input."),
    default(0, integer("max_tiling_size", 0, "Room for the memcheck trailer, where a request gives none.")),
    default(1, integer("tiling_alignment", 1, "Boundary on which the trailer's sizes start.")),
    default(1, integer("tiling_capacity_alignment", 1, "The trailer's room is rounded up to this.")),
    default("by_port", choice("memcheck_lookup", { "sequential", "by_port" }, "Which `lookup` memcheck uses.")),

    default(1, integer("block_bytes", 1, "Unit of aligned copies and of line padding in the unified buffer.")),
    default(math.maxinteger, integer("max_printed_constant", 1, "Largest number in the code of a concat.")),
    default("", { name = "symbol_prefix", type = "word", about = "What generated code writes before a symbol." }),
    integer("routine_memory", 0, "Bytes of the local memory in which concat routines work, for `plan.json`."),
    default("", field("routine_file", "word", "The file that holds them, for the `kernels_source` of a request.")),
    integer("max_rows", 1, "Most rows that a concat routine takes."),
    integer("vector_bytes", 1, "Width of a vector register."),
    integer("gather_max_bytes", 0, "Widest input row of the `gather` variant."),
    integer("scatter_tmp_bytes", 0, "Scratch size of the register-based variants."),
    integer("short_row_bytes", 0, "Largest row pitch at which `scatter` handles several rows at once."),
    integer("narrow_index_elements", 1, "Elements that the index registers reach, for 1- and 2-byte types."),
    integer("max_row_pitch", 1, "Largest row pitch of the `generic` variant, in elements."),
    integer("transpose_rows", 1, "Blocks in one transpose instruction."),
    integer("max_repeats", 1, "Most repeats of one vector instruction."),
    integer("small_tail_max_input_cols", 0, "Widest input that prefers a small tail, in common divisors."),
    integer("small_tail_max_output_cols", 0, "The same for the output."),
    integer("tmp_unit_bytes", 1, "Smallest scratch size of the transposing variants, and its step."),
    integer("generic_tmp_max_bytes", 0, "Largest scratch size without `small_tail`."),
    integer("small_tail_tmp_max_bytes", 0, "Largest scratch size with `small_tail`."),

    default(0, integer("device_memory", 0, "Bytes of device memory, which an arena must fit; 0 if not known.")),
    integer("l2", 0, "Bytes of level-2 cache."),
    integer("ai_cores", 0, "AI cores."),
    integer("cube_cores", 0, "Cube cores, where they are counted apart."),
    integer("vector_cores", 0, "Vector cores, where they are counted apart."),
    integer("ai_cpus", 0, "General-purpose cores on the device."),
    integer("vector_lanes", 1, "float16 elements in one vector operation."),
    { name = "cube_tile", type = "list of integer", min = 1, about = "The matrix unit's tile: m, n, k." },
  },

  -- What `files` cannot name.
  own_files = { "plan.json", "pool.bin", "report.html", "graph.json" },

  -- The scopes whose results can be written to plan.json.
  plan_scopes = { "op", "placement", "file" },

  -- The fields of an entry of `dtypes`.
  dtypes = {
    required(integer("bits", 1, "Width of an element.")),
    choice("kind", { "signed", "unsigned", "float", "opaque" },
      "How an element is read: as an integer, or a float of IEEE 754. One that is opaque, the default, only moves."),
    {
      name = "ctype", type = "word",
      about = "Its C name. Concat kernels need one, and a width that divides a block.",
    },
  },

  -- The fields of an entry of `arguments`, whose key is the word in a format.
  arguments = {
    required({ name = "kind", type = "word", about = "What results and rules call it." }),
    choice("takes", { "nothing", "index", "optional_index", "slot", "value" },
      "What follows the word; nothing by default. A slot is an index that may be folded, or `*`."),
    choice("counts", { "nothing", "ports", "instances" }, "What a slot's index refers to, in a bound format."),
    choice("side", { "input", "output" }, "Whose ports it counts, and memcheck's list for it; input by default."),
    choice("wildcard", { "keep", "expand", "refuse" }, "What a bound format does with `*`; keep by default."),
    integer("bits", 8, "Its width, which also bounds a value; 64 by default. Reported if given."),
    { name = "canonical", type = "word", about = "The word that the canonical format writes instead." },
    { name = "wide_index", type = "boolean", about = "Whether its index may exceed `max_sub_op_index`." },
    field("workspace", "boolean", "Whether its index counts an op's workspaces, which `compile` then checks."),
    { name = "fields", type = "fields", about = "Further keys for its entries in a result." },
  },

  -- The fields of an entry of `declare.params` or `declare.memory`.
  declare = {
    choice("type", TYPES, "Integer by default."),
    integer("min", math.mininteger, "Least value; for an integer, 0 by default."),
    integer("max", math.mininteger, "Greatest value."),
    { name = "choices", type = "list of word", about = "The only values that a word may have." },
    { name = "about", type = "word", about = "A line of description." },
  },

  -- The fields of an entry of `declare.decisions`.
  decision = {
    required(field("scope", "word", "The scope of its facts.")),
    field("results", "table", "Its results by name. A decision with none can only refuse."),
    field("about", "word", "A line of description."),
  },

  -- The fields of one of those results.
  result = {
    choice("type", { "text", "template", "array", "record", "list of record", table.unpack(TYPES) },
      "Integer by default. Every rule gives a record the same fields."),
    integer("min", math.mininteger, "Least value of an integer; 0 by default."),
    field("choices", "list of word", "The only values that a word may have."),
    field("default", "any", "What a rule gives that leaves it out."),
    field("optional", "boolean", "A rule may leave it out. It is then no fact, and serves only `in_plan`."),
    field("in_plan", "boolean", "It is written to `plan.json`, for a decision of the scope op, placement or file."),
    field("text", "word", "For a template, the fact that holds its text; `NAME_text` by default."),
    field("about", "word", "A line of description."),
  },

  -- The fields of an entry of `files` that is a table, and not the name of a template.
  binary_file = {
    required(field("bytes", "word", "A formula that gives an array, whose bytes are the file.")),
  },

  -- The fields of an entry of `spaces`.
  spaces = {
    field("capacity", "any", "Its bytes, as a number or a formula; unbounded by default."),
    field("addresses", "any", "The bytes that can be addressed, likewise: a bound that is no memory's size."),
    field("cost", "any", "The cost of a byte of traffic, likewise; 1 by default."),
  },

  -- The fields of an entry of `families`.
  families = {
    field("type", "word", "The one op type that it is for. By default `when` is asked of every op."),
    required(field("when", "any", "Whether it takes an op.")),
    field("facts", "table", "Formulas for its own use, over the op."),
    required(field("moves", "table", "A list of moves.")),
  },

  -- The fields of a rule of `rewrites`, besides those that place it.
  rewrites = {
    required(field("match", "word", "The pattern.")),
    field("when", "any", "What else must hold."),
    field("facts", "table", "Formulas for its own use."),
    field("tensors", "table", "New tensors, by the names that its formulas know them by."),
    field("ops", "table", "A list of the ops that take the root's place."),
    computed("outputs", "list of operand", nil, "For each output of the root, what its readers read instead."),
    field("refuse", "any", "In place of all those: why the graph is refused."),
  },

  -- The fields of an entry of its `tensors`. Those that give a value reach compile/rewrite/tensors.c in this order.
  new_tensors = {
    computed("like", "operand", nil, "Whose dtype, shape and quantisation it has, unless it says otherwise."),
    computed("dtype", "text", nil, "Its element type."),
    computed("shape", "list of integer", nil, "Its extents."),
    computed("scales", "list of real", nil, "Its scales; `[]` for none."),
    computed("zero_points", "list of integer", nil, "One for each scale; zeros by default."),
    computed("quantized_axis", "integer", nil, "The axis of several scales."),
    computed("data", "array", nil, "Makes it a constant with these elements, and by default their dtype and shape."),
    field("each", "word", "`k in LIST` makes the name a list, with a tensor for each item."),
  },

  -- The fields of an entry of its `ops`, likewise for compile/rewrite/new_op.c.
  new_ops = {
    computed("like", "op", nil, "Whose type, domain, name, inputs and attributes it has, unless it says otherwise."),
    computed("type", "text", nil, "Its type."),
    computed("domain", "text", nil, "Its domain."),
    computed("name", "text", nil, "Its name, which gains a number if it is taken."),
    computed("inputs", "list of operand", nil, "What it reads."),
    computed("outputs", "list of operand", nil, "What it writes; the root's outputs by default."),
    field("attrs", "table", "Attributes to set, each a number, a list of numbers or a formula. `false` removes one."),
    computed("when", "boolean", true, "Whether the op is made."),
    field("each", "word", "`k in LIST` makes one op for each item."),
  },

  -- The fields of an entry of `searches`.
  searches = {
    required(field("variables", "table", "A list of variables.")),
    field("facts", "table", "Formulas over those and the op."),
    field("footprints", "table", "By memory, the bytes that a point takes there, or a footprint."),
    field("constraints", "table", "By name, conditions that a point must meet."),
    required(field("cost", "any", "The integer to minimise.")),
  },

  variables = {
    required(field("name", "word", "The fact that holds its value.")),
    field("values", "any", "A list of the integers that it may be, in place of a range."),
    field("from", "any", "Its least value; `step` by default."),
    field("to", "any", "The most that it may be."),
    field("step", "any", "From one value to the next; 1 by default."),
  },

  footprints = {
    required(field("bytes", "any", "What a point takes.")),
    field("capacity", "any", "What there is; by default, the memory or the parameter of the footprint's name."),
  },

  -- The fields of a move. Those that give a value reach tiling/moves.c in this order.
  moves = {
    required(computed("extents", "list of integer", nil, "The box, in elements.")),
    computed("input", "integer", 0, "The position of the input that it reads."),
    computed("output", "integer", 0, "The position of the output that it writes."),
    computed("source_offset", "integer", 0, "The element of the input at the box's origin."),
    computed("offset", "integer", 0, "The same in the output."),
    computed("source_strides", "list of integer", nil,
      "Elements from step to step in the input; those of a dense box by default."),
    computed("strides", "list of integer", nil, "The same in the output."),
    computed("zeros", "boolean", false, "It stores zero bytes, and reads nothing."),
    computed("when", "boolean", true, "Whether the move is made."),
    field("each", "word", "`k in LIST` makes one move for each item."),
  },
}
