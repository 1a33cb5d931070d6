-- Softmax. The lanes are four values of one pixel, or the same value of four pixels where pixels are short.
return {
  templates = {
    mve_softmax = [[
$include(mve_header)
    const int32_t *const exponentials = $(c_array(exponentials));
    for (int32_t p = 0; p < call->pixels; p++) {
        const int8_t *const pixel = call->in[0] + p * $out_channels, *in = pixel;
        int8_t *out = call->out + p * $out_channels, greatest = -128;
$for(part in mve_parts(out_channels, 16))
        $include(mve_each_vector, part = part, length = out_channels, lanes = 16)
            greatest = vmaxvq$(part.p)_s8(greatest, vldrbq$(part.z)_s8(in$(part.mask))$(part.mask));
            in += 16;
        }
$end
        const int32x4_t top = vdupq_n_s32(greatest);
        int32_t total = 0;
        in = pixel;
$for(part in mve_parts(out_channels, 4))
        $include(mve_each_vector, part = part, length = out_channels, lanes = 4)
            $include(mve_exponential, x = 'vldrbq' + part.z + '_s32(in' + part.mask + ')')
            total = vaddvaq$(part.p)_s32(total, vrshrq_n_s32(power, 12)$(part.mask));
            in += 4;
        }
$end
        const int32x4_t totals = vdupq_n_s32(total);
        $include(mve_reciprocal)
        in = pixel;
$for(part in mve_parts(out_channels, 4))
        $include(mve_each_vector, part = part, length = out_channels, lanes = 4)
            $include(mve_exponential, x = 'vldrbq' + part.z + '_s32(in' + part.mask + ')')
            $include(mve_probability)
            vstrbq$(part.p)_s32(out, y$(part.mask));
            in += 4, out += 4;
        }
$end
    }
]],

    -- At the end, the lanes that have no pixel of their own repeat the last.
    mve_softmax_across = [[
$include(mve_header)
    const int32_t *const exponentials = $(c_array(exponentials));
    const int8_t *in = call->in[0];
    int8_t *out = call->out;
    const uint32x4_t steps = vmulq_n_u32(vidupq_n_u32(0, 1), $out_channels);
    for (int32_t rest = call->pixels; rest > 0; rest -= 4, in += $(4 * out_channels), out += $(4 * out_channels)) {
        const uint32x4_t offsets = vminq_u32(steps, vdupq_n_u32((uint32_t)(rest - 1) * $out_channels));
        int32x4_t values[$out_channels], top = vdupq_n_s32(-128), totals = vdupq_n_s32(0);
$for(c in range(out_channels))
        values[$c] = vldrbq_gather_offset_s32(in + $c, offsets);
        top = vmaxq_s32(top, values[$c]);
$end
$for(c in range(out_channels))
        {
            $include(mve_exponential, x = 'values[' + text(c) + ']')
            totals = vaddq_s32(totals, vrshrq_n_s32(values[$c] = power, 12));
        }
$end
        $include(mve_reciprocal)
$for(c in range(out_channels))
        {
            const int32x4_t power = values[$c];
            $include(mve_probability)
            vstrbq_scatter_offset_s32(out + $c, offsets, y);
        }
$end
    }
]],

    mve_exponential = [[
const int32x4_t power = vldrwq_gather_shifted_offset_s32(exponentials, vreinterpretq_u32_s32(vabdq_s32(top, $x)));
]],
    -- Three of Newton's steps, on the totals brought between a half and one.
    mve_reciprocal = [[
const int32x4_t zeros = vclzq_s32(totals), shift = vsubq_n_s32(zeros, 35);
const int32x4_t half = vreinterpretq_s32_u32(vshrq_n_u32(vshlq_u32(vreinterpretq_u32_s32(totals), zeros), 1));
int32x4_t reciprocal = vaddq_n_s32(vqrdmulhq_n_s32(half, -1010580540), 1515870810);
for (int32_t step = 0; step < 3; step++) {
    const int32x4_t error = vsubq_s32(vdupq_n_s32(1 << 29), vqrdmulhq_s32(half, reciprocal));
    reciprocal = vaddq_s32(reciprocal, vqshlq_n_s32(vqrdmulhq_s32(reciprocal, error), 2));
}
reciprocal = vqshlq_n_s32(reciprocal, 1);
]],
    mve_probability = [[
const int32x4_t share = vrshlq_s32(vqrdmulhq_s32(reciprocal, power), shift);
const int32x4_t y = vsubq_n_s32(vminq_s32(share, vdupq_n_s32(255)), 128);
]],
  },
}
