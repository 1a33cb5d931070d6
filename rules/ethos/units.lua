-- Vela's constraints. Each rule but the last is a reason to leave an op to the CPU, and may rely on the op having
-- passed those before it. What a graph does not say, such as a stride or a scale, is taken to suit the NPU.
return {
  include = { "windows", "moves" },
  facts = {
    operand = {
      has_npu_dtype = [[x.dtype in npu_dtypes or x.dtype == 'int32' and type in int32_ops
        or x.dtype in ['int32', 'int64'] and type == 'ARG_MAX']],
      has_npu_shape = "x.rank <= 4 and not x.bounded and all(n >= 1 and n <= 65535 for n in x.shape)",
      quantized_like_result = [[#x.scales == 0 or #result.scales == 0
        or x.scales == result.scales and x.zero_points == result.zero_points]],
    },
    op = {
      -- Each operand asks for its op's unit, so the whole of a concat or a split speaks for its parts, which may be
      -- thousands. No other op of the NPU has many.
      has_npu_operands = [[#inputs > 0 and #outputs > 0 and (#inputs <= 5 or type == 'Concat')
        and (#outputs == 1 or type == 'Split')]],
      feature_maps = [[ [result] if type == 'Concat' else [data] if type == 'Split'
        else [data, result] if has_weights
        else list(x for x in inputs if x.index == 0 or x.dtype != '' and not x.constant) + outputs]],
      keeps_dtype = [[type in ['MAX_POOL_2D', 'AVERAGE_POOL_2D', 'SOFTMAX', 'MINIMUM', 'MAXIMUM', 'ABS', 'EXP', 'RSQRT',
        'LEAKY_RELU', 'HARD_SWISH'] ]],
      has_table = [[not (type == 'RSQRT' and data.dtype != 'int8' or type == 'EXP' and data.dtype == 'uint8'
        or type == 'HARD_SWISH' and data.dtype == 'int16')]],

      convolves = "type in ['CONV_2D', 'DEPTHWISE_CONV_2D', 'TRANSPOSE_CONV', 'Conv', 'ConvTranspose']",
      fully_connects = "type in ['FULLY_CONNECTED', 'Gemm']",
      has_weights = "(convolves or fully_connects) and #inputs > 1 and inputs[1].dtype != ''",
      has_bias = "has_weights and #inputs > 2 and inputs[2].dtype != ''",
      constant_input_bytes = "sum(x.bytes for x in inputs if x.constant)",
      bias_fits = [[not has_bias or inputs[2].dtype != 'int64' or not inputs[2].has_data
        or all(v >= -(1 << 39) and v < 1 << 39 for v in values(inputs[2].data))]],
      -- Only a very long filter can pass the limit on the sum of its magnitudes.
      has_long_filters = [[has_filter and type != 'DEPTHWISE_CONV_2D' and inputs[1].has_data
        and 255 * product(inputs[1].shape[1:]) > 127 * 65536]],
      filters = [[reshape(inputs[1].data - (inputs[1].zero_points + [0])[0], [inputs[1].shape[0], -1, 1])]],
      -- The high byte of such a number is 0 or -1.
      filter_signs = "1 + 2 * slice(reinterpret(convert(filters, 'int16'), 'int8'), 2, 1, 2)",
      sums_fit = "not has_long_filters or max(values(sum(filters * filter_signs, [1, 2]))) <= 127 * 65536",

      averaged_axes = "list(a for a in axes_of_data if a in given('axes', []) or a - data.rank in given('axes', []))",
      averages_channels = "data.rank - 1 in averaged_axes",
      -- The sum must fit 32 bits.
      most_averaged = "65536 if data.dtype == 'int16' else 8 * MiB if data.dtype == 'uint8' else 16 * MiB",
      mean_fits = [[data.rank >= 2 and data.shape[2 if data.rank == 4 else 1] <= 4096
        and product(data.shape[a] for a in averaged_axes) <= most_averaged
        and (not averages_channels or data.channels <= 4096 and 1 in data.nhwc[1:])]],

      finds_channel = [[data.element_bytes == 1 and data.channels <= 127 and #inputs == 2
        and let(axis = inputs[1], axis.constant and axis.elements == 1 and axis.dtype in ['int32', 'int64']
          and (not axis.has_data or axis.data[0] in [-1, data.rank - 1]))]],
    },
  },
  decisions = {
    op_work = {
      rule "none" {
        when = [[not has_weights or domain != 'tflite' or #outputs == 0
          or any(x.bytes == 0 or x.bytes >= GiB for x in [data, inputs[1], result])]],
      },
      rule "filter" {
        when = "convolves",
        macs = [[inputs[1].elements
          * (data.elements / data.channels if type == 'TRANSPOSE_CONV' else result.elements / result.channels)]],
        weight_bytes = "constant_input_bytes",
      },
      rule "matrix" { macs = "result.elements * inputs[1].channels", weight_bytes = "constant_input_bytes" },
    },
    op_unit = {
      replace = true,
      rule "type" {
        when = "domain not in npu_domains or not (type in npu_ops or type in elementwise_ops or type in view_ops)",
        unit = "cpu", reason = "the NPU has no such op",
      },
      rule "operands" { when = "not has_npu_operands", unit = "cpu", reason = "it has too many or too few operands" },
      rule "dtype" {
        when = "not all(x.has_npu_dtype for x in feature_maps)",
        unit = "cpu", reason = "a feature map has an element type that the NPU does not take",
      },
      rule "shape" {
        when = "not all(x.has_npu_shape for x in feature_maps) or result.rank == 0 and type != 'QUANTIZE'",
        unit = "cpu", reason = "its output is a scalar, or a feature map is not of at most 4 fixed axes of 1 to 65535",
      },
      rule "batch" {
        when = "type not in batched_ops and type not in view_ops and any(x.nhwc[0] > 1 for x in feature_maps)",
        unit = "cpu", reason = "its batch is more than 1",
      },
      rule "unquantized" {
        when = "domain == 'tflite' and type != 'ARG_MAX' and any(#x.scales == 0 for x in feature_maps)",
        unit = "cpu", reason = "a feature map has no scale",
      },
      rule "per_axis" {
        when = "not convolves and any(#x.scales > 1 for x in feature_maps + inputs[:2])",
        unit = "cpu", reason = "only a convolution can have a scale for each channel",
      },
      rule "rescales" {
        when = [[type in view_ops and not data.quantized_like_result
          or type in ['MINIMUM', 'MAXIMUM'] and not all(x.quantized_like_result for x in inputs)]],
        unit = "cpu", reason = "its inputs and its output are not quantised alike",
      },
      rule "converts" {
        when = "keeps_dtype and data.dtype != result.dtype or not has_table",
        unit = "cpu", reason = "the NPU does not have this op for these element types",
      },
      rule "broadcast" {
        when = "type in elementwise_ops and not any(x.shape == result.shape for x in inputs)",
        unit = "cpu", reason = "no input has the output's shape",
      },
      rule "weights" {
        when = [[has_weights and not (inputs[1].constant and inputs[1].element_bits == 8)
          or has_bias and not (inputs[2].constant and inputs[2].rank == 1 and inputs[2].dtype in ['int32', 'int64'])]],
        unit = "cpu", reason = "it needs constant weights of 8 bits, and a vector of int32 or int64 as its bias",
      },
      rule "asymmetric" {
        when = [[type in ['CONV_2D', 'DEPTHWISE_CONV_2D'] and has_weights and data.dtype != 'uint8'
          and any(zero != 0 for zero in inputs[1].zero_points)]],
        unit = "cpu", reason = "its weights have a zero point",
      },
      rule "magnitudes" {
        when = "not (bias_fits and sums_fit)",
        unit = "cpu", reason = "its bias needs more than 40 bits, or the weights of a filter add up to too much",
      },
      rule "multiplier" {
        when = "type == 'DEPTHWISE_CONV_2D' and data.channels not in [1, result.channels]",
        unit = "cpu", reason = "a depth multiplier needs an input of one channel",
      },
      rule "stride" {
        when = "not strides_fit",
        unit = "cpu", reason = "the NPU does not have the strides $(window_strides) here",
      },
      rule "window" { when = "not window_fits", unit = "cpu", reason = "its window is too large" },
      rule "upscaling" {
        when = "not upscaling_fits",
        unit = "cpu", reason = "the NPU cannot enlarge an image by this factor, or in this way",
      },
      rule "mean" {
        when = "type in ['MEAN', 'ReduceMean'] and not mean_fits",
        unit = "cpu", reason = "the NPU cannot average over these axes",
      },
      rule "beta" {
        when = "type == 'SOFTMAX' and given('beta', 1.0) < 0.0",
        unit = "cpu", reason = "its beta is negative",
      },
      rule "arg_max" {
        when = "type == 'ARG_MAX' and not finds_channel",
        unit = "cpu", reason = "it does not search at most 127 channels of 8 bits",
      },
      rule "steps" {
        when = "type == 'Slice' and any(step != 1 for step in given('steps', []))",
        unit = "cpu", reason = "it has a step other than 1",
      },
      rule "permutation" {
        when = "type == 'Transpose' and #fitting_swaps == 0",
        unit = "cpu", reason = "the NPU swaps only height and width, or the channels and one if the other is 1",
      },
      rule "padding" {
        when = "type == 'Pad' and not (pads_image and pads_with_zero)",
        unit = "cpu", reason = "the NPU pads only height and width, and only with the zero point",
      },
      rule "npu" { unit = "npu" },
    },
  },
}
