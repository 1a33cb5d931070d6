-- A transposed convolution is an ordinary one with a smaller filter for each phase of the output's rows and columns.
--
-- Where the stride does not divide the kernel, the later phases lack the first row or column of their window. So the
-- phases of an axis are of two kinds at most, and each pair of kinds has a routine.
return {
  facts = {
    op = {
      -- By phase down, phase across, output channel, column, row and input channel.
      mve_phase_filters = [[let(
        filled = pad(weights, [0, 0, 0, 0],
          [0, window_size * stride_y - kernel_height, mve_taps * stride_x - kernel_width, 0], 0),
        taps = reshape(filled, [out_channels, window_size, stride_y, mve_taps, stride_x, in_channels]),
        flipped = take(take(taps, 1, range(window_size - 1, -1, -1)), 3, range(mve_taps - 1, -1, -1)),
        transpose(flipped, [2, 4, 0, 3, 1, 5]))]],
    },
  },
  formulas = {
    ["mve_phase_kinds(size, stride)"] = [[let(full = size % stride if size > stride and size % stride > 0 else stride,
      [kind for kind in [{first: 0, stop: full, lacks: 0}, {first: full, stop: stride, lacks: 1}]
        if kind.first < kind.stop])]],
    ["mve_kind_constants(down, across)"] = [[let(
      phases = slice(slice(mve_phase_filters, 0, down.first, down.stop), 1, across.first, across.stop),
      taps = slice(slice(phases, 3, across.lacks, mve_taps), 4, down.lacks, window_size),
      sums = values(biases - in_zero * sum(taps, [3, 4, 5])),
      mve_dot_constants(reshape(taps, [#sums, -1]), array([wrapped32(s) for s in sums], 'int32'),
        #sums / out_channels))]],
  },
  templates = {
    mve_transposed_dots = [[
    int8_t *const strip = call->scratch;
    const int32_t row_phase = (call->row + $pad_top) % $stride_y;
$for(down in mve_phase_kinds(kernel_height, stride_y))
$let(column_bytes = (window_size - down.lacks) * in_channels)
    if (row_phase >= $(down.first) && row_phase < $(down.stop)) {
        $include(mve_each_span, column_bytes = mve_column_bytes)
            const int32_t column_phase = (x + $pad_left) % $stride_x;
            $include(mve_pad_strip, top = down.lacks, column_bytes = column_bytes)
            $include(mve_rows_to_strip, top = down.lacks, channel = '', column_bytes = column_bytes)
$for(across in mve_phase_kinds(kernel_width, stride_x))
$let(constants = mve_kind_constants(down, across), width = across.stop - across.first)
$let(dots = include(mve_dots, depth = (mve_taps - across.lacks) * column_bytes, channels = out_channels,
  in_step = column_bytes, out_step = stride_x * out_channels, counts = mve_span_counts))
            if (column_phase >= $(across.first) && column_phase < $(across.stop)) {
                const int32_t set = (row_phase - $(down.first)) * $width + column_phase - $(across.first);
                $dots(strip + $(across.lacks * column_bytes), call->out + x * $out_channels, pixels,
                    $(c_array(constants)) + set * $(constants.bytes / width / (down.stop - down.first)));
            }
$end
        }
    }
$end
]],
  },
}
