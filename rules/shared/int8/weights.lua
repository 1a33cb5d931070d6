-- What a back end can work out from an op's weights before it runs.
return {
  formulas = {
    -- -1 for each negative element of an array whose values fit 16 bits, and 0 for the others.
    ["element_signs(a)"] = [[reshape(
      slice(reshape(reinterpret(convert(a, 'int16'), 'int8'), [-1, 2]), 1, 1, 2), a.shape)]],
    ["last_first(items)"] = "[items[-1 - k] for k in range(#items)]",
    -- The least sum, bias included, that gives this byte or more with ratio k. It may lie beyond 32 bits.
    ["least_sum_for(byte, k)"] = [[let(
      steps = byte - out_zero,
      product = steps if shifts[k] >= 0 else (2 * steps - 1 << -shifts[k] - 1) + (0 if steps > 0 else 1),
      (1 << 31 if steps > 0 else -1 << 31) if multipliers[k] == 0
      else -(((1 << 30) - (clamp(product, -1 << 31, 1 << 31) << 31)) / (multipliers[k] << max(shifts[k], 0))))]],
  },
  facts = {
    op = {
      -- For each output channel: its least and greatest sum, bias included, and the total of its weights' sizes.
      sum_bounds = [[let(negatives = sum(weights * element_signs(weights), weight_axes),
        [{low: bias - (128 + in_zero) * total - 255 * below, high: bias + (127 - in_zero) * total + 255 * below,
            mass: total + 2 * below}
          for bias, total, below in zip(values(biases), values(weight_sums), values(negatives))])]],

      -- A transposed convolution is an ordinary one for each place of an output within the strides, over the taps
      -- that reach that place, last first. Its `width` outputs in a row read from input `column` on.
      transposed_phases = [[
        [let(ys = range((y + pad_top) % stride_y, kernel_height, stride_y),
          xs = range((x + pad_left) % stride_x, kernel_width, stride_x),
          {rows: #ys, taps: #xs, width: (out_width - x - 1) / stride_x + 1, column: (x + pad_left) / stride_x + 1 - #xs,
            matrix: reshape(take(take(weights, 1, last_first(ys)), 2, last_first(xs)), [out_channels, #ys, -1])})
        for y in range(stride_y) for x in range(stride_x)] ]],
    },
  },
}
