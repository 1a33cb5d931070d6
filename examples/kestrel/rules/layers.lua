-- From TensorFlow Lite's ops to Kestrel's layers. The facts of shared/int8 say what each op means.

-- A rule that makes an op a layer. The layer reads and writes blocks, so it gets a conversion on each side;
-- layouts.lua drops those that undo each other.
local function as_layer(layer)
  return {
    match = "op: " .. layer.from,
    when = "is_int8",
    tensors = {
      images = { each = "x in tensor_inputs", like = "x", shape = "blocked_shape(image_in)" },
      filters = { data = "packed_filters" },
      channels = { data = "packed_scales" },
      results = { like = "result", shape = "blocked_shape(image_out)" },
    },
    ops = {
      { domain = "kestrel", type = "ToBlocks", each = "x, image in zip(tensor_inputs, images)",
        inputs = "[x]", outputs = "[image]" },
      { domain = "kestrel", type = layer.to, like = "op", attrs = layer.attrs,
        inputs = "images + ([filters, channels] if has_weights else [])", outputs = "[results]" },
      { domain = "kestrel", type = "FromBlocks", inputs = "[results]" },
    },
  }
end

local RANGE = "[out_zero, out_min, out_max]"
local FILTER_ATTRS = {
  kernel_shape = "kernel_shape", zeros = "[in_zero, weight_zero]", range = RANGE, work = "[macs, weight_bytes]",
}

return {
  facts = {
    op = {
      -- A fully connected layer is a convolution of 1 by 1 over one row of pixels.
      image_in = [[
        [1, 1, pixel_count, in_channels] if type == 'FULLY_CONNECTED'
        else result.image_shape if type == 'ADD' else data.shape]],
      image_out = "[1, 1, pixel_count, out_channels] if type == 'FULLY_CONNECTED' else result.image_shape",

      -- What a layer reads back. A range is a zero point and two bounds.
      filter_zeros = "attr('zeros', [])",
      result_range = "attr('range', [])",
      term_zeros = "attr('term_zeros', [])",
      factors = "attr('factors', [])",
      exponents = "attr('exponents', [])",
      sum_range = "attr('sum_range', [])",
    },
  },
  decisions = {
    -- For the summary and the report: the work of the op that a layer stands for.
    op_work = {
      rule "layer" {
        first = true, when = "has('work', [0])", macs = "attr('work', [])[0]", weight_bytes = "attr('work', [])[1]",
      },
    },
  },
  rewrites = {
    -- A lane of the array sees one input channel and makes one output channel.
    rule "repeat_channels" {
      match = "op: DEPTHWISE_CONV_2D(x, rest...)",
      when = "is_int8 and depth_multiplier > 1",
      tensors = { repeated = { like = "x", shape = "x.shape[:3] + [out_channels]" } },
      ops = {
        { domain = "kestrel", type = "Repeat", inputs = "[x]", outputs = "[repeated]" },
        { like = "op", inputs = "[repeated] + rest" },
      },
    },
    -- The adder takes two tiles of one shape.
    rule "broadcast" {
      match = "op: ADD(a, b)",
      when = "is_int8 and min(a.elements, b.elements) < result.elements",
      facts = { small = "a if a.elements < result.elements else b" },
      tensors = { spread = { like = "small", shape = "joint_shape" } },
      ops = {
        { type = "Expand", inputs = "[small]", outputs = "[spread]" },
        { like = "op", inputs = "[spread, b] if small.index == 0 else [a, spread]" },
      },
    },

    rule "convolution" (as_layer { from = "CONV_2D | FULLY_CONNECTED", to = "Convolve", attrs = FILTER_ATTRS }),
    rule "depthwise" (as_layer { from = "DEPTHWISE_CONV_2D", to = "Depthwise", attrs = FILTER_ATTRS }),
    rule "average" (as_layer { from = "AVERAGE_POOL_2D", to = "Average", attrs = { range = "[0, out_min, out_max]" } }),
    rule "sum" (as_layer {
      from = "ADD", to = "AddBlocks",
      attrs = { term_zeros = "zero_points_in", factors = "multipliers", exponents = "shifts", sum_range = RANGE },
    }),

    -- The scalar unit works on dense tensors, with a table.
    rule "by_table" {
      match = "op: _(x, ...)",
      when = "is_int8 and (is_lookup or type == 'SOFTMAX')",
      tensors = { table = { data = "lookup_table if is_lookup else exponentials" } },
      ops = {
        { domain = "kestrel", type = "$('Lookup' if is_lookup else 'Softmax')", like = "op", inputs = "[x, table]" },
      },
    },
  },
}
