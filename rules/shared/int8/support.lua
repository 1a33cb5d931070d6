-- Which ops have an exact meaning in int8, and why the others do not. Each rule relies on those above it.
return {
  declare = {
    decisions = {
      int8_support = {
        scope = "op",
        about = "Whether an op is an int8 op of TensorFlow Lite that the shared facts describe.",
        results = {
          is_int8 = { type = "boolean", default = false, about = "It is." },
          obstacle = { type = "text", default = "", about = "Why not, for an op that came from a .tflite file." },
        },
      },
    },
  },
  facts = {
    operand = {
      scale = "single(x.scales[0])",
      zero_point = "x.zero_points[0]",
      lowest = "0 if x.dtype == 'uint8' else -128",
      -- Within these bounds no ratio of scales leaves the range of a float.
      has_one_scale = [[#x.scales == 1 and x.scales[0] > 1e-15 and x.scales[0] < 1e15
        and x.zero_point >= x.lowest and x.zero_point <= x.lowest + 255]],
    },
    op = {
      has_weights = "type in ['CONV_2D', 'DEPTHWISE_CONV_2D', 'TRANSPOSE_CONV', 'FULLY_CONNECTED']",
      has_bias = "#inputs > 2 and inputs[2].dtype != ''",
      is_pool = "type in ['AVERAGE_POOL_2D', 'MAX_POOL_2D']",
      is_resize = "type in ['RESIZE_BILINEAR', 'RESIZE_NEAREST_NEIGHBOR']",
      is_pairwise = "type in ['ADD', 'SUB', 'MUL', 'MAXIMUM', 'MINIMUM', 'PRELU']",
      is_conversion = "type in ['QUANTIZE', 'DEQUANTIZE']",
      is_lookup = [[type in ['TABLE', 'RELU', 'RELU6', 'LEAKY_RELU', 'HARD_SWISH', 'LOGISTIC', 'TANH']
        or type == 'QUANTIZE' and data.dtype != 'float32']],
      -- The inputs that a kernel reads as tensors. The rest are weights, a bias or a table.
      tensor_inputs = "inputs[:2 if is_pairwise else 1]",
      activation = "'relu' if type == 'RELU' else attr('activation', 'none')",

      has_int8_operands = [[#outputs == 1 and (#inputs in [2, 3] and inputs[1].dtype != '' if has_weights
        else #inputs == (2 if is_pairwise or type == 'TABLE' else 1))]],
      has_int8_types = [[
        result.dtype == 'float32' and data.dtype in ['int8', 'uint8'] if type == 'DEQUANTIZE'
        else result.dtype in ['int8', 'uint8'] and data.dtype in ['int8', 'uint8', 'float32'] if type == 'QUANTIZE'
        else all(x.dtype in ['int8', 'uint8'] for x in inputs + outputs) if type == 'TABLE'
        else all(x.dtype == 'int8' for x in inputs[:2] + outputs) and (not has_bias or inputs[2].dtype == 'int32')]],
      has_int8_attributes = [[
        all(not has(a) or has(a, [0]) for a in ['strides', 'dilations', 'pads', 'kernel_shape', 'axes'])
        and all(not has(a) or has(a, 0) for a in ['align_corners', 'half_pixel_centers'])
        and all(not has(a) or has(a, 1.0) and abs(attr(a, 1.0)) < 1e9 for a in ['alpha', 'beta'])
        and (not has('activation') or has('activation', ''))
        and activation in ['none', 'relu', 'relu6', 'relu_n1_to_1'] ]],
      ignores_scales = "is_resize or type in ['MAXIMUM', 'MINIMUM', 'TABLE']",
      has_weight_scales = [[all(s >= 0 and s < 1e15 for s in inputs[1].scales)
        and (#inputs[1].scales == 1 or #inputs[1].scales == out_channels
          and inputs[1].quantized_axis == (3 if type == 'DEPTHWISE_CONV_2D' else 0))
        and (all(z == 0 for z in inputs[1].zero_points) or weight_zero in range(-128, 0) + range(1, 128))]],
      has_fixed_output_scale = [[result.zero_point == -128 and abs(result.scale * 256 - 1) < 0.001]],
      -- TFLite Micro aborts, or shifts by more than a word, outside these.
      ratios_fit = [[all(e <= 31 for e in shifts) and (shifts[2] <= 0 if type in ['ADD', 'SUB']
        else shifts[0] <= 0 if type == 'HARD_SWISH'
        else ratios[0] > 1 if type in ['SOFTMAX', 'LOGISTIC', 'TANH'] else true)]],
    },
  },
  decisions = {
    int8_support = {
      rule "custom" { when = "domain == 'tflite.custom'", obstacle = "it is a custom op" },
      rule "other_domain" { when = "domain != 'tflite'" },
      rule "other_type" {
        when = [[not (has_weights or is_pool or is_resize or is_pairwise or is_conversion or type in ['MEAN', 'SOFTMAX']
          or is_lookup)]],
        obstacle = "there is no kernel for its type",
      },
      rule "operands" { when = "not has_int8_operands", obstacle = "it has too few or too many operands" },
      rule "hybrid" {
        when = "has_weights and data.dtype == 'float32' and inputs[1].dtype == 'int8'",
        obstacle = "it is hybrid, with float activations and int8 weights",
      },
      rule "float" {
        when = "not has_int8_types and data.dtype in ['float16', 'float32'] and result.dtype == 'float32'",
        obstacle = "it computes in float",
      },
      rule "sixteen_bits" {
        when = "data.dtype == 'int16' or result.dtype == 'int16'", obstacle = "it has 16-bit activations",
      },
      rule "other_dtypes" { when = "not has_int8_types", obstacle = "its operands are not int8, with an int32 bias" },
      rule "sizes" {
        when = "any(x.bounded or x.bytes == 0 or x.bytes >= GiB for x in inputs[:2] + outputs)",
        obstacle = "an operand is empty, has 1 GiB or more, or has only a bound for its shape",
      },
      rule "variable_weights" {
        when = "any(x.dtype != '' and not x.has_data for x in inputs[#tensor_inputs:])",
        obstacle = "its weights, bias or table are not constants with known values",
      },
      rule "attributes" { when = "not has_int8_attributes", obstacle = "an attribute has the wrong type or value" },
      rule "shapes" { when = "not shapes_agree", obstacle = "its shapes and attributes disagree" },
      rule "unscaled" { when = "ignores_scales", is_int8 = true },
      rule "scales" {
        when = "any(x.dtype != 'float32' and not x.has_one_scale for x in tensor_inputs + outputs)",
        obstacle = "an activation lacks one usable scale and zero point",
      },
      rule "weight_scales" {
        when = "has_weights and not has_weight_scales",
        obstacle = "its weights need zero points of 0, and one scale or one for each output channel",
      },
      rule "softmax_scale" {
        when = "type == 'SOFTMAX' and not has_fixed_output_scale",
        obstacle = "its output must have the scale 1/256 and the zero point -128",
      },
      rule "ratios" { when = "not ratios_fit", obstacle = "the ratio of its scales is out of TFLite Micro's range" },
      rule "int8" { is_int8 = true },
    },
  },
}
