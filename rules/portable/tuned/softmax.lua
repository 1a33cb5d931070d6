-- Softmax of many pixels, with one division for each pixel and one 32-bit multiplication for each class.
return {
  decisions = {
    kernel_variant = {
      -- With so few classes, the total stays below 512.
      rule "tuned_softmax" {
        before = "none", when = "type == 'SOFTMAX' and pixel_count > 1 and in_channels < 512", use = "tuned_softmax",
      },
    },
  },
  templates = {
    tuned_softmax = [[
$(helper(include(tuned_softmax_text)))$\
    $(prefix)_estimate_shares($(c_array(exponentials)), $in_channels, call);
]],
    tuned_softmax_text = [=[
$include(tuned_thumb)
$include(reciprocal)
$(prefix)_apart static uint32_t $(prefix)_exact_share(int32_t power, uint32_t total) {
    int shift = -35;
    for (; total < UINT32_C(1) << 31; total <<= 1)
        shift++;
    return (uint32_t)$(prefix)_rescale(power, $(prefix)_reciprocal(total), shift);
}

/* `powers` has e to the power of each distance below the maximum, with 31 bits of fraction, and their total has 19.
 * An estimate has 23. Its factors are at most 2^16 and 2^15, and each is within 1, so it is well within 2^17. Only one
 * that lies so near a half is worked out as TFLite Micro does it. */
static void $(prefix)_estimate_shares(const int32_t *powers, int32_t channels, const $(prefix)_call *call) {
    const int8_t *x = call->in[0];
    int8_t *out = call->out;
    for (const int8_t *end = x + call->pixels * channels; x != end; x += channels, out += channels) {
        int most = INT8_MIN;
        for (int32_t c = 0; c < channels; c++)
            most = x[c] > most ? x[c] : most;
        uint32_t total = 0;
        for (int32_t c = 0; c < channels; c++)
            total += ((uint32_t)powers[most - x[c]] + 2048) >> 12;
        const uint32_t inverse = (UINT32_C(1) << 31) / (total >> 3);
        for (int32_t c = 0; c < channels; c++) {
            const int32_t power = powers[most - x[c]];
            const uint32_t raised = ((uint32_t)power >> 15) * inverse + (UINT32_C(1) << 22) + (UINT32_C(1) << 17);
            const uint32_t share =
                $(prefix)_rarely((raised >> 18 & 31) == 0) ? $(prefix)_exact_share(power, total) : raised >> 23;
            out[c] = (int8_t)((int32_t)(share - (share >> 8)) - 128);
        }
    }
}
]=],
  },
}
