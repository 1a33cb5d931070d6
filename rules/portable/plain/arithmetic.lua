-- The arithmetic that kernels share. Each helper is two templates: the one to include, and its C.
-- The C takes integers to be two's complement and `>>` to keep the sign, as every compiler has them.
return {
  templates = {
    rescale = "$(helper(include(rescale_text)))",
    rescale_text = [[
/* a * b / 2^31, with halves upward. */
static inline int32_t $(prefix)_high_product(int32_t a, int32_t b) {
    return (int32_t)(((int64_t)a * b + (INT32_C(1) << 30)) >> 31);
}

/* x * multiplier * 2^(shift - 31). It is rounded twice, as TFLite Micro has it; one rounding gives other bytes. */
static inline int32_t $(prefix)_rescale(int32_t x, int32_t multiplier, int shift) {
    if (shift >= 0)
        return $(prefix)_high_product((int32_t)((uint32_t)x << shift), multiplier);
    x = $(prefix)_high_product(x, multiplier);
    return (((x - (x < 0)) >> (-shift - 1)) + 1) >> 1;
}
]],

    finish = "$(helper(include(finish_text)))",
    finish_text = [[
/* An output's zero point, and its bounds with the activation. */
typedef struct $(prefix)_range {
    int16_t zero, min, max;
} $(prefix)_range;

/* The byte for a value that is in the output's steps. */
static inline int8_t $(prefix)_finish(int32_t value, const $(prefix)_range *range) {
    if (value < range->min - range->zero)
        return (int8_t)range->min;
    if (value > range->max - range->zero)
        return (int8_t)range->max;
    return (int8_t)(value + range->zero);
}
]],
    output_range = "{.zero = $out_zero, .min = $out_min, .max = $out_max}",
  },
}
