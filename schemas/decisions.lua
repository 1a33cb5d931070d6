-- What the engine asks the rules: each decision, the scope of its facts, and the results that a rule gives.
--
-- A result becomes a fact of the same scope, under its own name or that given by `as`. In a tabulated decision C reads
-- the results, and their choices, by position.

local function bytes(name, about, default)
  return { name = name, type = "integer", min = 0, about = about, default = default }
end

local function flag(name, about, default)
  return { name = name, type = "boolean", about = about, default = default }
end

local function choice(name, choices, about)
  return { name = name, type = "word", choices = choices, about = about }
end

local function as(fact, declaration)
  declaration.as = fact
  return declaration
end

local function optional(declaration)
  declaration.optional = true
  return declaration
end

local function result(name, type, about, default)
  return { name = name, type = type, about = about, default = default }
end

local function positive(name, about, default)
  return { name = name, type = "integer", min = 1, about = about, default = default }
end

local function signed(name, about, default)
  return { name = name, type = "integer", min = math.mininteger, about = about, default = default }
end

local function decision(name, scope, about, results)
  return { name = name, scope = scope, about = about, results = results }
end

-- One that is taken before there are addresses.
local function early(...)
  local declaration = decision(...)
  declaration.before_planning = true
  return declaration
end

local function with(key, declaration)
  declaration[key] = true
  return declaration
end

