-- Depthwise convolution for the kernels and strides that are too large to weave. The lanes are four channels.
return {
  formulas = {
    ["mve_whole_quads(words)"] = "c_array(pad(array(words, 'int32'), [0], [-#words % 4], 0))",
  },
  templates = {
    mve_depthwise_lanes = [[
$include(mve_header)
$let(filled = align(out_channels, 4), gathers = depth_multiplier > 1)
    const int8_t *const weights = $(c_array(pad(weights, [0, 0, 0, 0], [0, 0, 0, filled - out_channels], 0)));
    for (int32_t x = 0; x < $out_width; x++) {
        const int32_t left = x * $stride_x - $pad_left, inside = ($(in_width + dilation_x - 1) - left) / $dilation_x;
        const int32_t first = left < 0 ? ($(dilation_x - 1) - left) / $dilation_x : 0;
        const int32_t count = (inside < $kernel_width ? inside : $kernel_width) - first;
        const int32_t start = (left + first * $dilation_x) * $in_channels;
        int32_t c = 0;
$for(part in mve_parts(out_channels, 4))
        $include(mve_each_vector, part = part, length = out_channels, lanes = 4)
$if(gathers)
            const uint32x4_t sources = vreinterpretq_u32_s32(
                vldrwq_s32($(mve_whole_quads([o / depth_multiplier for o in range(out_channels)])) + c));
$end
            int32x4_t sum = vldrwq_s32($(mve_whole_quads(values(biases))) + c);
            for (int32_t y = 0; y < $kernel_height && count > 0; y++) {
                if (!call->in[y])
                    continue;
                const int8_t *in = call->in[y] + start$('' if gathers else ' + c');
                const int8_t *weight = weights + (y * $kernel_width + first) * $filled + c;
                for (int32_t k = count; k > 0; k--, in += $(dilation_x * in_channels), weight += $filled) {
$if(gathers)
                    const int32x4_t value = vldrbq_gather_offset_s32(in, sources);
$else
                    const int32x4_t value = vldrbq$(part.z)_s32(in$(part.mask));
$end
                    sum = vaddq_s32(sum, vmulq_s32(vsubq_n_s32(value, $in_zero), vldrbq_s32(weight)));
                }
            }
            const int32x4_t shift = vldrwq_s32($(mve_whole_quads(shifts)) + c);
            const int32x4_t right = vminq_s32(shift, vdupq_n_s32(0));
            sum = vshlq_s32(sum, vsubq_s32(shift, right));
            sum = vqrdmulhq_s32(sum, vldrwq_s32($(mve_whole_quads(multipliers)) + c));
            sum = vrshlq_s32(vqdmlahq_n_s32(sum, vandq_s32(sum, right), 1), right);
            sum = vminq_s32(vmaxq_s32(vqaddq_n_s32(sum, $out_zero), vdupq_n_s32($out_min)), vdupq_n_s32($out_max));
            vstrbq$(part.p)_s32(call->out + x * $out_channels + c, sum$(part.mask));
            c += 4;
        }
$end
    }
]],
  },
}
