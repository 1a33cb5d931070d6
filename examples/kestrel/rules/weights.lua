-- Weights and scales, in the order in which the array reads them.
return {
  formulas = {
    -- The array with its axis padded to a multiple of `count`, and then cut in two: blocks, and what is in one.
    ["cut(a, axis, count)"] = [[let(
      none = [0 for n in a.shape],
      more = [-n % count if k == axis else 0 for k, n in enumerate(a.shape)],
      reshape(pad(a, none, more, weight_zero), a.shape[:axis] + [-1, count] + a.shape[axis + 1:]))]],
    -- From [n, height, width, channels] to the shape that `blocked_shape` gives.
    ["blocked(a)"] = "transpose(cut(a, 3, min(a.shape[3], lanes)), [0, 3, 1, 2, 4])",
    -- A row of bytes for each number.
    ["column(numbers, dtype)"] = "reinterpret(reshape(array(numbers, dtype), [-1, 1]), 'int8')",
  },
  facts = {
    op = {
      -- The array knows no groups, so each group's filters get zeros for the channels of the others.
      whole_filters = [[reshape(weights, [out_channels, 1, 1, in_channels]) if type == 'FULLY_CONNECTED' else let(
        outs = out_channels / groups, ins = in_channels / groups,
        join([pad(weights[g * outs:(g + 1) * outs], [0, 0, 0, g * ins], [0, 0, 0, (groups - 1 - g) * ins], 0)
          for g in range(groups)], 0))]],
      -- [output block, input block, row, column], and in each cell [input lane, output lane].
      mixing_filters = [[let(cells = transpose(cut(blocked(whole_filters), 0, lanes), [0, 2, 3, 4, 5, 1]),
        reshape(cells, cells.shape[:4] + [-1]))]],
      packed_filters = "blocked(weights) if type == 'DEPTHWISE_CONV_2D' else mixing_filters",
      -- A cell for each output block, with nine bytes for each lane.
      packed_scales = [[let(
        rows = join([column(values(biases), 'int32'), column(multipliers, 'int32'), column(shifts, 'int8')], 1),
        reshape(cut(rows, 0, lanes), [1, -1, 1, 1, 9 * lanes]))]],
    },
  },
}
