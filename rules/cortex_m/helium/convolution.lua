-- Convolutions and fully connected layers, as dot products of filters with the input or with a strip of it.
return {
  facts = {
    op = {
      -- A depthwise convolution of one channel is an ordinary one.
      mve_takes_dots = "has_weights and weight_zero == 0 and (type != 'DEPTHWISE_CONV_2D' or in_channels == 1)",
      mve_groups = "groups if type == 'CONV_2D' else 1",
      mve_group_in = "in_channels / mve_groups",
      mve_group_out = "out_channels / mve_groups",
      mve_column_bytes = "window_size * mve_group_in",
      -- Each window is a stretch of one input row as it is.
      mve_in_row = [[not mve_transposed and kernel_height == 1 and window_pads == [0, 0, 0, 0]
        and (kernel_width == 1 or dilation_x == 1 and mve_groups == 1)]],
      mve_scatters = [[mve_group_in <= 5 and mve_groups == 1 and mve_gap == 1 and window_size > 1
        and 15 / in_channels * mve_column_bytes + in_channels <= 256]],

      -- A filter's taps go column by column, like a strip. A transposed one is a smaller filter for each phase.
      mve_sets = "stride_y * stride_x if mve_transposed else mve_groups",
      mve_phase_filters = [[let(
        filled = pad(weights, [0, 0, 0, 0],
          [0, window_size * stride_y - kernel_height, mve_taps * stride_x - kernel_width, 0], 0),
        taps = reshape(filled, [out_channels, window_size, stride_y, mve_taps, stride_x, in_channels]),
        flipped = take(take(taps, 1, range(window_size - 1, -1, -1)), 3, range(mve_taps - 1, -1, -1)),
        reshape(transpose(flipped, [2, 4, 0, 3, 1, 5]), [mve_sets * out_channels, -1]))]],
      mve_filters = [[mve_phase_filters if mve_transposed
        else weights if type == 'FULLY_CONNECTED'
        else reshape(transpose(weights, [0, 2, 1, 3] if type == 'CONV_2D' else [3, 2, 1, 0]), [out_channels, -1])]],
      mve_first_sums = [[folded_biases if not mve_transposed
        else array([(bias - in_zero * total + (1 << 31)) % (1 << 32) - (1 << 31)
          for bias, total in zip(flatten(values(biases) for k in range(mve_sets)), values(sum(mve_filters, [1])))],
          'int32')]],
      mve_constants = "mve_dot_constants(mve_filters, mve_first_sums, mve_sets)",
      mve_set_bytes = "mve_constants.bytes / mve_sets",
    },
  },
  templates = {
    mve_in_place_dots = [[
$let(step = in_channels * (1 if type == 'FULLY_CONNECTED' else stride_x))
$let(dots = include(mve_dots, depth = mve_filters.shape[1], channels = mve_group_out, in_step = step,
  out_step = out_channels, counts = [1] if pixel_count == 1 else [2, 1]))
    const int8_t *const constants = $(c_array(mve_constants));
$if(mve_groups == 1)
    $dots(call->in[0], call->out, call->pixels, constants);
$else
    for (int32_t g = 0; g < $mve_groups; g++)
        $dots(call->in[0] + g * $mve_group_in, call->out + g * $mve_group_out, call->pixels,
            constants + g * $mve_set_bytes);
$end
]],

    mve_strip_dots = [[
$let(dots = include(mve_dots, depth = mve_filters.shape[1], channels = mve_group_out,
  in_step = mve_hop * mve_column_bytes, out_step = mve_phases * out_channels,
  counts = [1] if mve_phase_pixels == 1 else [2] if multiple(out_width, 2 * mve_phases) else [2, 1]))
    const int8_t *const constants = $(c_array(mve_constants));
    int8_t *const strip = call->scratch;
    $include(mve_each_span, column_bytes = mve_column_bytes)
        if (!call->in[0] || !call->in[$(window_size - 1)]) {
            $include(mve_fill)(strip, $in_zero, columns * $mve_column_bytes);
        } else {
            $include(mve_pad_columns, column_bytes = mve_column_bytes)
        }
        for (int32_t g = 0; g < $mve_groups; g++) {
            for (int32_t y = 0; y < $window_size; y++) {
                if (!call->in[y] || count == 0)
                    continue;
                const int8_t *from = call->in[y] + start + g * $mve_group_in;
                int8_t *to = strip + first * $mve_column_bytes + y * $mve_group_in;
                $include(mve_row_to_strip)
            }
$if(mve_transposed)
            const int32_t set = (call->row + $pad_top) % $stride_y * $stride_x + (x + $pad_left) % $stride_x;
$end
            $dots(strip, call->out + x * $out_channels + g * $mve_group_out, pixels,
                constants + $('set' if mve_transposed else 'g') * $mve_set_bytes);
        }
    }
]],
    mve_row_to_strip = [[
$if(window_size == 1 and mve_gap == 1 and mve_groups == 1)
$include(mve_copy)(to, from, count * $in_channels);
$elseif(mve_scatters)
$let(each = 16 / in_channels)
$include(mve_scatter, from_step = each * in_channels, to_step = each * mve_column_bytes)(to, from, count * $in_channels,
    $(c_array(array([k / in_channels * mve_column_bytes + k % in_channels for k in range(16)], 'uint8'))));
$else
for (int32_t i = 0; i < count; i++, from += $(mve_gap * in_channels), to += $mve_column_bytes) {
    $include(mve_copy_run, bytes = mve_group_in)
}
$end
]],

    -- Takes `from_step` bytes at a time to their offsets: several columns, where each has only a few channels.
    mve_scatter = [[$include(mve_routine, name = 'scatter',
      parameters = ['int8_t *to', 'const int8_t *from', 'int32_t bytes', 'const uint8_t *offsets'],
      code = include(mve_scatter_code, from_step = from_step, to_step = to_step))]],
    mve_scatter_code = [[
"   vldrb.u8 q1, [r3]\n"
"   subs r2, #16\n"
"   ble 2f\n"
"1: vldrb.u8 q0, [r1], #$from_step\n"
"   vstrb.8 q0, [r0, q1]\n"
"   add r0, #$to_step\n"
"   subs r2, #$from_step\n"
"   bgt 1b\n"
"2: adds r2, #16\n"
"   vctp.8 r2\n"
"   vpstt\n"
"   vldrbt.u8 q0, [r1]\n"
"   vstrbt.8 q0, [r0, q1]\n"
"   bx lr\n"
]],
  },
}
