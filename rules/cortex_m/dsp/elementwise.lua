-- Tables, and ops on two operands. A kernel for the latter has its op's numbers in it.
return {
  formulas = {
    -- A value takes this gain before the kth ratio, which must then leave it and the addend within 32 bits.
    ["dsp_gain(k)"] = "2 << max(shifts[k], 0)",
    ["dsp_ratio_fits(k)"] = "shifts[k] >= -22 and shifts[k] <= 13",
    -- C for `total`, which has its gain, times the kth ratio and plus `zero`: all but the shift to the right.
    ["dsp_before_shift(k, zero, is_signed)"] = [[include(dsp_rounded_product, multiplier = multipliers[k],
      addend = let(right = max(-shifts[k], 0), (1 << right >> 1) + (zero << right)),
      is_signed = is_signed and shifts[k] < 0)]],
    -- C for an operand's kth byte; and for that less its zero point, times a power of two or its negative.
    ["dsp_byte(operand, k)"] = "['a', 'b'][operand] + '[' + text(k * channel_steps[operand]) + ']'",
    ["dsp_centred(operand, k, factor)"] =
      "include(dsp_centred_byte, byte = dsp_byte(operand, k), zero = zero_points_in[operand], factor = factor)",
    ["dsp_output_byte(k)"] = [[let(shift = max(-shifts[k], 0),
      helper(include(dsp_saturate_text, shift = shift)) + prefix + '_dsp_saturate_' + text(shift)
        + '(' + dsp_before_shift(k, out_zero, out_min < out_zero) + ')')]],
  },
  facts = {
    op = {
      dsp_is_by_pixel = "is_pairwise and outer_rank == 0",
      -- The operand of a sum with the larger scale has the ratio 1/2, which is exact.
      dsp_coarse = "0 if data.scale >= inputs[1].scale else 1",
      dsp_term_signs = "[1, -1 if type == 'SUB' else 1]",
    },
  },
  decisions = {
    kernel_variant = {
      rule "tuned_lookup" { remove = true },
      rule "dsp_lookup" { first = true, when = "is_lookup", use = "dsp_lookup" },
      rule "dsp_sum" {
        first = true,
        when = "type in ['ADD', 'SUB'] and dsp_is_by_pixel and all(dsp_ratio_fits(k) for k in range(3))",
        use = "dsp_sum",
      },
      rule "dsp_product" {
        first = true, when = "type == 'MUL' and dsp_is_by_pixel and dsp_ratio_fits(0)", use = "dsp_product",
      },
      rule "dsp_prelu" {
        first = true, when = "type == 'PRELU' and dsp_is_by_pixel and dsp_ratio_fits(0) and dsp_ratio_fits(1)",
        use = "dsp_prelu",
      },
      rule "dsp_extreme" {
        first = true, when = "type in ['MAXIMUM', 'MINIMUM'] and dsp_is_by_pixel and channel_steps == [1, 1]",
        use = "dsp_extreme",
      },
    },
  },
  templates = {
    dsp_lookup = [[
$include(dsp_core)$(helper(include(dsp_lookup_text)))$\
    $(prefix)_dsp_look_up((const int8_t *)$(c_array(lookup_table)), (const uint8_t *)call->in[0], call->out,
        call->pixels * $out_channels);
]],
    dsp_lookup_text = [=[
__attribute__((noinline))
static void $(prefix)_dsp_look_up(const int8_t *table, const uint8_t *in, int8_t *out, int32_t count) {
    for (int8_t *end = out + (count & ~15); out != end; in += 16, out += 16) {
#pragma GCC unroll 16
        for (int k = 0; k < 16; k++)
            out[k] = table[in[k]];
    }
    for (int8_t *end = out + (count & 15); out != end;)
        *out++ = table[*in++];
}
]=],

    dsp_rounded_product =
      "$(prefix)_dsp_add_top_word($(prefix)_dsp_held($addend)$if(is_signed) + (total >> 31)$end, total, $multiplier)",
    dsp_centred_byte = "($(prefix)_dsp_held($(-zero * factor)) + $byte * $factor)",

    -- `four` gives out[0] to out[3] from `a` and `b`, and `one` gives out[0]. If no operand is repeated from pixel to
    -- pixel, or all through one, the pixels count as one.
    dsp_pairwise = [=[
$let(is_flat = pixel_steps == [out_channels * step for step in channel_steps])
$let(moving = [['a', 'b'][k] for k in range(2) if channel_steps[k] == 1] + ['out'])
    const int8_t *a = call->in[0], *b = call->in[1];
    int8_t *out = call->out;
    int32_t count = $if(is_flat)call->pixels * $end$out_channels;
    for (int32_t left = $if(is_flat)1$else$()call->pixels$end; left > 0; left--) {
        for (int8_t *end = out + (count & ~3); out != end; $([name + ' += 4' for name in moving])) {
            $include(dsp_verbatim, lines = four)
        }
$if(not multiple(out_channels, 4))
        for (int8_t *end = out + (count & 3); out != end; $([name + '++' for name in moving])) {
            $include(dsp_verbatim, lines = one)
        }
$end
$for(name, by_pixel, by_channel in zip(['a', 'b'], pixel_steps, channel_steps) if by_pixel != by_channel * out_channels)
        $name $('+=' if by_pixel > by_channel * out_channels else '-=') $(abs(by_pixel - by_channel * out_channels));
$end
    }
$include(dsp_bound_output, count = 'call->pixels * ' + text(out_channels))
]=],

    -- A large tensor is worth a table of the finer operand's terms.
    dsp_sum = [[
$include(dsp_words)$\
$if(result.elements >= 4 * KiB)
$let(fine = 1 - dsp_coarse, rest = dsp_term_signs[dsp_coarse] * zero_points_in[dsp_coarse] << 20)
    const int32_t *terms = $(c_array(array([
      2 * dsp_term_signs[fine] * by_ratio((byte ^ 128) - 128 - zero_points_in[fine] << 20, fine) - rest
      for byte in range(256)], 'int32')));
$end
    int32_t total;
$include(dsp_pairwise, four = join([include(dsp_sum_element, k = k) for k in range(4)], ''),
  one = include(dsp_sum_element, k = 0))
]],
    dsp_sum_element = [[
$let(fine = 1 - dsp_coarse)
$if(result.elements >= 4 * KiB)
total = terms[(uint8_t)$(dsp_byte(fine, k))] + $(dsp_byte(dsp_coarse, k)) * $(dsp_term_signs[dsp_coarse] << 20);
$else
total = $(dsp_centred(fine, k, dsp_gain(fine) << 20));
total = ($(dsp_before_shift(fine, 0, true)) >> $(-shifts[fine])) * $(2 * dsp_term_signs[fine]);
total += $(dsp_centred(dsp_coarse, k, dsp_term_signs[dsp_coarse] << 20));
$end
out[$k] = $(dsp_output_byte(2));
]],

    dsp_product = [[
$include(dsp_words)$\
    int32_t total;
$include(dsp_pairwise, four = join([include(dsp_product_element, k = k) for k in range(4)], ''),
  one = include(dsp_product_element, k = 0))
]],
    dsp_product_element = [[
total = ($(dsp_byte(0, k))$(c_plus(-zero_points_in[0]))) * $(dsp_centred(1, k, dsp_gain(0)));
out[$k] = $(dsp_output_byte(0));
]],

    dsp_prelu = [[
$include(dsp_words)$\
    const int8_t *rising = $(c_array(array(
      [clamp(by_ratio(v, 0) + out_zero, -128, 127) for v in range(128 - in_zero)], 'int8')));
    int32_t total;
$include(dsp_pairwise, four = join([include(dsp_prelu_element, k = k) for k in range(4)], ''),
  one = include(dsp_prelu_element, k = 0))
]],
    dsp_prelu_element = [[
total = $(dsp_byte(0, k))$(c_plus(-in_zero));
if (total >= 0) {
    out[$k] = rising[total];
} else {
    total *= $(dsp_centred(1, k, dsp_gain(1)));
    out[$k] = $(dsp_output_byte(1));
}
]],

    dsp_extreme = [[
$let(p = prefix, choose = prefix + ('_dsp_max4' if type == 'MAXIMUM' else '_dsp_min4'))
$include(dsp_words)$\
$include(dsp_pairwise, four = p + '_dsp_store4(out, ' + choose + '(' + p + '_dsp_load4(a), ' + p + '_dsp_load4(b)));',
  one = '*out = (int8_t)' + choose + '((uint8_t)*a, (uint8_t)*b);')
]],
  },
}
