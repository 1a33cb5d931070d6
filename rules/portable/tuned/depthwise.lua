-- Depthwise convolution, a channel at a time along the row. Each input is loaded once for a row of output, and goes
-- into all the sums that it belongs to.
--
-- A step takes `tuned_stride` columns and completes one output. With dilation the outputs fall into phases, each of
-- which reads only columns that are a dilation apart, and so has a filter without gaps.
return {
  facts = {
    op = {
      tuned_phase_count = "dilation_x / gcd(stride_x, dilation_x)",
      tuned_stride = "stride_x / gcd(stride_x, dilation_x)",
      tuned_open_sums = "(kernel_width - 1) / tuned_stride + 1",
      -- A row in the padding is read as another, with weights of 0, so there must be another.
      tuned_always_has_row = [[all(any(y >= 0 and y < in_height
        for y in range(top, top + kernel_height * dilation_y, dilation_y))
        for top in range(-pad_top, out_height * stride_y - pad_top, stride_y))]],
    },
  },
  decisions = {
    kernel_variant = {
      rule "tuned_depthwise" {
        after = "tuned_convolution", use = "tuned_depthwise",
        when = [[type == 'DEPTHWISE_CONV_2D' and kernel_height * kernel_width <= 81 and tuned_row_is_short
          and tuned_always_has_row and tuned_can_weigh]],
      },
    },
  },
  templates = {
    tuned_depthwise = [[
    $include(tuned_scaling_constant, scales = tuned_scales, first = 0)
    $(tuned_function('void', 'slide', include(tuned_slide)))(call, $\
$(c_array(transpose(weights, [3, 1, 2, 0]))),
        $(tuned_words(tuned_starts(weight_sums, -in_zero))), &scaling);
]],
    -- The first steps complete no output, and those of them that lie in the padding are `skipped`.
    tuned_slide = [=[
$include(tuned_scaling)
$let(column = dilation_x * in_channels, out_step = tuned_phase_count * out_channels, last = tuned_open_sums - 1)
$let(skipped = min(pad_left / dilation_x / tuned_stride, last) if tuned_phase_count == 1 else 0)
$let(left = pad_left * in_channels - skipped * tuned_stride * column)
(const $(prefix)_call *call, const int8_t *weights, const uint32_t *starts, const $(prefix)_scaling *scaling) {
    const int8_t *const *some = call->in;
    while (!*some)
        some++;
$for(i in range(kernel_height))
    const int8_t *const row$i = call->in[$i] ? call->in[$i] : *some;
$end
    uint8_t *const out = (uint8_t *)call->out;
    const $(prefix)_scale *scale = scaling->scales;
    for (int32_t o = 0; o < $out_channels; o++, weights += $tuned_depth$if(per_channel), scale++$end) {
$for(i in range(kernel_height))
$let(names = ['w' + text(i) + '_' + text(j) for j in range(kernel_width)])
        int32_t $([name + ' = 0' for name in names]);
        if (call->in[$i]) {
$for(j, name in enumerate(names))
            $name = weights[$(i * kernel_width + j)];
$end
        }
$end
        const uint32_t start = starts[o];
        for (int32_t phase = 0; phase < $(min(tuned_phase_count, out_width)); phase++) {
            int32_t $(['sum' + text(k) + ' = 0' for k in range(last + 1)]);
            int32_t at = phase * $(stride_x * in_channels)$(c_plus(-left)) + o$(c_over(depth_multiplier));
            int32_t to = phase * $out_channels - $((last - skipped) * out_step) + o;
            do {
$for(first in range(min(tuned_stride, kernel_width)))
                if ((uint32_t)at < $(in_width * in_channels)) {
                    int32_t x, product;
$for(i in range(kernel_height))
                    x = row$i[at]$(c_plus(-in_zero));
                    $(prefix)_keep(x);
$for(j in range(first, kernel_width, tuned_stride))
                    product = w$(i)_$j;
                    $(prefix)_keep(product);
                    sum$(j / tuned_stride) += product * x;
                    $(prefix)_keep(sum$(j / tuned_stride));
$end
$end
                }
                at += $(column * (1 if first + 1 < kernel_width else tuned_stride - first));
$end
                if (to >= 0) {
                    const uint32_t distance = start + (uint32_t)sum$last;
                    $include(tuned_byte, byte = 'out[to]', distance = 'distance', scaling = 'scaling',
                      min = text(out_min), max = text(out_max))
                }
$for(k in range(last))
                sum$(last - k) = sum$(last - k - 1);
$end
                sum0 = 0;
                to += $out_step;
            } while (to < $(out_width * out_channels));
        }
    }
}
]=],
  },
}
