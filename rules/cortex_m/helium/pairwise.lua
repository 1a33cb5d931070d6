-- Ops of two operands, with any broadcast. The arithmetic ones take eight elements at a time, as `even` and `odd`.
return {
  facts = {
    op = {
      mve_compares = "type in ['MAXIMUM', 'MINIMUM']",
      mve_pair_lanes = "16 if mve_compares else 8",
      mve_advances = "[p == out_channels and c == 1 for p, c in zip(pixel_steps, channel_steps)]",
      mve_is_single = "[p == 0 and (c == 0 or out_channels == 1) for p, c in zip(pixel_steps, channel_steps)]",
      -- The pixels are one run of elements.
      mve_is_flat = "all(mve_advances[k] or mve_is_single[k] for k in [0, 1])",
      -- A short constant is repeated until it fills whole vectors, so that they do not end with every pixel.
      mve_repeats = [[ [not mve_is_flat and mve_advances[1 - k] and inputs[k].has_data
        and inputs[k].elements == out_channels and channel_steps[k] == 1 and out_channels < 64 for k in [0, 1] ] ]],
      mve_period = "let(unit = out_channels * mve_pair_lanes / gcd(out_channels, mve_pair_lanes), align(128, unit))",
    },
  },
  templates = {
    mve_pairwise = [[
$include(mve_header)
$let(outer = range(outer_rank), lanes = mve_pair_lanes, bits = 128 / lanes, repeats = any(mve_repeats))
$let(is_vector = [not mve_is_single[k] if mve_is_flat else channel_steps[k] == 1 for k in [0, 1] ])
    const uint32_t pixels = $(text(inner_pixels) if outer_rank > 0 else '(uint32_t)call->pixels');
    int8_t *out = call->out;
$for(a in outer)
    for (int32_t i$a = 0; i$a < $(joint_shape[a]); i$a++)
$end
$if(mve_is_flat)
    {
        const uint32_t length = pixels * $out_channels;
$elseif(repeats)
    for (uint32_t done = 0; done < pixels * $out_channels; done += $mve_period) {
        const uint32_t rest = pixels * $out_channels - done, length = rest < $mve_period ? rest : $mve_period;
$else
    for (uint32_t p = 0; p < pixels; p++) {
        const uint32_t length = $out_channels;
$end
$for(k, x in enumerate(inputs))
$if(mve_repeats[k])
        const int8_t *in$k = $(c_array(take(reshape(x.data, [-1]), 0, [i % out_channels for i in range(mve_period)])));
$else
        const int8_t *in$k = call->in[$k]$for(a in outer) + i$a * $(x.broadcast_steps[a])$end$\
$('' if mve_is_flat else ' + done' if repeats else ' + p * ' + text(pixel_steps[k]));
$end
$if(not is_vector[k])
        const int$(bits)x$(lanes)_t single$k = vdupq_n_s$bits(*in$k);
$end
$end
$for(part in mve_parts(out_channels, lanes))
        $include(mve_each_vector, part = part, length = 'length', lanes = lanes)
$for(k in [0, 1])
$if(is_vector[k])
            int$(bits)x$(lanes)_t x$k = vldrbq$(part.z)_s$bits(in$k$(part.mask));
$else
            int$(bits)x$(lanes)_t x$k = single$k;
$end
$end
            $include(mve_pair_arithmetic)
            vstrbq$(part.p)_s$bits(out, y$(part.mask));
$if(part.mask == '')
            $for(k in [0, 1] if is_vector[k])in$k += $lanes, $end$()out += $lanes;
$else
            out += length % $lanes;
$end
        }
$end
    }
]],

    mve_pair_arithmetic = [[
$if(mve_compares)
int8x16_t y = v$('max' if type == 'MAXIMUM' else 'min')q_s8(x0, x1);
$else
$for(k in [0, 1] if zero_points_in[k] != 0)
x$k = vsubq_n_s16(x$k, $(zero_points_in[k]));
$end
$if(type == 'MUL')
int32x4_t even = vmullbq_int_s16(x0, x1), odd = vmulltq_int_s16(x0, x1);
$for(x in ['even', 'odd'])
$include(mve_rescale, x = x, k = 0, signed = out_min < out_zero)
$end
$elseif(type == 'PRELU')
$include(mve_prelu)
$else
$include(mve_add_or_subtract)
$end
$include(mve_narrow, zero = out_zero)
$end
]],
    -- One of the two terms is always 0.
    mve_prelu = [[
const int16x8_t above = vmaxq_s16(x0, vdupq_n_s16(0)), below = vsubq_s16(x0, above);
int32x4_t even = vmovlbq_s16(above), odd = vmovltq_s16(above);
int32x4_t even_below = vmullbq_int_s16(below, x1), odd_below = vmulltq_int_s16(below, x1);
$for(x in ['even', 'odd'])
$include(mve_rescale, x = x, k = 0, signed = false)
$include(mve_rescale, x = x + '_below', k = 1, signed = true)
$x = vaddq_s32($x, $(x)_below);
$end
]],
    -- Each term starts as 2^20 times its operand. The ratio of the one with the larger scale is a half, which is exact.
    mve_add_or_subtract = [[
$for(k in [0, 1])
$let(is_half = multipliers[k] == 1 << 30 and shifts[k] == 0)
x$k = vshlq_n_s16(x$k, $(3 if is_half else 4));
int32x4_t even$k = vshllbq_n_s16(x$k, 16), odd$k = vshlltq_n_s16(x$k, 16);
$for(x in ['even', 'odd'] if not is_half)
$include(mve_rescale, x = x + text(k), k = k, signed = true)
$end
$end
$for(x in ['even', 'odd'])
int32x4_t $x = v$('add' if type == 'ADD' else 'sub')q_s32($(x)0, $(x)1);
$include(mve_rescale, x = x, k = 2, signed = out_min < out_zero)
$end
]],
  },
}
