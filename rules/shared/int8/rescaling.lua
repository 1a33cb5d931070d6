-- From scales to integer multipliers and shifts. Whether a step is rounded to a float or kept as a double moves a rare
-- output by one, so each `single` here stands where TFLite Micro has a float.
return {
  formulas = {
    -- How many of an operand's steps make up a whole number. Beyond 256 it makes no difference.
    ["steps_in(number, operand)"] = "round(single(min(number / operand.scale, 256.0)))",
  },
  facts = {
    op = {
      in_zero = "data.zero_point",
      out_zero = "result.zero_point",
      zero_points_in = "list(x.zero_point for x in tensor_inputs)",
      weight_zero = "inputs[1].zero_points[0] if type == 'FULLY_CONNECTED' and #inputs[1].scales == 1 else 0",
      out_min = [[max(result.lowest, result.lowest if activation == 'none'
        else out_zero - steps_in(1, result) if activation == 'relu_n1_to_1' else out_zero)]],
      out_max = [[min(result.lowest + 255, out_zero + steps_in(6, result) if activation == 'relu6'
        else out_zero + steps_in(1, result) if activation == 'relu_n1_to_1' else 255)]],

      per_channel = "has_weights and #inputs[1].scales > 1",
      weight_ratios = [[list(data.scale * single(s) / result.scale for s in inputs[1].scales) if per_channel
        else list(one_weight_ratio for o in range(out_channels))]],
      one_weight_ratio = [[(single(data.scale * inputs[1].scale) if type == 'FULLY_CONNECTED'
        else data.scale * inputs[1].scale) / result.scale]],
      -- A sum is formed in steps of twice the larger scale over 2^20.
      sum_scale = "2 * max(data.scale, inputs[1].scale)",
      sum_ratios = "[data.scale / sum_scale, inputs[1].scale / sum_scale, sum_scale / (MiB * result.scale)]",
      scale_ratio = "data.scale / result.scale",
      alpha = "single(attr('alpha', 0.0))",
      ratios = [[weight_ratios if has_weights
        else sum_ratios if type == 'ADD'
        else list(single(r) for r in sum_ratios) if type == 'SUB'
        else [data.scale * inputs[1].scale / result.scale] if type == 'MUL'
        else [scale_ratio, data.scale * inputs[1].scale / result.scale] if type == 'PRELU'
        else [scale_ratio] if type == 'MEAN' or type == 'QUANTIZE' and is_lookup
        else [single(scale_ratio)] if type == 'RELU'
        else [single(scale_ratio), single(single(data.scale * abs(alpha)) / result.scale)] if type == 'LEAKY_RELU'
        else [single(data.scale / 128 / result.scale), single(data.scale / 128 / (3.0 / 32768))] if type == 'HARD_SWISH'
        else [min(single(attr('beta', 1.0)) * data.scale * (1 << 26), 2147483647.0)] if type == 'SOFTMAX'
        else [data.scale * (1 << 27)] if type in ['LOGISTIC', 'TANH'] else [] ]],

      -- A ratio is close to multiplier * 2^(shift - 31). One too small for that is 0.
      ratio_multipliers = "list(mantissa(r, 31) if exponent(r, 31) >= -31 else 0 for r in ratios)",
      ratio_shifts = "list(exponent(r, 31) if exponent(r, 31) >= -31 else 0 for r in ratios)",
      -- A mean's multiplier also divides by the count, and is raised by so many bits to stay precise.
      mean_bits = "min(bit_length(reduced_count) - 1, 31 + ratio_shifts[0])",
      multipliers = "[(ratio_multipliers[0] << mean_bits) / reduced_count] if type == 'MEAN' else ratio_multipliers",
      shifts = "[ratio_shifts[0] - mean_bits] if type == 'MEAN' else ratio_shifts",

      weights = "inputs[1].data",
      biases = "reshape(inputs[2].data, [-1]) if has_bias else array(list(0 for o in range(out_channels)), 'int32')",
      weight_axes = "[0, 1, 2] if type == 'DEPTHWISE_CONV_2D' else range(1, weights.rank)",
      weight_sums = "sum(weights, weight_axes)",
      -- For a kernel that multiplies stored values, and reads `in_zero` in the padding.
      folded_biases = [[array(
        list(wrapped32(bias - in_zero * total) for bias, total in zip(values(biases), values(weight_sums))), 'int32')]],
    },
  },
}
