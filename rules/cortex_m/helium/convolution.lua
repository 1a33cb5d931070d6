-- Convolutions and fully connected layers, as dot products of filters with the input or with a strip of it.
return {
  facts = {
    op = {
      -- A depthwise convolution of one channel is an ordinary one.
      mve_takes_dots = "type in ['CONV_2D', 'FULLY_CONNECTED'] or type == 'DEPTHWISE_CONV_2D' and in_channels == 1",
      mve_groups = "groups if type == 'CONV_2D' else 1",
      mve_group_in = "in_channels / mve_groups",
      mve_group_out = "out_channels / mve_groups",
      mve_column_bytes = "window_size * mve_group_in",
      -- Each window is a stretch of one input row as it is.
      mve_in_row = [[kernel_height == 1 and window_pads == [0, 0, 0, 0]
        and (kernel_width == 1 or dilation_x == 1 and mve_groups == 1)]],
      -- A filter's taps go column by column, like a strip.
      mve_filters = [[weights if type == 'FULLY_CONNECTED'
        else reshape(transpose(weights, [0, 2, 1, 3] if type == 'CONV_2D' else [3, 2, 1, 0]), [out_channels, -1])]],
      mve_constants = "mve_dot_constants(mve_filters, folded_biases, mve_groups)",
      mve_group_bytes = "mve_constants.bytes / mve_groups",
    },
  },
  templates = {
    mve_direct_dots = [[
$let(dots = include(mve_dots, depth = mve_filters.shape[1], channels = mve_group_out, in_step = stride_x * in_channels,
  out_step = out_channels, counts = [1] if pixel_count == 1 else [2, 1]))
    const int8_t *const constants = $(c_array(mve_constants));
$if(mve_groups == 1)
    $dots(call->in[0], call->out, call->pixels, constants);
$else
    for (int32_t g = 0; g < $mve_groups; g++)
        $dots(call->in[0] + g * $mve_group_in, call->out + g * $mve_group_out, call->pixels,
            constants + g * $mve_group_bytes);
$end
]],

    mve_strip_dots = [[
$let(dots = include(mve_dots, depth = mve_filters.shape[1], channels = mve_group_out,
  in_step = mve_hop * mve_column_bytes, out_step = mve_phases * out_channels, counts = mve_span_counts))
    const int8_t *const constants = $(c_array(mve_constants));
    int8_t *const strip = call->scratch;
    $include(mve_each_span, column_bytes = mve_column_bytes)
        $include(mve_pad_strip, top = 0, column_bytes = mve_column_bytes)
$if(mve_groups == 1)
        $include(mve_rows_to_strip, top = 0, channel = '', column_bytes = mve_column_bytes)
        $dots(strip, call->out + x * $out_channels, pixels, constants);
$else
        for (int32_t g = 0; g < $mve_groups; g++) {
            $include(mve_rows_to_strip, top = 0, channel = ' + g * ' + text(mve_group_in),
              column_bytes = mve_column_bytes)
            $dots(strip, call->out + x * $out_channels + g * $mve_group_out, pixels,
                constants + g * $mve_group_bytes);
        }
$end
    }
]],

    -- These two make a strip of the window's rows from `top` on.
    mve_pad_strip = [[
if (!call->in[$top] || !call->in[$(window_size - 1)]) {
    $include(mve_fill)(strip, $in_zero, columns * $column_bytes);
} else {
    $include(mve_pad_columns, column_bytes = column_bytes)
}
]],
    mve_rows_to_strip = [[
$let(each = 16 / mve_group_in, is_dense = mve_gap == 1 and mve_groups == 1)
for (int32_t y = $top; y < $window_size && count > 0; y++) {
    if (!call->in[y])
        continue;
    const int8_t *from = call->in[y] + start$channel;
    int8_t *to = strip + first * $column_bytes + $('(y - 1)' if top == 1 else 'y')$(c_times(mve_group_in));
$if(is_dense and column_bytes == in_channels)
    $include(mve_copy)(to, from, count$(c_times(in_channels)));
$elseif(is_dense and each >= 3 and 15 / in_channels * column_bytes + in_channels <= 256)
    static const uint8_t offsets[] = {$([k / in_channels * column_bytes + k % in_channels for k in range(16)])};
    $include(mve_scatter, from_step = each * in_channels, to_step = each * column_bytes)$\
(to, from, count$(c_times(in_channels)), offsets);
$else
    for (int32_t i = count; i > 0; i--, from += $(mve_gap * in_channels), to += $column_bytes) {
        $include(mve_copy_run, bytes = mve_group_in)
    }
$end
}
]],

    -- Takes `from_step` bytes at a time to their offsets: several columns, where each has only a few channels.
    mve_scatter = [[$include(mve_routine, name = 'scatter', about = 'Takes a row of few channels into a strip.',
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
