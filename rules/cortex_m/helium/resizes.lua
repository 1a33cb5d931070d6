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
  },
}
