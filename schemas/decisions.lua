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

local function as(fact, result)
  result.as = fact
  return result
end

local function optional(result)
  result.optional = true
  return result
end

local function decision(name, scope, about, results)
  return { name = name, scope = scope, about = about, results = results }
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
  decision("split_cut", "run", "Whether a new segment starts at a block.", {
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
    as("variant", { name = "use", type = "template", about = "The template to emit, which names the variant." }),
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

  decision("op_action", "op", "What an op becomes in `compile`.", {
    choice("action", { "kernel", "view", "in_place" }, "A kernel; its first input; or the place of its inputs."),
  }),
  decision("op_overwrite", "op", "Whether a kernel's output may take the place of a like input that is dead.", {
    flag("overwrite", "It may."),
  }),
  decision("op_arguments", "op", "A kernel's arguments, where the op does not say.", {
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
  decision("concat_tile", "concat", "The routine's own limit on a tile. The engine sees that it fits `ub`.", {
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
    bytes("repair", "Skyline construction with repaired priorities.", 0),
    bytes("pressure", "Skyline construction that favours the buffers of crowded times.", 0),
    bytes("first_fit", "First-fit construction with repaired priorities, which fills gaps and holes.", 0),
    bytes("valley", "Valley search, which is complete unless there are gaps.", 0),
    bytes("stacking", "Search over which of two buffers lies higher, which is always complete.", 0),
  }),
}
