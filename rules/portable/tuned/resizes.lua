-- Resizes. Where each output column reads is worked out in advance.
return {
  facts = {
    op = {
      -- The widest unit that every pixel of both images is aligned for.
      tuned_pixel_unit = "gcd([4, row_alignment, in_channels])",
    },
  },
  decisions = {
    kernel_variant = {
      -- A call of memcpy costs more than a short pixel does.
      rule "tuned_nearest" {
        before = "none", use = "tuned_nearest",
        when = "type == 'RESIZE_NEAREST_NEIGHBOR' and in_channels <= 16 * tuned_pixel_unit",
      },
      rule "tuned_bilinear" {
        before = "none", when = "type == 'RESIZE_BILINEAR' and out_width > in_width", use = "tuned_bilinear",
      },
    },
  },
  templates = {
    tuned_nearest = [[
$include(tuned_thumb)$\
$let(unit = tuned_pixel_unit)
    const int32_t *source = $(c_array(array([x * in_channels for x in nearest_sources(2)], 'int32')));
    const int8_t *const in = call->in[0];
    for (int8_t *out = call->out, *end = out + $(out_width * in_channels); out != end; out += $in_channels) {
        const int8_t *const from = $(prefix)_known_aligned(in + *source++, $unit);
        int8_t *const to = $(prefix)_known_aligned(out, $unit);
$for(k in range(0, in_channels, unit))
$if(unit == 1)
        to[$k] = from[$k];
$else
        memcpy(to$(c_plus(k)), from$(c_plus(k)), $unit);
$end
$end
    }
]],

    -- Where an image grows, several outputs lie between two columns, so the rows are blended once for each column.
    tuned_bilinear = [[
    const int32_t *const rows = $(c_array(array(bilinear_places(1), 'int32')));
    const int32_t down = rows[call->row] & 1023;
    for (int32_t c = 0; c < $in_channels; c++)
        $(tuned_function('void', 'stretch', include(tuned_stretch)))(call->in[0] + c, call->in[down > 0] + c, down,
            call->out + c);
]],
    tuned_stretch = [=[
$let(places = bilinear_places(2), columns = [(place + 1023) / 1024 for place in places])
(const int8_t *upper, const int8_t *lower, int32_t down, int8_t *out) {
    /* One channel of a row. Each output lies so many 1024ths before column `at`, and -1 leads to the next column. */
    const int32_t *lag = $(c_array(array(flatten([-1 for k in range(column - before)] + [1024 * column - place]
      for place, column, before in zip(places, columns, [0] + columns[:-1])), 'int32')));
    int32_t at = 0, blend = upper[0] * 1024 + (lower[0] - upper[0]) * down, rise = 0;
    for (int32_t to = 0; to != $(out_width * in_channels); to += $in_channels) {
        int32_t back;
        while ((back = *lag++) < 0) {
            at += $in_channels;
            const int32_t next = upper[at] * 1024 + (lower[at] - upper[at]) * down;
            rise = next - blend;
            blend = next;
        }
        const int32_t sum = blend * 1024 - rise * back;
        out[to] = (int8_t)((sum + (INT32_C(1) << 19) - (sum < 0)) >> 20);
    }
}
]=],
  },
}
