-- Pools, and means over an image. The lanes are channels: sixteen for a maximum, and eight for a sum, which has
-- 16 bits for as long as it has at most 256 terms.
return {
  facts = {
    op = {
      mve_takes_maximum = "type == 'MAX_POOL_2D'",
      mve_pool_lanes = "16 if mve_takes_maximum else 8",
      mve_pool_taps = "kernel_height * kernel_width",
      mve_pool_is_padded = "window_pads != [0, 0, 0, 0]",
      mve_terms = "reduced_count if type == 'MEAN' else in_height * in_width",
      mve_first_total = "-in_zero * mve_terms if type == 'MEAN' else 0",
    },
  },
  templates = {
    -- Windows that lie inside the input are written out, and go along the row. The others take loops.
    mve_pool = [[
$include(mve_header)
$let(lanes = mve_pool_lanes, from = min((pad_left + stride_x - 1) / stride_x, out_width))
$let(to = clamp((in_width + pad_left - kernel_width) / stride_x + 1, from, out_width) if mve_pool_taps <= 49 else from)
    const int8_t *const *rows = call->in;
    int32_t height = $kernel_height;
$if(mve_pool_is_padded)
    while (!rows[0])
        rows++, height--;
    while (!rows[height - 1])
        height--;
$end
$if(to > from)
    const int is_inside = $('1' if mve_takes_maximum else 'height == ' + text(kernel_height));
    if (is_inside) {
        int32_t c = 0;
$for(part in mve_parts(in_channels, lanes))
        $include(mve_each_vector, part = part, length = in_channels, lanes = lanes)
            $include(mve_pool_inside, part = part, from = from, count = to - from)
            c += $lanes;
        }
$end
    }
$end
$if(to - from < out_width or mve_pool_is_padded and not mve_takes_maximum)
    for (int32_t x = 0; x < $out_width; x++) {
$if(to > from)
        if (x == $from && is_inside) {
            x = $(to - 1);
            continue;
        }
$end
        const int32_t left = x * $stride_x - $pad_left, first = left < 0 ? 0 : left;
        const int32_t width = (left + $kernel_width < $in_width ? left + $kernel_width : $in_width) - first;
        int32_t c = 0;
$for(part in mve_parts(in_channels, lanes))
        $include(mve_each_vector, part = part, length = in_channels, lanes = lanes)
            $include(mve_pool_border, part = part)
            vstrbq$(part.p)_s$(128 / lanes)(call->out + x * $in_channels + c, y$(part.mask));
            c += $lanes;
        }
$end
    }
$end
]],
    -- For a maximum, a row in the padding may repeat another. The empty assembly keeps GCC from folding the pointers
    -- into one index, which no vector load can add.
    mve_pool_inside = [[
$for(y in range(kernel_height))
const int8_t *in$y = rows[$y < height ? $y : 0] + $(in_channels * (from * stride_x - pad_left)) + c;
$end
int8_t *out = call->out + $(from * in_channels) + c;
for (int32_t x = $count; x > 0; x--, out += $in_channels) {
    $include(mve_pool_start)
$for(y in range(kernel_height))
    __asm__("" : "+r"(in$y));
$for(x in range(kernel_width))
    $include(mve_pool_tap, part = part, from = 'in' + text(y) + ' + ' + text(x * in_channels))
$end
    in$y += $(stride_x * in_channels);
$end
    $include(mve_pool_result, terms = mve_pool_taps, is_wide = false)
    vstrbq$(part.p)_s$(128 / mve_pool_lanes)(out, y$(part.mask));
}
]],
    mve_pool_border = [[
$let(is_wide = not mve_takes_maximum and mve_pool_taps > 256)
$include(mve_pool_start)
$if(is_wide)
int32x4_t even = vdupq_n_s32(0), odd = even;
$end
for (int32_t row = 0; row < height; row++) {
    const int8_t *from = rows[row] + first * $in_channels + c;
    for (int32_t k = width; k > 0; k--, from += $in_channels)
        $include(mve_pool_tap, part = part, from = 'from')
$if(is_wide)
    $include(mve_widen_sum)
    sum = vdupq_n_s16(0);
$end
}
$include(mve_pool_result, terms = '(uint32_t)(height * width)', is_wide = is_wide)
]],
    mve_pool_start = [[
$if(mve_takes_maximum)
int8x16_t y = vdupq_n_s8($out_min);
$else
int16x8_t sum = vdupq_n_s16(0);
$end
]],
    mve_pool_result = [[
$if(mve_takes_maximum)
$include(mve_limit_maximum)
$else
$if(not is_wide)
int32x4_t even = vmovlbq_s16(sum), odd = vmovltq_s16(sum);
$end
const uint32_t n = $terms; /* a little over 1 / n takes halves away from zero */
const int32_t reciprocal = n == 1 ? INT32_MAX : (int32_t)(0x80000000u / n + 1);
even = vqrdmulhq_n_s32(even, reciprocal), odd = vqrdmulhq_n_s32(odd, reciprocal);
$include(mve_narrow, zero = 0)
$end
]],
    mve_pool_tap = [[
$if(mve_takes_maximum)
y = vmaxq_s8(y, vldrbq$(part.z)_s8($from$(part.mask)));
$else
sum = vaddq_s16(sum, vldrbq$(part.z)_s16($from$(part.mask)));
$end
]],
    mve_widen_sum = "even = vaddq_s32(even, vmovlbq_s16(sum)), odd = vaddq_s32(odd, vmovltq_s16(sum));\n",
    mve_limit_maximum = "$if(out_max < 127)y = vminq_s8(y, vdupq_n_s8($out_max));\n$end",

    -- Over the whole image, a row to a call.
    mve_global_pool = [[
$include(mve_header)
$let(lanes = mve_pool_lanes)
    const int8_t *const in = call->in[0];
    const int32_t row = call->row;
    $('int8_t' if mve_takes_maximum else 'int32_t') *const totals = call->scratch;
    int32_t c = 0;
$for(part in mve_parts(in_channels, lanes))
    $include(mve_each_vector, part = part, length = in_channels, lanes = lanes)
        const int8_t *from = in + c;
$if(mve_takes_maximum)
        int8x16_t y = row == 0 ? vdupq_n_s8($out_min) : vldrbq_s8(totals + c);
        for (int32_t k = $in_width; k > 0; k--, from += $in_channels)
            $include(mve_pool_tap, part = part, from = 'from')
        if (row < $(in_height - 1)) {
            vstrbq_s8(totals + c, y);
        } else {
            $include(mve_limit_maximum)
$else
        int32x4_t even = vdupq_n_s32($mve_first_total), odd = even;
        if (row > 0)
            even = vldrwq_s32(totals + c), odd = vldrwq_s32(totals + c + 4);
        $include(mve_add_terms, part = part, terms = in_width, step = in_channels)
        if (row < $(in_height - 1)) {
            vstrwq_s32(totals + c, even);
            vstrwq_s32(totals + c + 4, odd);
        } else {
            $include(mve_divide_totals)
$end
            vstrbq$(part.p)_s$(128 / lanes)(call->out + c, y$(part.mask));
        }
        c += $lanes;
    }
$end
]],
    mve_add_terms = [[
for (int32_t rest = $terms; rest > 0; rest -= 256) {
    int16x8_t sum = vdupq_n_s16(0);
    for (int32_t k = rest < 256 ? rest : 256; k > 0; k--, from += $step)
        $include(mve_pool_tap, part = part, from = 'from')
    $include(mve_widen_sum)
}
]],
    -- An average multiplies by a little over 2^bits / n, so that halves go away from zero.
    mve_divide_totals = [[
$let(bits = bit_length(mve_terms - 1))
$for(x in ['even', 'odd'])
$if(type == 'MEAN')
$include(mve_rescale, x = x, k = 0, signed = true)
$elseif(mve_terms > 1)
$x = vrshrq_n_s32(vqdmulhq_n_s32(vshlq_n_s32($x, 1), $((1 << 30 + bits) / mve_terms + 1)), $bits);
$end
$end
$include(mve_narrow, zero = out_zero if type == 'MEAN' else 0)
]],
  },
}
