-- A convolution takes a row a span of pixels at a time. It first lays the input under the span out in scratch, column
-- after column and with the padding filled in, so that each pixel's window is one stretch of that strip.
--
-- With dilation, only every so manyth pixel shares columns with the next. Such pixels make up a phase, and so do those
-- of a transposed convolution that use the same taps.
return {
  declare = {
    params = {
      mve_strip_bytes = { about = "The scratch that a convolution aims at. It takes more if three pixels need it." },
    },
  },
  params = { mve_strip_bytes = 1024 },
  facts = {
    op = {
      mve_transposed = "type == 'TRANSPOSE_CONV'",
      mve_taps = "(kernel_width - 1) / stride_x + 1 if mve_transposed else kernel_width",
      -- The input columns from one column of the strip to the next, and the strip's from one window to the next.
      mve_gap = "1 if mve_transposed else stride_x if kernel_width == 1 else dilation_x",
      mve_hop = "1 if mve_transposed else stride_x / gcd(stride_x, mve_gap)",
      mve_phases = "stride_x if mve_transposed else mve_gap / gcd(stride_x, mve_gap)",
      mve_phase_pixels = "(out_width - 1) / mve_phases + 1",
      -- Whether spans have pairs of pixels, and an odd one.
      mve_span_counts = "[1] if mve_phase_pixels == 1 else [2] if multiple(out_width, 2 * mve_phases) else [2, 1]",
    },
  },
  formulas = {
    -- A woven column of several words has so much more room, or a span would be mostly its margins.
    ["mve_span(column_bytes)"] = [[let(room = mve_strip_bytes * (1 if mve_transposed or mve_takes_dots else mve_planes),
      fit = (room / column_bytes - mve_taps) / mve_hop + 1,
      mve_phase_pixels if mve_phase_pixels <= max(fit, 3) else max(fit - fit % 2, 2))]],
    ["mve_strip_size(column_bytes)"] = "((mve_span(column_bytes) - 1) * mve_hop + mve_taps) * column_bytes",
  },
  templates = {
    -- Opens the loop over spans. Of a span's columns, `count` from `first` on are inside the input, from `start` on.
    mve_each_span = [[
$let(span = mve_span(column_bytes))
$if(mve_phases > 1)
for (int32_t phase = 0; phase < $mve_phases; phase++)
$end
for (int32_t x = $('phase' if mve_phases > 1 else '0'); x < $out_width; x += $(span * mve_phases)) {
    const int32_t rest = ($(out_width + mve_phases - 1) - x)$(c_over(mve_phases)), pixels = rest < $span ? rest : $span;
    const int32_t columns = pixels$(c_times(mve_hop))$(c_plus(mve_taps - mve_hop));
$if(mve_transposed)
    const int32_t left = (x$(c_plus(pad_left)))$(c_over(stride_x))$(c_plus(1 - mve_taps));
$else
    const int32_t left = x$(c_times(stride_x))$(c_plus(-pad_left));
$end
$if(mve_gap == 1)
    const int32_t before = left < 0 ? -left : 0, inside = $in_width - left;
$else
    const int32_t before = left < 0 ? ($(mve_gap - 1) - left) / $mve_gap : 0;
    const int32_t inside = ($(in_width + mve_gap - 1) - left) / $mve_gap;
$end
    const int32_t first = before < columns ? before : columns;
    const int32_t count = inside > first ? (inside < columns ? inside : columns) - first : 0;
    const int32_t start = count > 0 ? (left + first$(c_times(mve_gap)))$(c_times(in_channels)) : 0;
]],
    mve_pad_columns = [[
if (first > 0)
    $include(mve_fill)(strip, $in_zero, first * $column_bytes);
if (first + count < columns)
    $include(mve_fill)(strip + (first + count) * $column_bytes, $in_zero, (columns - first - count) * $column_bytes);
]],
  },
}
