-- The tables that replace arithmetic on one byte. In the formulas, v is an input less its zero point.
return {
  formulas = {
    ["by_ratio(value, k)"] = "rescaled(value, multipliers[k], shifts[k])",

    ["sigmoid_entry(v)"] = [[let(radius = (15 << 27) >> shifts[0],
      -128 if v <= -radius else 127 if v >= radius
      else min(rounded_shift(fixed_logistic(by_ratio(v, 0)), 23) - 128, 127) if type == 'LOGISTIC'
      else min(rounded_shift(fixed_tanh(by_ratio(v, 0)), 24), 127))]],

    -- Hard swish works in 16 bits, on 128 times the input.
    ["short_product(value, k)"] =
      "(clamp(value, -32768, 32767) * min((multipliers[k] + (1 << 15)) >> 16, 32767) + (1 << 14)) >> 15",
    ["hard_swish(v)"] = [[let(
      ramp = clamp(2 * short_product((128 * v) << (shifts[1] - 1), 1), -32768, 32767) if shifts[1] > 0
        else rounded_shift(short_product(128 * v, 1), -shifts[1]),
      gate = (ramp + 32768) >> 1,
      rounded_shift(trunc(gate * short_product(128 * v, 0) / 32768.0), -shifts[0]))]],

    ["lookup_entry(v)"] = [[sigmoid_entry(v) if type in ['LOGISTIC', 'TANH']
      else in_zero + clamp(v, 0, steps_in(6, data)) if type == 'RELU6'
      else clamp(out_zero + (hard_swish(v) if type == 'HARD_SWISH'
        else by_ratio(v, 1) * (-1 if alpha < 0 else 1) if type == 'LEAKY_RELU' and v < 0
        else by_ratio(v, 0)), out_min, out_max)]],
  },
  facts = {
    op = {
      -- For an op of which `is_lookup` holds, the output for each byte of input, taken as unsigned.
      lookup_table = [[reinterpret(reshape(inputs[1].data, [256]), result.dtype) if type == 'TABLE' else array(
        list(lookup_entry((byte - 256 if byte >= data.lowest + 256 else byte) - in_zero) for byte in range(256)),
        result.dtype)]],
      -- For a softmax, e to the power of each distance below the maximum.
      exponentials = [[array(
        list(0 if d > (31 << 26) >> shifts[0] else fixed_exp(by_ratio(-d, 0), 5) for d in range(256)), 'int32')]],
    },
  },
}
