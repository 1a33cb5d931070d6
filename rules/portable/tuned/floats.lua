-- QUANTIZE and DEQUANTIZE for a core on which a division of floats takes some 500 instructions, and a product 200.
return {
  decisions = {
    kernel_variant = {
      rule "tuned_quantize" {
        before = "none", use = "tuned_quantize",
        when = "type == 'QUANTIZE' and not is_lookup and result.scale > 1e-18 and result.scale < 1e18",
      },
      rule "tuned_dequantize" {
        before = "none", use = "tuned_dequantize",
        when = "type == 'DEQUANTIZE' and result.elements >= 256 and data.scale < 1e18",
      },
    },
  },
  templates = {
    -- The top 16 bits of a float's mantissa, times as many of the scale's reciprocal, are low by up to one part in
    -- 2^14. Only where that could change the rounding is the float divided.
    tuned_quantize = [[
$include(tuned_thumb)
$include(steps_of_float)
$let(power = exponent(1 / result.scale, 52), reciprocal = mantissa(1 / result.scale, 52) - 1 >> 36)
    const int8_t *in = call->in[0];
    for (int8_t *out = call->out, *end = out + call->pixels * $out_channels; out != end; in += 4) {
        uint32_t bits;
        memcpy(&bits, $(prefix)_known_aligned(in, $(min(row_alignment, 4))), 4);
        const int32_t shift = $(142 - power) - (int32_t)(bits << 1 >> 24);
        int32_t steps = 0;
        if (shift < 32) {
            /* With 16 bits of fraction, and a half added. */
            const uint32_t quotient = ((bits << 8 >> 16 | 0x8000) * $reciprocal >> (shift & 31)) + 0x8000;
            steps = (int32_t)(quotient >> 16);
            if ($(prefix)_rarely(shift < 6 || (int32_t)((quotient + (quotient >> 14) + 16) >> 16) != steps))
                steps = $(prefix)_steps_of_float(in, $(result.scale)f);
            else if (bits >> 31)
                steps = -steps;
        }
        steps += $out_zero;
        *out++ = (int8_t)(steps < $out_min ? $out_min : steps > $out_max ? $out_max : steps);
    }
]],

    tuned_dequantize = [[
$include(tuned_thumb)
$let(lowest = data.lowest)
    const float *table = $(c_array(array(
      [single(((byte - lowest) % 256 + lowest - in_zero) * data.scale) for byte in range(256)], 'float32')));
    int8_t *out = call->out;
    for (const int8_t *in = call->in[0], *end = in + call->pixels * $out_channels; in != end; in++, out += 4)
        memcpy($(prefix)_known_aligned(out, $(min(row_alignment, 4))), table + (uint8_t)*in, 4);
]],
  },
}
