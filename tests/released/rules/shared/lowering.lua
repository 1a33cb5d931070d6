-- What `compile` makes of each op, and where its tensors live.
return {
  params = {
    concat_alignment = 32,
    default_tiling_size = 64,
    view_ops = {
      "Reshape", "Flatten", "FlattenV2", "Squeeze", "SqueezeV2", "SqueezeV3", "Unsqueeze", "UnsqueezeV2",
      "UnsqueezeV3", "ExpandDims", "Bitcast", "ReFormat", "Identity", "Dropout",
    },
    elementwise_ops = {
      "Relu", "LeakyRelu", "PRelu", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Gelu", "Erf", "Clip", "Exp", "Log",
      "Neg", "Abs", "Sqrt", "Reciprocal", "Sin", "Cos", "Add", "Sub", "Mul", "Div", "Pow", "Sum", "Min", "Max", "Not",
      "And", "Or", "Where", "Cast", "Dropout", "BatchNormalization",
    },
  },
  facts = {
    operand = {
      -- Its address is no longer ours to choose.
      pinned = "x.constant or x.graph_input or x.nested or x.grouped or x.atomic",
    },
    op = {
      parts = "list(x for x in inputs if x.bytes > 0)",
      view_shaped = [[type in view_ops and #inputs > 0 and #outputs > 0 and inputs[0].bytes == outputs[0].bytes
        and count(x for x in outputs if x.read_later) == (1 if outputs[0].read_later else 0)]],
      aliases = "view_shaped or concat and #parts == 1",
      trailer_bytes = "tiling_alignment + 8 * (#inputs + #outputs + workspaces + 1)",
      source = "parts[0] if concat else inputs[0]",
    },
  },
  decisions = {
    op_action = {
      rule "demanding" {
        when = "workspaces > 0 or continuous or fixed_addr or any(x.atomic for x in outputs)", action = "kernel",
      },
      -- This is how an Identity brings a tensor into a continuous group that it could not join itself.
      rule "group_copy" { when = "aliases and outputs[0].grouped and source.pinned", action = "kernel" },
      -- Constants live outside the arena, but outputs of concats and of the graph are expected inside it.
      rule "constant_copy" {
        when = "aliases and source.constant and (concat or outputs[0].graph_output)", action = "kernel",
      },
      rule "view" { when = "view_shaped", action = "view" },
      rule "single_part" { when = "concat and #parts <= 1", action = "in_place" },
      -- Producers store whole blocks, so an input of any other size would spill into its neighbour.
      rule "stacked" {
        when = [[concat and rows == 1
          and all(multiple(x.bytes, concat_alignment) and not x.ragged for x in parts)
          and not any(x.pinned or x.graph_output or x.repeated for x in parts)]],
        action = "in_place",
      },
      rule "kernel" { action = "kernel" },
    },
    op_overwrite = {
      rule "elementwise" { when = "type in elementwise_ops", overwrite = true },
      rule "other" { overwrite = false },
    },
    op_arguments = {
      -- The trailer has a word for each operand, and a concat can have thousands.
      rule "many_operands" {
        when = "trailer_bytes > max_tiling_size",
        format = "{i*}{o*}{ws*}{t}", tiling_size = "default_tiling_size", trailer_room = "trailer_bytes",
      },
      rule "standard" { format = "{i*}{o*}{ws*}{t}", tiling_size = "default_tiling_size" },
    },
    storage_region = {
      rule "atomic" { when = "atomic", region = "atomic" },
      -- A caller may put its own buffer in place of one in the I/O region, which these two could not bear.
      rule "fixed" { when = "fixed_addr", region = "fixed" },
      rule "grouped" { when = "grouped", region = "reuse" },
      rule "zero_copy" { when = "graph_io", region = "io" },
      rule "intermediate" { region = "reuse" },
    },
  },
}