return {
  decision("split_size", "arena", "The segment size to seek, unless the request gives one.", {
    as("split_size", bytes("size", "Bytes.")),
  }),
  decision("split_merge", "arena", "Whether the segments before the I/O region become one.", {
    flag("merge", "They do."),
  }),
  decision("split_counts", "block", "Whether a block takes part in splitting.", {
    flag("counts", "It does."),
  }),
  decision("split_cut", "run", "Whether a new segment starts at a block. With no rules, a plan has no segments.", {
    flag("cut", "It does."),
  }),
  decision("split_group", "run", "What a block does to the continuous group.", {
    choice("group", { "keep", "open", "close" }, "The group's state afterwards."),
  }),
  decision("pool_share", "buffer", "Whether a buffer may take the id of an equal one.", {
    flag("share", "It may."),
  }),

  decision("arg_fold", "slot", "Whether a slot is folded into one pointer to a list.", {
    flag("folded", "It is."),
  }),
  decision("arg_size", "argument", "The bytes to reserve for an argument: the sum of these.", {
    bytes("bytes", "Once."),
    bytes("per_tensor", "For each tensor of its port.", 0),
    bytes("per_dimension", "For each dimension of those tensors, a scalar having one.", 0),
  }),
  decision("arg_record", "entry", "What memcheck records for an argument.", {
    choice("record", { "nothing", "constant", "reservation", "tensors", "next", "next_or_zero" },
      "Nothing; `bytes`; its own size, after which the cursor skips its port; each tensor that it names; or the "
      .. "tensor at its side's cursor, which moves on. Past the last tensor, `next` is refused."),
    bytes("bytes", "The constant.", 0),
  }),

  decision("concat_variant", "concat", "The routine that joins the inputs.", {
    as("variant", { name = "use", type = "template", text = "code",
      about = "The template to emit; it names the variant." }),
  }),
  decision("concat_limits", "concat", "Refuses what the routine cannot do.", {}),
  decision("concat_layout", "concat", "Refuses layouts that the routine would misread.", {}),
  decision("concat_retype", "concat", "The element type that the routine is called with.", {
    { name = "ctype", type = "text", about = "Its name." },
    as("size_factor", { name = "times", type = "integer", min = 1, default = 1, about = "Sizes grow by this." }),
    as("size_divisor", { name = "over", type = "integer", min = 1, default = 1, about = "Sizes shrink by this." }),
  }),
  decision("concat_scratch", "concat", "The size of the scratch buffer, unless the request gives one.", {
    as("tmp_buffer_size", bytes("bytes", "Bytes.")),
  }),
  decision("concat_advice", "concat", "What the caller might ask for instead.", {
    optional(flag("prefers_contiguous_inputs", "Placing the inputs back to back may pay.")),
    optional(flag("prefers_small_tail", "The narrow-row routines may pay.")),
  }),
  decision("concat_caution", "concat", "What is known to be doubtful about the emitted call.", {
    optional({ name = "caution", type = "text", about = "A warning for the user." }),
  }),

  early("compile_effort", "graph", "How hard `compile` looks, in units of about a nanosecond.", {
    bytes("space_work", "For the choice of spaces."),
    bytes("order_work", "For an order of ops; without `--reorder`, for the look at what that would save."),
    bytes("copy_trials", "Ops that may share or copy are each tried both ways, if there are at most so many.", 0),
    bytes("stripe_work", "For the groups that run in stripes; unless `striping`, for the look at what they would save.",
      "4000000000 + 5000000 * op_count if striping else 100000000"),
  }),
  early("rewrites", "rewrite", "What takes the place of some ops. Its rules are the section `rewrites`.", {}),
  early("state_copy", "graph", "What copies an output of `shares` that cannot be written where it has to lie.", {
    as("copy_type", result("type", "word", "The type of an op that copies its input.")),
  }),
  early("tensor_layout", "placement", "How a tensor is stored.", {
    result("layout", "word", "Only tensors of one layout share bytes, and only `dense` ones are moved.", "dense"),
    bytes("stored", "Its bytes in that layout. Only the dense one cannot take fewer than `bytes`.", "bytes"),
    positive("alignment", "What its offset must be a multiple of, besides `block_alignment`.", 1),
  }),
  early("tensor_spaces", "placement", "Where a tensor may live. The engine minimises traffic times cost.", {
    { name = "spaces", type = "list of word", among = "spaces", about = "None leaves a constant unplaced." },
  }),

  with("bad_input", early("op_check", "op", "Refuses ops that make no sense.", {})),
  with("by_families", early("op_family", "op", "The family that takes an op. Its rules are the `families`.", {
    as("chosen_family", result("family", "word", "Its name, or `''`.")),
  })),
  with("required", early("op_action", "op", "What an op becomes in `compile`.", {
    choice("action", { "kernel", "view", "in_place" }, "A kernel; a part of its input; or the place of its inputs."),
    flag("by_moves", "A view follows the op's moves, even where its first input and output are of one size.", false),
    flag("or_copy", "It may be a kernel instead, where that makes the plan smaller.", false),
  })),
  with("required", early("op_overwrite", "op", "Whether a kernel works element by element.", {
    flag("overwrite", "Its first output may take the place of an input of its shape."),
  })),
  early("op_reuse", "op", "Which outputs may take the places of which dead inputs, unless the op says.", {
    result("may_overwrite", "list of list of integer", "Pairs `[output, input]`, the best first."),
  }),
  early("op_window", "op", "How a kernel can run in stripes. With no rules, none does.", {
    as("stripe_axis", signed("axis", "The axis of its outputs along which rows are counted; -1 if it runs whole.", -1)),
    as("stripe_size", positive("size", "The input rows that an output row reads.", 1)),
    as("stripe_stride", bytes("stride", "The input rows from the first of those to that of the next output row.", 1)),
    as("stripe_dilation", positive("dilation", "The input rows from one of those to the next.", 1)),
    as("stripe_pad", signed("pad", "The rows of padding before the input's first.", 0)),
    as("stripe_starts", result("starts", "list of integer",
      "In place of `stride` and `pad`: the first input row for each output row.", "[]")),
    as("stripe_sums", bytes("sums",
      "If not 0, the bytes of its running totals. Each call then takes one input row; the last writes the output.", 0)),
    as("stripe_rows", positive("rows", "The output rows of a call.", 1)),
  }),
  early("input_window", "operand", "How an op with a window reads one input; by default, as `op_window` says.", {
    as("read_axis", signed("axis", "The input's axis of rows; -1 if every call reads it whole.", "stripe_axis")),
    as("read_size", positive("size", "As for `op_window`.", "stripe_size")),
    as("read_stride", bytes("stride", "Likewise.", "stripe_stride")),
    as("read_dilation", positive("dilation", "Likewise.", "stripe_dilation")),
    as("read_pad", signed("pad", "Likewise.", "stripe_pad")),
    as("read_starts", result("starts", "list of integer", "Likewise.", "stripe_starts")),
  }),
  early("op_stream", "op", "The stream that runs an op. Streams run side by side. With no rules, there is one.", {
    result("stream", "word", "Its name."),
  }),
  early("op_banks", "op", "Operands that must lie in different spaces, such as the banks of a memory.", {
    as("banked_apart", result("apart", "list of list of integer",
      "Pairs of positions among its inputs and then its outputs.", "[]")),
  }),
  early("op_effects", "op", "Whether an op keeps its order among others of which this holds.", {
    flag("effects", "It does."),
  }),
  early("op_workspace", "op", "A kernel's own workspace, after those that the graph gives it.", {
    as("workspace_bytes", bytes("bytes", "Its bytes; 0 for none.", 0)),
    as("further_workspaces", result("further", "list of integer", "The bytes of each of any more.", "[]")),
  }),
  early("op_workspace_region", "op", "The region of the arena that holds an op's workspaces.", {
    as("workspace_region", choice("region", { "reuse", "fixed" }, "As for `storage_region`.")),
  }),
  decision("op_code", "op", "The code that carries out a kernel.", {
    as("lowering", { name = "use", type = "template", text = "code", default = "", about = "Its template, if any." }),
    as("code_reason", result("reason", "text", "If there is none: why the op is left to the caller.", "")),
    as("variant_decision", result("variant", "text", "The decision, if any, whose rule names the op's kernel.", "")),
  }),
  early("op_unit", "op", "The part of the chip that runs an op. It is taken before layouts are.", {
    result("unit", "word", "Its name, for the plan and the summary.", ""),
    as("unit_reason", result("reason", "text", "Why, where a user would ask.", "")),
  }),
  decision("op_work", "op", "What a kernel has to do, for the summary and the report.", {
    bytes("macs", "Its multiplications.", 0),
    bytes("weight_bytes", "The bytes of its weights.", 0),
  }),
  decision("op_entry", "op", "How that code is launched.", {
    result("entry", "text", "The name of its entry, if it has one.", ""),
    positive("blocks", "The blocks of the launch.", 1),
  }),
  decision("op_concat", "op", "What the key `concat` of `plan.json` says of a kernel that a family takes.", {
    as("concat_rows", optional(bytes("rows", "Its rows. Without them it has no such key."))),
    as("concat_whole", optional(result("whole", "concat", "The request whose `concat_lowering` decided it."))),
    as("concat_tiling", optional(result("tiling", "tiling", "Its tiles, whose routines are the plan's `kernels`."))),
  }),
  decision("tile_buffers", "tiling", "The buffers that hold a tile. Each has the tile's rows and columns.", {
    bytes("room", "The bytes of local memory for all the sets of buffers, and the scratch."),
    result("widths", "list of integer", "For each buffer, the bytes in a column."),
    positive("alignment", "Each buffer takes a multiple of this.", 1),
    flag("padded", "So does each row.", false),
    bytes("spaced", "So many buffers, from the first on, lie a constant distance apart.", 0),
    positive("sets", "The sets of buffers; 2 for double buffering.", 1),
    result("most", "list of integer", "If not empty, the most on each of the last axes; the others have 1.", "[]"),
  }),
  decision("tile_limits", "tile", "What a routine needs for a tile. The largest tile for which these hold is taken.", {
    bytes("scratch", "Further bytes of local memory.", 0),
    bytes("most_rows", "The most rows.", "tile_rows"),
    optional(result("request", "concat", "For a tile of `op_concat`, the request that gives its routine.")),
  }),
  early("op_arguments", "op", "A kernel's arguments, where the op does not say. With no rules, there is no pool.", {
    { name = "format", type = "text", about = "Its args format. Each operand is one port." },
    bytes("tiling_size", "Bytes of tiling data."),
    optional(bytes("trailer_room", "Room for its memcheck trailer, in place of `max_tiling_size`.")),
  }),
  decision("concat_lowering", "concat", "How `compile` carries out a concat, shown dense as rows by widths.", {
    as("lowering", choice("lower", { "tiles", "copies" }, "On the chip tile by tile, or by strided copies.")),
    as("tiles_padded", flag("padded", "Tiles have block-padded lines.", false)),
    as("tiles_flat", flag("flat", "A tile is one row, with a row stride of 0.", false)),
    as("tiles_contiguous", flag("contiguous_inputs", "Input tiles lie back to back.", false)),
    as("tiles_small_tail", flag("small_tail", "Tiles ask for the narrow-row routines.", false)),
  }),
  decision("concat_tile", "concat", "The routine's own limit on a tile. `tile_buffers` sees that it fits.", {
    as("tile_rows", bytes("rows", "Most rows; 0 turns the concat into copies.")),
  }),
  decision("storage_region", "storage", "The region of the arena that holds some tensors.", {
    choice("region", { "reuse", "fixed", "atomic", "io" }, "`fixed` is the end of the reuse region, planned apart."),
  }),
  decision("arena_parts", "arena", "Whether `compile` packs the reuse region into parts that can be split.", {
    bytes("part_size", "Bytes in a part; 0 for one tight whole."),
  }),

  decision("plan_budget", "plan", "How hard to look for a plan.", {
    bytes("work", "Units of work after the first plan. One takes about a nanosecond."),
    {
      name = "priorities",
      type = "list of word",
      choices = { "area", "slim", "load", "start", "end", "sections", "lifetime", "size" },
      about = "Orders in which to place buffers (docs/planner.md). The first always runs.",
    },
  }),
  decision("plan_search", "subproblem", "How to share the work among the searches, in proportions.", {
    bytes("pressure", "Skyline construction that favours the buffers of crowded times.", 0),
    bytes("first_fit", "First fit with eviction, which fills gaps and holes.", 0),
    bytes("valley", "Valley search, which is complete unless there are gaps.", 0),
    bytes("fusion", "Planning blocks of buffers that have one lifetime, or one size and follow each other.", 0),
    bytes("stacking", "Search over which of two buffers lies higher, which is always complete.", 0),
  }),
}
