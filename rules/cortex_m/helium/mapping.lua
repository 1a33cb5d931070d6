-- Ops that take each element by itself: tables, and conversions from and to float.
return {
  facts = {
    op = {
      mve_table = "values(reinterpret(reshape(lookup_table, [256]), 'uint8'))",
      -- As from uint8 to int8. A gather takes a cycle for each byte, so this is worth knowing.
      mve_table_adds = "all(entry == (mve_table[0] + byte) % 256 for byte, entry in enumerate(mve_table))",
    },
  },
  templates = {
    mve_lookup = [[
$include(mve_header)
    const uint32_t length = (uint32_t)call->pixels * $out_channels;
    const uint8_t *in = (const uint8_t *)call->in[0];
    uint8_t *out = (uint8_t *)call->out;
$if(not mve_table_adds)
    const uint8_t *const table = $(c_array(array(mve_table, 'uint8')));
$end
$for(part in mve_parts(out_channels, 16))
    $include(mve_each_vector, part = part, length = 'length', lanes = 16)
        const uint8x16_t x = vldrbq$(part.z)_u8(in$(part.mask));
$if(mve_table_adds)
        vstrbq$(part.p)_u8(out, vaddq_n_u8(x, $(mve_table[0]))$(part.mask));
$else
        vstrbq$(part.p)_u8(out, vldrbq_gather_offset_u8(table, x)$(part.mask));
$end
$if(part.mask == '')
        in += 16, out += 16;
$end
    }
$end
]],

    -- Helium's floats are optional, so these two go on to the plain code on cores without them.
    mve_dequantize = [[
$include(mve_header)
#if __ARM_FEATURE_MVE & 2
    const uint32_t length = (uint32_t)call->pixels * $out_channels;
    const $(data.dtype)_t *in = (const $(data.dtype)_t *)call->in[0];
    float *out = (float *)(void *)call->out;
$for(part in mve_parts(out_channels, 4))
    $include(mve_each_vector, part = part, length = 'length', lanes = 4)
        const int32x4_t x = $if(data.dtype == 'uint8')vreinterpretq_s32_u32(vldrbq$(part.z)_u32(in$(part.mask)))$\
$else$()vldrbq$(part.z)_s32(in$(part.mask))$end;
        vstrwq$(part.p)_f32(out, vmulq_n_f32(vcvtq_f32_s32(vsubq_n_s32(x, $in_zero)), $(data.scale)f)$(part.mask));
$if(part.mask == '')
        in += 4, out += 4;
$end
    }
$end
    return;
#endif
$include(plain_dequantize)
]],

    -- There is no vector division. A product with the reciprocal is within two units in the last place; one step with
    -- the exact remainder brings it within one, and a second then gives the rounded quotient (Markstein's theorem).
    mve_quantize = [[
$include(mve_header)
$let(reciprocal = single(1 / result.scale))
#if __ARM_FEATURE_MVE & 2
    const uint32_t length = (uint32_t)call->pixels * $out_channels;
    const float *in = (const float *)(const void *)call->in[0];
    int8_t *out = call->out;
    const float32x4_t lowest = vdupq_n_f32($(single((out_min - out_zero) * result.scale))f);
    const float32x4_t highest = vdupq_n_f32($(single((out_max - out_zero) * result.scale))f);
$for(part in mve_parts(out_channels, 4))
    $include(mve_each_vector, part = part, length = 'length', lanes = 4)
        const float32x4_t x = vminnmq_f32(vmaxnmq_f32(vldrwq$(part.z)_f32(in$(part.mask)), lowest), highest);
        float32x4_t quotient = vmulq_n_f32(x, $(reciprocal)f);
$for(step in range(2))
        quotient = vfmaq_n_f32(quotient, vfmaq_n_f32(x, quotient, -$(result.scale)f), $(reciprocal)f);
$end
        vstrbq$(part.p)_s32(out, vaddq_n_s32(vcvtaq_s32_f32(quotient), $out_zero)$(part.mask));
$if(part.mask == '')
        in += 4, out += 4;
$end
    }
$end
    return;
#endif
$include(plain_quantize)
]],
  },
}
