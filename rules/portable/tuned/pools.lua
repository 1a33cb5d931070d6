-- Pools, and means over an image.
return {
  decisions = {
    kernel_variant = {
      rule "tuned_pool" {
        before = "none", use = "tuned_pool",
        when = "is_pool and not global_pool and kernel_height * kernel_width <= 64",
      },
      rule "tuned_whole_image" {
        before = "none", when = "(global_pool or spatial_mean) and in_width > 1", use = "tuned_whole_image",
        scratch = "4 * in_channels",
      },
    },
  },
  templates = {
    tuned_whole_image = [[
    int32_t *totals = call->scratch;
    for (int32_t c = 0; call->row == 0 && c < $in_channels; c++)
        totals[c] = $(-128 if type == 'MAX_POOL_2D' else 0);
    $(tuned_function('void', 'take_row', include(tuned_take_row)))(call->in[0], totals);
$include(image_bytes)
]],
    tuned_take_row = [=[
$let(rounds = in_width / 8 if in_width > 16 else 0)
(const int8_t *row, int32_t *totals) {
    for (int32_t *end = totals + $in_channels; totals != end; totals++, row++) {
        int32_t value = *totals, at = 0;
$if(rounds > 0)
        while (at != $(8 * rounds * in_channels)) {
$for(k in range(8))
            $include(tuned_take_pixel)
$end
        }
$end
$for(k in range(in_width - 8 * rounds))
        $include(tuned_take_pixel)
$end
        *totals = value;
    }
}
]=],
    tuned_take_pixel = [[
$include(tuned_take, element = 'row[at]')
at += $in_channels;
$(prefix)_keep(at);
]],
    tuned_take = [[
$if(type == 'MAX_POOL_2D')
value = $element > value ? $element : value;
$else
value += $element;
$end
$(prefix)_keep(value);
]],

    -- Outputs whose windows are cut alike share a list of taps, which is filled up with its first.
    tuned_pool = [=[
$let(size = kernel_height * kernel_width, last_inside = (in_width + pad_left - kernel_width) / stride_x)
$let(run = tuned_function('void', pool_name, include(tuned_pool_run)))
    int8_t *out = call->out;
    for (int32_t p = 0, pixels; p < $out_width; p += pixels, out += pixels * $in_channels) {
        const int32_t left = p$(c_times(stride_x))$(c_plus(-pad_left)), first = left < 0 ? 0 : left;
        const int32_t end = left + $kernel_width < $in_width ? left + $kernel_width : $in_width;
        const int8_t *taps[$size] = {0};
        int32_t count = 0;
        for (int32_t i = 0; i < $kernel_height; i++)
            for (int32_t x = first; call->in[i] && x < end; x++)
                taps[count++] = call->in[i] + x * $in_channels;
        for (int32_t k = count; k < $size; k++)
            taps[k] = taps[0];
        pixels = end - first == $kernel_width ? $(min(last_inside + 1, out_width)) - p : 1;
        $run(taps, out, pixels$if(type != 'MAX_POOL_2D'), count$end);
    }
]=],
    tuned_pool_run = [=[
$let(size = kernel_height * kernel_width, is_max = type == 'MAX_POOL_2D')
(const int8_t *const *taps, int8_t *out, int32_t pixels$if(not is_max), int32_t count$end) {
$if(not is_max)
$let(reciprocals = array([((1 << 23) - 1) / n + 1 for n in range(1, size + 1)], 'int32'))
    /* Rounded up, this divides every total exactly. */
    const int32_t reciprocal = $(c_array(reciprocals))[count - 1];
    const int32_t half = count / 2, share = count + 1 - $size;
$end
    for (int32_t start = 0; pixels > 0; pixels--, start += $(stride_x * in_channels if out_width > 1 else 0)) {
        for (int32_t at = start; at != start + $in_channels; at++) {
            int32_t value = taps[0][at]$if(not is_max) * share$end;
$for(k in range(1, size))
            $include(tuned_take, element = 'taps[' + text(k) + '][at]')
$end
$if(not is_max)
            value = value < 0 ? -((half - value) * reciprocal >> 23) : (half + value) * reciprocal >> 23;
$end
$if(out_min > -128)
            value = value < $out_min ? $out_min : value;
$end
$if(out_max < 127)
            value = value > $out_max ? $out_max : value;
$end
            *out++ = (int8_t)value;
        }
    }
}
]=],
  },
}
