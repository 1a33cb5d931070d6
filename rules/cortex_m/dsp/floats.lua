-- Quantising floats. Whether there is a floating-point unit is known only to the C compiler.
return {
  decisions = {
    kernel_variant = {
      -- With a floating-point unit, a product is as fast as that table.
      rule "tuned_dequantize" { remove = true },
      rule "dsp_quantize" {
        first = true,
        when = [[type == 'QUANTIZE' and data.dtype == 'float32' and result.dtype == 'int8'
          and multiple(block_alignment, 4)]],
        use = "dsp_quantize",
      },
    },
  },
  templates = {
    dsp_quantize = [[
$include(dsp_words)$(helper(include(dsp_saturate_text, shift = 1)))$(helper(include(dsp_quantize_text)))$\
    $(prefix)_dsp_quantize(call->in[0], call->out, call->pixels * $out_channels, $(result.scale)f, $out_zero);
]],
    dsp_quantize_text = [[
/* Twice the value, towards zero and within 16 bits. What is not a number counts as too low. */
$(prefix)_dsp_inline int32_t $(prefix)_dsp_halves_in(float value) {
    if (!(value > -512))
        return -1024;
#ifdef __ARM_FP
    int32_t halves;
    __asm__("vcvt.s16.f32 %1, %1, #1\n vmov %0, %1" : "=r"(halves), "+t"(value));
    return halves;
#else
    return value > 512 ? 1024 : (int32_t)(2 * value);
#endif
}

static void $(prefix)_dsp_quantize(const int8_t *floats, int8_t *out, int32_t count, float scale, int32_t zero) {
#pragma GCC unroll 4
    for (int8_t *end = out + count; out != end; out++, floats += 4) {
        float value;
        memcpy(&value, __builtin_assume_aligned(floats, 4), sizeof value);
        int32_t halves = $(prefix)_dsp_halves_in(value / scale);
        *out = $(prefix)_dsp_saturate_1(halves + (halves >> 31) + 2 * zero + 1);
    }
}
]],
  },
}
