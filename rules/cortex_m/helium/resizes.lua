-- Resizes. Where each output column reads is worked out in advance.
return {
  templates = {
    mve_nearest = [[
$include(mve_header)
    const int32_t *const sources = $(c_array(array([x * in_channels for x in nearest_sources(2)], 'int32')));
    const int8_t *const in = call->in[0];
    int8_t *to = call->out;
    for (int32_t x = 0; x < $out_width; x++, to += $in_channels) {
        const int8_t *const from = in + sources[x];
        $include(mve_copy_run, bytes = in_channels)
    }
]],
    -- With few channels, each byte of a row has its offset.
    mve_nearest_bytes = [[
$include(mve_header)
$let(length = out_width * in_channels)
    const uint16_t *sources = $(c_array(array(
      [x * in_channels + c for x in nearest_sources(2) for c in range(in_channels)], 'uint16')));
    const int8_t *const in = call->in[0];
    int8_t *out = call->out;
$for(part in mve_parts(length, 8))
    $include(mve_each_vector, part = part, length = length, lanes = 8)
        vstrbq$(part.p)_s16(out, vldrbq_gather_offset_s16(in, vldrhq$(part.z)_u16(sources$(part.mask)))$(part.mask));
$if(part.mask == '')
        sources += 8, out += 8;
$end
    }
$end
]],

    -- A place is 1024 times a row or a column. One with no fraction does not read the next, which may not exist.
    mve_bilinear = [[
$include(mve_header)
    const int32_t *const row_places = $(c_array(array(bilinear_places(1), 'int32')));
    const int32_t *const places = $(c_array(array(bilinear_places(2), 'int32')));
    const int32_t down = row_places[call->row] & 1023;
    const int8_t *const upper = call->in[0], *const lower = call->in[down > 0];
    int8_t *out = call->out;
    for (int32_t x = 0; x < $out_width; x++) {
        const int32_t across = places[x] & 1023, left = (places[x] >> 10) * $in_channels;
        const int32_t right = across > 0 ? left + $in_channels : left;
        const int32_t both = across * down, only_across = 1024 * across - both, only_down = 1024 * down - both;
        const int32_t neither = 1024 * (1024 - across) - only_down;
        const int8_t *a = upper + left, *b = upper + right, *c = lower + left, *d = lower + right;
$for(part in mve_parts(in_channels, 4))
        $include(mve_each_vector, part = part, length = in_channels, lanes = 4)
            int32x4_t sum = vmulq_n_s32(vldrbq$(part.z)_s32(a$(part.mask)), neither);
            sum = vmlaq_n_s32(sum, vldrbq$(part.z)_s32(b$(part.mask)), only_across);
            sum = vmlaq_n_s32(sum, vldrbq$(part.z)_s32(c$(part.mask)), only_down);
            sum = vmlaq_n_s32(sum, vldrbq$(part.z)_s32(d$(part.mask)), both);
            vstrbq$(part.p)_s32(out, vrshrq_n_s32(vqdmlahq_n_s32(sum, sum, 1), 20)$(part.mask));
$if(part.mask == '')
            a += 4, b += 4, c += 4, d += 4, out += 4;
$else
            out += $(in_channels % 4);
$end
        }
$end
    }
]],
    -- With few channels the lanes go along the row, and each byte has the offset of its left neighbour and a fraction.
    mve_bilinear_bytes = [[
$include(mve_header)
$let(length = out_width * in_channels)
    const int32_t *const row_places = $(c_array(array(bilinear_places(1), 'int32')));
    const uint32_t *places = $(c_array(array([place / 1024 * in_channels + c << 10 | place % 1024
      for place in bilinear_places(2) for c in range(in_channels)], 'uint32')));
    const int32_t down = row_places[call->row] & 1023;
    const int8_t *const upper = call->in[0], *const lower = call->in[down > 0];
    int8_t *out = call->out;
$for(part in mve_parts(length, 4))
    $include(mve_each_vector, part = part, length = length, lanes = 4)
        const uint32x4_t place = vldrwq$(part.z)_u32(places$(part.mask)), left = vshrq_n_u32(place, 10);
        const uint32x4_t right = vminq_u32(vaddq_n_u32(left, $in_channels), vdupq_n_u32($(in_width * in_channels - 1)));
        const int32x4_t across = vreinterpretq_s32_u32(vandq_u32(place, vdupq_n_u32(1023)));
$for(side in ['left', 'right'])
        const int32x4_t at_$side = vmlaq_n_s32(vmulq_n_s32(vldrbq_gather_offset_s32(upper, $side), 1024 - down),
            vldrbq_gather_offset_s32(lower, $side), down);
$end
        const int32x4_t sum = vmlaq_n_s32(vmulq_s32(vsubq_s32(at_right, at_left), across), at_left, 1024);
        vstrbq$(part.p)_s32(out, vrshrq_n_s32(vqdmlahq_n_s32(sum, sum, 1), 20)$(part.mask));
$if(part.mask == '')
        places += 4, out += 4;
$end
    }
$end
]],
  },
}
