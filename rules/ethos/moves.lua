-- The transposes and pads that the NPU has, and the pads that Vela folds into their readers.
return {
  facts = {
    op = {
      -- A transpose swaps two axes of [n, h, w, c]. It can swap the channels only where the third axis is 1.
      npu_swaps = [[ [ [0, 2, 1, 3] ]
        + ([ [0, 1, 3, 2] ] if data.nhwc[1] == 1 else [])
        + ([ [0, 3, 2, 1] ] if data.nhwc[2] == 1 else [])]],
      nhwc_perm = [[range(4 - data.rank) + list(a + 4 - data.rank for a in attr('perm', []) if a in axes_of_data)]],
      -- Where the graph has no `perm`, the shapes tell.
      fitting_swaps = [[list(swap for swap in npu_swaps
        if (swap == nhwc_perm if has('perm', [0]) else result.nhwc == list(data.nhwc[a] for a in swap)))]],
      transposes_channels = "type == 'Transpose' and #fitting_swaps > 0 and fitting_swaps[0][3] != 3",

      given_pads = "given('pads', [])",
      pads_image = "data.rank in [3, 4] and result.channels == data.channels and all(p >= 0 for p in given_pads)",
      has_fill = "#inputs > 2 and inputs[2].dtype != ''",
      zero_point = "result.zero_points[0] if #result.zero_points > 0 else 0",
      fills_with_zero = [[let(fill = inputs[2], fill.constant and fill.elements == 1 and fill.dtype == data.dtype
        and (not fill.has_data or fill.data[0] == zero_point))]],
      pads_with_zero = "given('mode', 'constant') == 'constant' and (fills_with_zero if has_fill else zero_point == 0)",

      -- For a Pad that the NPU could make while it reads, [top, left, bottom, right]; otherwise empty.
      image_pads = [[list(given_pads[k] for k in [1, 2, 5, 6])
        if type == 'Pad' and on_npu and #given_pads == 8 and not has('axes') and data.quantized_like_result else [] ]],
      -- The same, of the Pad that writes this op's first input.
      input_pads = "flatten(o.image_pads for o in data.tensor.writers)",
      half_window = "list(window_span[k % 2] / 2 for k in range(4))",
      -- The NPU derives the rows that it reads from the window, so a short leading pad must be whole strides.
      leading_pads_fit = [[all(input_pads[a] == half_window[a] or half_window[a] <= window_strides[a]
        or multiple(input_pads[a], window_strides[a]) for a in range(2))]],
      absorbs_pad = [[on_npu and not window_padded and #input_pads == 4
        and all(input_pads[k] <= half_window[k] for k in range(4)) and leading_pads_fit]],
    },
  },
  rewrites = {
    rule "fold_pad" {
      match = "CONV_2D | DEPTHWISE_CONV_2D | Conv(Pad(x, ...), ...)",
      when = "absorbs_pad",
      ops = { { like = "root", inputs = "[x] + inputs[1:]", attrs = { pads = "input_pads" } } },
    },
    -- The padding counts in the averages, which a pool's own does not. So the pool becomes a depthwise convolution.
    rule "fold_pad_into_average" {
      match = "AVERAGE_POOL_2D | AveragePool(Pad(x, ...))",
      when = [[absorbs_pad and all(input_pads[k] in [0, half_window[k] ] for k in range(4))
        and short_strides and filter_fits]],
      facts = { one = "reshape(array([1], 'int8'), [1, 1, 1, 1])" },
      tensors = {
        ones = {
          data = "pad(one, [0, 0, 0, 0], [0, window_shape[0] - 1, window_shape[1] - 1, x.channels - 1], 1)",
          scales = "[1.0 / product(window_shape)]",
        },
      },
      ops = {
        { like = "root", type = "DEPTHWISE_CONV_2D", inputs = "[x, ones]", attrs = { pads = "input_pads" } },
      },
    },
  },
}
