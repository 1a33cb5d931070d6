-- Depthwise convolution where neighbouring outputs share no pairs of columns: with dilation, or in an image that is one
-- pixel wide. It lists a pixel's taps in scratch, and takes four channels at a time over those.
return {
  decisions = {
    kernel_variant = {
      rule "dsp_depthwise_taps" {
        first = true,
        when = [[dsp_is_depthwise and depth_multiplier == 1 and (dsp_is_narrow or not dsp_can_spread)
          and dsp_can_rescale]],
        use = "dsp_depthwise_taps", scratch = "8 * kernel_height * kernel_width",
      },
    },
  },
  templates = {
    dsp_depthwise_taps = [=[
$include(dsp_words)$(helper(include(dsp_saturate_text, shift = 0)))$(helper(include(dsp_filter_taps_text)))$\
$let(factors = [dsp_with_own_shift(c) for c in dsp_channels])
    const int8_t *weights = $(c_array(weights));
    const int32_t *factors = $(c_array(array(flatten(
      [wrapped32(f.gain * f.bias), f.multiplier, f.addend, f.shift + (f.gain << 8) - (1 << 31 if f.shift > 0 else 0)]
      for f in factors), 'int32')));
    for (int32_t x = 0; x < $out_width; x++) {
        $(prefix)_dsp_tap *end = call->scratch;
        for (int32_t k = 0, column = x * $stride_x - $pad_left; k < $kernel_width; k++, column += $dilation_x)
            for (int32_t y = 0; y < $kernel_height && column >= 0 && column < $in_width; y++)
                if (call->in[y])
                    *end++ = ($(prefix)_dsp_tap){.x = call->in[y] + column * $in_channels,
                        .weights = weights + (y * $kernel_width + k) * $in_channels};
        $(prefix)_dsp_filter_taps(call->scratch, end, factors, call->out + x * $in_channels, $in_channels, $\
$(hex((-in_zero & 0xFFFF) * 0x10001)));
    }
$include(dsp_bound_output, count = out_width * out_channels)
]=],
    dsp_filter_taps_text = [[
typedef struct $(prefix)_dsp_tap {
    const int8_t *x, *weights;
} $(prefix)_dsp_tap;

/* A channel's factors are its bias, multiplier and addend, and a word with its shift in the low byte, its gain above
 * that, and a sign that says whether negative halves round down. */
$(prefix)_dsp_inline int8_t $(prefix)_dsp_byte_of(int32_t total, const int32_t *factors) {
    total = (int32_t)((uint32_t)total * (uint16_t)(factors[3] >> 8) + (uint32_t)factors[0]);
    total = $(prefix)_dsp_add_top_word(factors[2] + ((total & factors[3]) >> 31), total, factors[1]);
    return $(prefix)_dsp_saturate_0(total >> (uint8_t)factors[3]);
}

/* One pixel. `zeros` has the input's negated zero point in each half. */
__attribute__((noinline)) static void $(prefix)_dsp_filter_taps(
    const $(prefix)_dsp_tap *taps, const $(prefix)_dsp_tap *end,
    const int32_t *factors, int8_t *out, int32_t channels, uint32_t zeros) {
    for (int32_t c = 0; c < channels; c += 4) {
        if (c > channels - 4)
            c = channels - 4;
        int32_t total_0 = 0, total_1 = 0, total_2 = 0, total_3 = 0;
        for (const $(prefix)_dsp_tap *tap = taps; tap != end; tap++) {
            uint32_t x = $(prefix)_dsp_load4(tap->x + c), weights = $(prefix)_dsp_load4(tap->weights + c);
$for(k, lanes in enumerate(['even', 'odd']))
            uint32_t x_$lanes = $(prefix)_dsp_add_$lanes(zeros, x), w_$lanes = $(prefix)_dsp_$lanes(weights);
            total_$k = $(prefix)_dsp_add_low_product(total_$k, x_$lanes, w_$lanes);
            total_$(k + 2) = $(prefix)_dsp_add_high_product(total_$(k + 2), x_$lanes, w_$lanes);
$end
        }
$for(k in range(4))
        out[c + $k] = $(prefix)_dsp_byte_of(total_$k, factors + 4 * (c + $k));
$end
    }
}
]],
  },
}
