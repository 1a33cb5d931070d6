-- Pools and means, four channels at a time. Where the channels are no multiple of four, the last four overlap those
-- before them. Up to 256 bytes can be added in the half of a word.
return {
  facts = {
    op = {
      dsp_is_max = "type == 'MAX_POOL_2D'",
      dsp_fours = "align(in_channels, 4) / 4",
      -- The words of scratch in which four channels are carried from row to row.
      dsp_carried_words = "1 if dsp_is_max else 2 if in_height * in_width <= 256 else 4",
    },
  },
  decisions = {
    kernel_variant = {
      rule "dsp_small_max_pool" {
        first = true,
        when = "dsp_is_max and not global_pool and in_channels >= 4 and max(kernel_shape) <= 3",
        use = "dsp_small_max_pool",
      },
      rule "dsp_pool" {
        after = "dsp_small_max_pool",
        when = "is_pool and not global_pool and in_channels >= 4 and (dsp_is_max or product(kernel_shape) <= 256)",
        use = "dsp_pool",
      },
      rule "dsp_whole_image" {
        first = true,
        when = "(global_pool or spatial_mean) and in_channels >= 4 and in_width <= 256 and in_height <= 4 * KiB",
        use = "dsp_whole_image", scratch = "4 * dsp_carried_words * dsp_fours", walk = "sums",
      },
    },
  },
  templates = {
    dsp_each_four = [[
for (int32_t c = 0; c < $in_channels; c += 4) {
$if(not multiple(in_channels, 4))
    if (c > $(in_channels - 4))
        c = $(in_channels - 4);
$end
]],
    dsp_take_in = [[
$if(dsp_is_max)
most = $(prefix)_dsp_max4(most, $(prefix)_dsp_load4($at));
$else
uint32_t bytes = $(prefix)_dsp_load4($at);
even = $(prefix)_dsp_add_even(even, bytes);
odd = $(prefix)_dsp_add_odd(odd, bytes);
$end
]],
    dsp_halves = "{(int16_t)even, (int16_t)odd, (int32_t)even >> 16, (int32_t)odd >> 16}",
    dsp_average = "(int8_t)(($total + ($total > 0 ? $count / 2 : -($count / 2))) / $count)",

    -- Reading a value twice does not change a maximum, so a tap in the padding reads the nearest one inside.
    dsp_small_max_pool = [[
$include(dsp_words)$\
    const int8_t *const *real = call->in;
    while (!*real)
        real++;
$for(y in range(kernel_height))
    const int8_t *row_$y = call->in[$y] ? call->in[$y] : *real;
$end
    int8_t *out = call->out;
    for (int32_t x = $(-pad_left); x < $(out_width * stride_x - pad_left); x += $stride_x, out += $in_channels) {
$for(k in range(kernel_width))
$let(column = 'x + ' + text(k), last = (out_width - 1) * stride_x - pad_left + k)
        int32_t at_$k = ($if(k < pad_left)$column < 0 ? 0 : $end$\
$if(last >= in_width)$column >= $in_width ? $(in_width - 1) : $end$column) * $in_channels;
$end
        $include(dsp_each_four)
            uint32_t most = $(prefix)_dsp_load4(row_0 + c + at_0);
$for(y in range(kernel_height) for k in range(kernel_width) if y + k > 0)
            $include(dsp_take_in, at = 'row_' + text(y) + ' + c + at_' + text(k))
$end
            $(prefix)_dsp_store4(out + c, most);
        }
    }
$include(dsp_bound_output, count = out_width * out_channels)
]],

    dsp_pool = [[
$include(dsp_words)$\
    const int8_t *const *rows = call->in, *const *rows_end = rows + $kernel_height;
    while (!rows[0])
        rows++;
    while (!rows_end[-1])
        rows_end--;
    int8_t *out = call->out;
    for (int32_t x = $(-pad_left); x < $(out_width * stride_x - pad_left); x += $stride_x, out += $in_channels) {
        int32_t first = x < 0 ? 0 : x;
        int32_t columns = (x + $kernel_width < $in_width ? x + $kernel_width : $in_width) - first;
        $include(dsp_each_four)
            uint32_t $if(dsp_is_max)most = 0x80808080$else$()even = 0, odd = 0$end;
            const int8_t *const *row = rows;
            do {
                const int8_t *at = *row + first * $in_channels + c, *last = at + (columns - 1) * $in_channels;
                for (;; at += $in_channels) {
                    $include(dsp_take_in, at = 'at')
                    if (at == last)
                        break;
                }
            } while (++row != rows_end);
$if(dsp_is_max)
            $(prefix)_dsp_store4(out + c, most);
$else
            int32_t count = columns * (int32_t)(rows_end - rows);
            int32_t totals[] = $include(dsp_halves);
$for(k in range(4))
            out[c + $k] = $include(dsp_average, total = 'totals[' + text(k) + ']', count = 'count');
$end
$end
        }
    }
$include(dsp_bound_output, count = out_width * out_channels)
]],

    dsp_whole_image = [[
$let(words = dsp_carried_words, count = in_height * in_width)
$include(dsp_words)$\
    const int8_t *row = call->in[0];
    uint32_t *carried = call->scratch;
    if (call->row == 0)
        memset(carried, $(128 if dsp_is_max else 0), $(4 * words * dsp_fours));
    $include(dsp_each_four)
$if(dsp_is_max)
        uint32_t most = *carried;
$else
        uint32_t even = $('carried[0]' if words == 2 else '0'), odd = $('carried[1]' if words == 2 else '0');
$end
#pragma GCC unroll 8
        for (int32_t x = 0; x < $in_width; x++) {
            $include(dsp_take_in, at = 'row + c + x * ' + text(in_channels))
        }
$if(dsp_is_max)
        *carried++ = most;
$elseif(words == 2)
        *carried++ = even;
        *carried++ = odd;
$else
        int32_t totals[] = $include(dsp_halves);
$for(k in range(4))
        *carried++ += (uint32_t)totals[$k];
$end
$end
    }
    if (call->row < $(in_height - 1))
        return;
    carried = call->scratch;
    $include(dsp_each_four)
$if(dsp_is_max)
        $(prefix)_dsp_store4(call->out + c, *carried++);
$else
$if(words == 2)
        uint32_t even = carried[0], odd = carried[1];
        int32_t totals[] = $include(dsp_halves);
$else
        const int32_t *totals = (const int32_t *)carried;
$end
        for (int k = 0; k < 4; k++) {
$if(type == 'MEAN')
$include(rescale)$include(finish)$\
            static const $(prefix)_range range = $include(output_range);
            int32_t mean = $(prefix)_rescale(totals[k] - $(count * in_zero), $(multipliers[0]), $(shifts[0]));
            call->out[c + k] = $(prefix)_finish(mean, &range);
$else
            call->out[c + k] = $include(dsp_average, total = 'totals[k]', count = text(count));
$end
        }
        carried += $words;
$end
    }
$include(dsp_bound_output, count = in_channels)
]],
  },
}
