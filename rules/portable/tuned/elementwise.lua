-- Ops with two operands, and tables. Each reads an element before it writes that one.
return {
  facts = {
    op = {
      -- A sum is one line in both inputs, with as many bits of fraction as 32 allow.
      tuned_sum_slopes = [[let(ratios = [m * pow(2.0, shift - 31.0) for m, shift in zip(multipliers, shifts)],
        [MiB * ratios[2] * ratios[0], MiB * ratios[2] * (-ratios[1] if type == 'SUB' else ratios[1])])]],
      tuned_sum_bits = "min(31 - bit_length(ceil(255 * sum(abs(s) for s in tuned_sum_slopes)) + 257), 24)",

      tuned_product_ratio = "1 if type == 'PRELU' else 0",
      tuned_elements = [=[[name + ('[i]' if step == 1 else '[0]')
        for name, step in zip(['first', 'second'], channel_steps)]]=],
      tuned_is_flat = "all(step == out_channels for step in pixel_steps) and channel_steps == [1, 1]",
    },
  },
  decisions = {
    kernel_variant = {
      rule "tuned_sum" {
        before = "none", when = "type in ['ADD', 'SUB'] and shifts[2] < 0 and tuned_sum_bits >= 14",
        use = "tuned_pairwise",
      },
      rule "tuned_product" {
        before = "none", use = "tuned_pairwise",
        when = "type in ['MUL', 'PRELU'] and tuned_can_scale(tuned_product_ratio, -255 * 255, 255 * 255)",
      },
      rule "tuned_extreme" { before = "none", when = "type in ['MAXIMUM', 'MINIMUM']", use = "tuned_pairwise" },
      rule "tuned_lookup" { before = "none", when = "is_lookup", use = "tuned_lookup" },
    },
  },
  templates = {
    tuned_pairwise =
      "$include(pairwise_runs, opening = tuned_function('void', pair_name, include(tuned_pairs)) + '(')",
    tuned_pairs = [=[
(const int8_t *first, const int8_t *second, int8_t *out, int32_t pixels) {
$if(type in ['MUL', 'PRELU'])
    $include(tuned_scaling_constant, scales = [tuned_scale(tuned_product_ratio, -255 * 255, 255 * 255)],
      first = tuned_product_ratio)
    const $(prefix)_scale *const scale = scales;
$end
$if(tuned_is_flat)
    const int32_t count = pixels * $out_channels;
    {
$else
    const int32_t count = $out_channels;
    for (; pixels > 0; pixels--, first += $(pixel_steps[0]), second += $(pixel_steps[1]), out += count) {
$end
        int32_t i = count - 1;
        do {
            const int32_t a = $(tuned_elements[0]), b = $(tuned_elements[1]);
            uint8_t byte;
$if(ignores_scales)
            byte = (uint8_t)(a $('>' if type == 'MAXIMUM' else '<') b ? a : b);
$elseif(type == 'MUL')
            $include(tuned_product)
$elseif(type == 'PRELU')
$let(zero = zero_points_in[0])
            if (a >= $zero) {
                byte = (uint8_t)$(c_array(array([clamp(by_ratio(x, 0) + out_zero, out_min, out_max)
                  for x in range(128 - zero)], 'int8')))[a$(c_plus(-zero))];
            } else {
                $include(tuned_product)
            }
$else
            $include(tuned_sum)
$end
            ((uint8_t *)out)[i] = byte;
        } while (--i >= 0);
    }
}
]=],
    tuned_product = [[
const uint32_t distance = (uint32_t)((a$(c_plus(-zero_points_in[0]))) * (b$(c_plus(-zero_points_in[1])))$\
 - scale->least);
$include(tuned_byte, byte = 'byte', distance = 'distance', scaling = '&scaling',
  min = text(out_min), max = text(out_max))
]],

    -- Rounding the slopes moves the line by up to 255, and the reference's own roundings move it by less than 64. It is
    -- raised by 512, so a fraction of 1024 or more leaves no doubt.
    tuned_sum = [[
$let(bits = tuned_sum_bits, slopes = [round(s * (1 << bits)) for s in tuned_sum_slopes])
$let(offset = (2 * (out_zero - out_min) + 1 << bits - 1) + 512 - sum(s * z for s, z in zip(slopes, zero_points_in)))
$let(exact = tuned_function('int32_t', 'exact_sum', include(tuned_exact_sum)))
const int32_t line = a * $(slopes[0]) + b * $(slopes[1])$(c_plus(offset));
int32_t above = line >> $bits;
if ($(prefix)_rarely((uint32_t)line << $(32 - bits) >> $(42 - bits) == 0))
    above = $exact($tuned_elements)$(c_plus(out_zero - out_min));
if ($(prefix)_rarely((uint32_t)above > $(out_max - out_min)))
    above = above < 0 ? 0 : $(out_max - out_min);
byte = (uint8_t)(above$(c_plus(out_min)));
]],
    tuned_exact_sum = [[
$include(rescale)
(int32_t a, int32_t b) {
$for(k, x in enumerate(['a', 'b']))
    $x = $(prefix)_rescale(($x$(c_plus(-zero_points_in[k]))) * (INT32_C(1) << 20), $(multipliers[k]), $(shifts[k]));
$end
    return $(prefix)_rescale(a $('+' if type == 'ADD' else '-') b, $(multipliers[2]), $(shifts[2]));
}
]],

    tuned_lookup = [[
$(helper(include(tuned_lookup_text)))$\
    $(prefix)_look_up_8($(c_array(reinterpret(lookup_table, 'uint8'))), (const uint8_t *)call->in[0],
        (uint8_t *)call->out, call->pixels * $out_channels);
]],
    tuned_lookup_text = [=[
$include(tuned_thumb)
$(prefix)_apart static void $(prefix)_look_up_8(const uint8_t *table, const uint8_t *in, uint8_t *out, int32_t count) {
    for (const uint8_t *stop = in + (count & ~7); in != stop; in += 8, out += 8) {
$for(i in range(8))
        out[$i] = table[in[$i]];
$end
    }
    for (int32_t i = 0; i < (count & 7); i++)
        out[i] = table[in[i]];
}
]=],
  },
}
