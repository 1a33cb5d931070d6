-- What `compile` makes of each op.
local VIEW_OPS = {
  "Reshape", "Flatten", "FlattenV2", "Squeeze", "SqueezeV2", "SqueezeV3", "Unsqueeze", "UnsqueezeV2",
  "UnsqueezeV3", "ExpandDims", "Bitcast", "BitCast", "ReFormat", "Identity", "Dropout",
}

local ELEMENTWISE_OPS = {
  "Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "ThresholdedRelu", "Sigmoid", "HardSigmoid", "HardSwish",
  "Swish", "Mish", "Softplus", "Softsign", "Shrink", "Gelu", "FastGelu", "BiasGelu", "QuickGelu", "Erf", "Clip",
  "Exp", "Log", "Neg", "Abs", "Sign", "Floor", "Ceil", "Round", "Sqrt", "Reciprocal",
  "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh",
  "Add", "Sub", "Mul", "Div", "Mod", "Pow", "Sum", "Mean", "Min", "Max", "Not", "And", "Or", "Xor", "Where",
  "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot", "Cast", "CastLike", "Dropout",
  "BatchNormalization", "QLinearAdd", "QLinearMul", "QLinearSigmoid", "QLinearLeakyRelu",
}

local function joined(...)
  local all = {}
  for _, list in ipairs { ... } do
    for _, item in ipairs(list) do
      table.insert(all, item)
    end
  end
  return all
end

return {
  declare = {
    params = {
      known_ops = { type = "list of word", about = "Op types that mean what the lists say only in their own domain." },
      contrib_ops = { type = "list of word", about = "Those of them whose domain may be `com.microsoft`." },
    },
  },
  params = {
    concat_alignment = "block_bytes",
    view_ops = VIEW_OPS,
    elementwise_ops = ELEMENTWISE_OPS,
    known_ops = joined(VIEW_OPS, ELEMENTWISE_OPS, { "Scatter", "ScatterElements", "ScatterND", "TensorScatter" }),
    contrib_ops = { "FastGelu", "BiasGelu", "QuickGelu", "Gelu", "QLinearAdd", "QLinearMul", "QLinearSigmoid",
      "QLinearLeakyRelu" },
  },
  facts = {
    operand = {
      -- Its address is no longer ours to choose.
      pinned = "x.constant or x.graph_input or x.nested or x.grouped or x.atomic",
    },
    op = {
      parts = "list(x for x in inputs if x.bytes > 0)",
      -- It has the name of an op that these rules know, but another vendor's meaning.
      namesake = [[not standard_domain and type in known_ops
        and not (domain == 'com.microsoft' and type in contrib_ops)]],
      -- Before operator set 7 an op trains unless `is_test` is set. What is not plainly a no counts as a yes.
      marked_training = [[attr_text('training_mode') not in ['', '0', 'false']
        or (has('is_test') or has('opset', 0) and attr('opset', 0) < 7)
          and attr_text('is_test') not in ['1', 'true'] ]],
      -- Its third input says whether it trains.
      may_train = [[type == 'Dropout' and (marked_training or #inputs > 2 and inputs[2].dtype != ''
        and not (inputs[2].has_data and values(reinterpret(reshape(inputs[2].data, [-1]), 'uint8')) == [0]))]],
      is_view_op = "type in view_ops and not namesake and not may_train",
      view_shaped = [[is_view_op and #inputs > 0 and #outputs > 0 and inputs[0].bytes == outputs[0].bytes
        and count(x for x in outputs if x.read_later) == (1 if outputs[0].read_later else 0)]],
      aliases = "view_shaped or concat and #parts == 1",
      source = "parts[0] if concat else inputs[0]",
    },
    move = {
      whole_output = "stretch and elements == outputs[output].elements",
      whole_input = "stretch and elements == inputs[input].elements",
      can_be_view = [[whole_output and element_bytes > 0 and multiple(source_offset * element_bytes, concat_alignment)
        and not outputs[output].grouped and not (inputs[input].constant and outputs[output].graph_output)]],
      -- Producers store whole blocks, so an input of any other size would spill into its neighbour.
      can_be_in_place = [[whole_input and multiple(inputs[input].bytes, concat_alignment) and not inputs[input].ragged
        and not (inputs[input].pinned or inputs[input].graph_output or inputs[input].repeated)]],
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
      -- The two rules above have the last word on their ops, so that a file can turn those views off.
      rule "stretches" {
        when = "family != '' and type not in view_ops and not concat and all(m.can_be_view for m in moves)",
        action = "view", by_moves = true, or_copy = true,
      },
      rule "stacked" {
        when = [[#moves > 1 and all(m.can_be_in_place for m in moves)
          and (concat or all(count(m.input == n.input for n in moves) == 1 for m in moves))]],
        action = "in_place", or_copy = true,
      },
      rule "kernel" { action = "kernel" },
    },
    op_overwrite = {
      -- It reads all of its input for the statistics, which may be after it has begun to write.
      rule "training" {
        when = [[type == 'BatchNormalization'
          and (marked_training or any(y.index > 0 and y.bytes > 0 for y in outputs))]],
        overwrite = false,
      },
      rule "elementwise" { when = "type in elementwise_ops and not namesake", overwrite = true },
      rule "other" { overwrite = false },
    },
  },
}
