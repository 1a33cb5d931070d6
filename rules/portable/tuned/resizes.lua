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
        before = "none", use = "tuned_bilinear",
        when = "type == 'RESIZE_BILINEAR' and not aligns_corners and out_width in [n * in_width for n in [2, 4, 8] ]",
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

    -- The rows are blended once for each column, and the outputs between two columns lie at the same fractions.
    tuned_bilinear = [[
    const int32_t *const rows = $(c_array(array(bilinear_places(1), 'int32')));
    const int32_t down = rows[call->row] & 1023;
    for (int32_t c = 0; c < $in_channels; c++)
        $(tuned_function('void', 'stretch', include(tuned_stretch)))(call->in[0] + c, call->in[down > 0] + c, down,
            call->out + c);
]],
    tuned_stretch = [=[
$let(ratio = out_width / in_width, before = ratio / 2 if half_pixel else 0)
(const int8_t *upper, const int8_t *lower, int32_t down, int8_t *out) {
    /* One channel of a row. A blend has 10 bits of fraction, and a sum 20. */
    int32_t blend = *upper * 1024 + (*lower - *upper) * down, sum, to = 0;
$include(tuned_repeat_blend, times = before)
    for (const int8_t *const last = upper + $((in_width - 1) * in_channels); upper != last;) {
        upper += $in_channels;
        lower += $in_channels;
        const int32_t rise = *upper * 1024 + (*lower - *upper) * down - blend;
        sum = blend * 1024$if(half_pixel) + rise * $(512 / ratio)$end;
$for(k in range(ratio))
$if(k > 0)
        sum += rise * $(1024 / ratio);
$end
        $include(tuned_put_sum)
$end
        blend += rise;
    }
$include(tuned_repeat_blend, times = ratio - before)
}
]=],
    -- Outputs beyond the first or the last column have its value.
    tuned_repeat_blend = [[
$if(times > 0)
    sum = blend * 1024;
$end
$for(k in range(times))
    $include(tuned_put_sum)
$end
]],
    tuned_put_sum = [[
out[to] = (int8_t)((sum + (INT32_C(1) << 19) - (sum < 0)) >> 20);
to += $in_channels;
]],
  },
}
