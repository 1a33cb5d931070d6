-- Depthwise convolution, four channels at a time. SMLAD wants two neighbours of one channel in a word, so one routine
-- spreads a stretch of the rows into scratch in that form, less the zero point. The other filters up to eight outputs.
--
-- In scratch a row is quads of four columns. A quad is 32 bytes: two words for each channel.
return {
  declare = {
    params = {
      dsp_max_planes = { about = "A depthwise convolution cuts rows to need about so many bytes of scratch." },
    },
  },
  params = { dsp_max_planes = KiB },
  formulas = {
    ["dsp_spread(stretch)"] = [[dsp_routine('spread', 'Spreads four channels of some rows into pairs of columns.',
      ['void *planes', 'const int8_t *const *rows', 'const int8_t *const *rows_end', 'int32_t offset'],
      include(dsp_spread_text, before = stretch.before, inside = stretch.inside, columns = stretch.columns))]],
    ["dsp_filter(outputs)"] = [[dsp_routine('filter', 'Filters ' + text(outputs) + ' outputs of four channels.',
      ['const void *planes', 'const int8_t *stream', 'int8_t *out']
        + ([] if dsp_is_unrolled else ['const int32_t *clip']),
      include(dsp_filter_text, outputs = outputs))]],
    ["dsp_columns_under(outputs)"] = [[let(columns = (outputs - 1) * stride_x + kernel_width,
      min(columns - pad_left, in_width) if dsp_is_one_tile else columns)]],
    -- The products of a row: output j takes word i of the plane, whose low half meets that tap. At the ends of the
    -- filter only one half counts. The weights are the pair that starts at tap `pair`.
    ["dsp_row_products(outputs)"] = [[let(columns = dsp_columns_under(outputs),
      [p for p in [
        let(tap = 2 * i + (pad_left if dsp_is_one_tile else 0) - j * stride_x,
          {output: j, word: i, tap: tap, pair: clamp(tap, 0, max(kernel_width - 2, 0))})
        for i in range(align(columns, 2) / 2) for j in range(outputs)]
      if p.tap < kernel_width and (p.tap >= 0 or p.tap == -1 and 2 * p.word + 1 < columns)])]],
  },
  facts = {
    op = {
      dsp_is_depthwise = "type == 'DEPTHWISE_CONV_2D' and in_channels >= 4",
      -- Every window meets the image, and every offset fits its instruction.
      dsp_can_spread = [[in_channels <= 1365 and out_channels <= 4095 and depth_multiplier <= 255
        and dilation_x == 1 and stride_x <= 4 and kernel_width <= 32 and kernel_height <= 16
        and max(window_pads[1], window_pads[3]) < kernel_width and dilation_y <= in_height
        and max(window_pads[0], window_pads[2]) <= (kernel_height - 1) * dilation_y]],
      dsp_is_narrow = "out_width == 1 and depth_multiplier == 1",
      -- A small filter's rows are unrolled, and those in the padding are zeros. A large one loops over the real rows.
      dsp_is_unrolled = "kernel_width == 3 and kernel_height <= 3",
      -- Where one tile is the whole row, the columns of padding are left out, and so are their products.
      dsp_is_one_tile = "out_width <= 8",
      dsp_stretch_outputs = [[let(columns = 4 * min(dsp_max_planes / (32 * kernel_height), 12),
        8 * max(((columns - kernel_width) / stride_x + 1) / 8, 1))]],
      -- A stretch has `columns`, of which so many come `before` the image and so many are `inside` it.
      dsp_stretches = [[
        [let(outputs = min(dsp_stretch_outputs, out_width - first),
          start = 0 if dsp_is_one_tile else first * stride_x - pad_left,
          columns = dsp_columns_under(outputs),
          {first: first, outputs: outputs, column: max(start, 0), columns: columns, before: max(-start, 0),
            inside: min(start + columns, in_width) - max(start, 0)})
        for first in range(0, out_width, dsp_stretch_outputs)] ]],
      dsp_plane_pitch = "8 * align(dsp_stretches[0].columns, 4)",

      -- A channel's stream is its bias, its weights and its factors. Weights have 16 bits and their gain, and an
      -- unrolled row has its middle weight twice, so that both pairs are aligned words. Where that would take much
      -- more flash than the .tflite does, a row is bytes: its first half in the even ones, and its second in the odd.
      dsp_has_wide_filter = [[(in_channels * (kernel_height * kernel_width - 33) <= 2 * KiB
        or kernel_width < 4 or dsp_shifts_left) and not dsp_has_lean_filter]],
      -- With one scale, the file spends only a bias and the weights on a channel. So does the stream, if there are many
      -- channels, and the factors are in the routine.
      dsp_has_lean_filter = [[not per_channel and out_channels >= 32 and #dsp_scaled_channels == out_channels
        and not dsp_shifts_left and (dsp_is_unrolled or kernel_width >= 4)]],
      dsp_half_row = "kernel_width / 2",
      dsp_stored_taps = [[ [0, 1, 1, 2] if dsp_is_unrolled else range(kernel_width) if dsp_has_wide_filter
        else [min(k / 2 + k % 2 * dsp_half_row, kernel_width - 1) for k in range(2 * dsp_half_row + 2)] ]],
      dsp_filter_row_bytes = "#dsp_stored_taps * (2 if dsp_has_wide_filter else 1)",
      dsp_filter_bytes = "align(kernel_height * dsp_filter_row_bytes, 4)",
      dsp_filter_streams = [=[let(
        gained = convert(weights * dsp_gains, 'int16') if dsp_has_wide_filter else weights,
        taps = reinterpret(reshape(take(transpose(gained, [3, 1, 2, 0]), 2, dsp_stored_taps), [out_channels, -1]),
          'int8'),
        streams = join([
          reinterpret(reshape(array([wrapped32(f.gain * f.bias) if dsp_has_wide_filter else f.bias
            for f in dsp_factors], 'int32'), [-1, 1]), 'int8'),
          pad(taps, [0, 0], [0, dsp_filter_bytes - taps.shape[1]], 0),
          reinterpret(reshape(array(flatten(dsp_factor_words(f) for f in dsp_factors), 'int32'), [out_channels, -1]),
            'int8')][:2 if dsp_has_lean_filter else 3], 1),
        transpose(reshape(streams, [in_channels, depth_multiplier, -1]), [1, 0, 2]))]=],
    },
  },
  decisions = {
    kernel_variant = {
      rule "dsp_depthwise" {
        first = true, when = "dsp_is_depthwise and dsp_can_spread and not dsp_is_narrow and dsp_can_rescale",
        use = "dsp_depthwise", scratch = "kernel_height * dsp_plane_pitch",
      },
    },
  },
  templates = {
    -- The last four channels overlap those before them, where the channels are no multiple of four.
    dsp_depthwise = [[
$let(pitch = dsp_plane_pitch)
    const int8_t *const streams = $(c_array(dsp_filter_streams));
    const int8_t *const *rows = call->in, *const *rows_end = rows + $kernel_height;
    int8_t *planes = call->scratch, *filled = planes, *out = call->out;
$if(dsp_is_unrolled)
    for (; !rows[0]; rows++, filled += $pitch)
        memset(filled, 0, $pitch);
    for (; !rows_end[-1]; rows_end--)
        memset(planes + (rows_end - 1 - call->in) * $pitch, 0, $pitch);
$else
    while (!rows[0])
        rows++;
    while (!rows_end[-1])
        rows_end--;
    int32_t above = (int32_t)(rows - call->in), real = (int32_t)(rows_end - rows);
    const int32_t clip[] = {
        above * $dsp_filter_row_bytes, $dsp_filter_bytes - (above + real) * $dsp_filter_row_bytes, real * $pitch};
$end
    for (int32_t c = 0; c < $in_channels; c += 4) {
$if(not multiple(in_channels, 4))
        if (c > $(in_channels - 4))
            c = $(in_channels - 4);
$end
$for(stretch in dsp_stretches)
        $(dsp_spread(stretch))(filled, rows, rows_end, c$(c_plus(stretch.column * in_channels)));
$if(depth_multiplier == 1)
        $include(dsp_filter_stretch, stretch = stretch, stream = 'c', channel = 'c')
$else
        for (int32_t m = 0; m < $depth_multiplier; m++) {
            $include(dsp_filter_stretch, stretch = stretch, stream = '(m * ' + text(in_channels) + ' + c)',
              channel = 'c * ' + text(depth_multiplier) + ' + m')
        }
$end
$end
    }
$include(dsp_bound_output, count = out_width * out_channels)
]],
    dsp_filter_stretch = [[
$let(tiles = stretch.outputs / 8, rest = stretch.outputs % 8, clip = '' if dsp_is_unrolled else ', clip')
$let(constants = 'streams + ' + stream + ' * ' + text(dsp_filter_streams.shape[2]))
$if(tiles > 0)
for (int32_t x = 0; x < $(8 * tiles); x += 8)
    $(dsp_filter(8))(planes + x * $(8 * stride_x), $constants, $\
out + x * $out_channels + $channel$(c_plus(stretch.first * out_channels))$clip);
$end
$if(rest > 0)
$(dsp_filter(rest))(planes$(c_plus(tiles * 64 * stride_x)), $constants, $\
out + $channel$(c_plus((stretch.first + 8 * tiles) * out_channels))$clip);
$end
]],

    dsp_spread_text = [[
$let(quads = align(columns, 4) / 4, first_whole = min(align(before, 4) / 4, quads))
$let(whole = max((before + inside) / 4 - first_whole, 0), loops = whole > 2)
/* r12 reads a row, and lr has the negated zero point in each half. */
"push {r3-r11, lr}\n"
$include(dsp_constant, register = 'lr', value = (-in_zero & 0xFFFF) * 0x10001)
"1:\n"
"ldr r12, [r1], #4\n"
$if(loops)
"ldr r3, [sp]\n"
$end
"add r12, r3\n"
$for(q in range(quads) if not loops or q <= first_whole or q >= first_whole + whole)
$let(is_looped = loops and q == first_whole)
$if(is_looped)
"movs r3, #$whole\n"
"2:\n"
$end
$include(dsp_spread_quad, first = clamp(before - 4 * q, 0, 4), stop = clamp(before + inside - 4 * q, 0, 4),
  words = 2 if columns - 4 * q > 2 else 1, advances = is_looped or before + inside > 4 * q + 4)
$if(is_looped)
"subs r3, #1\n"
"bne 2b\n"
$end
$end
$if(32 * quads < dsp_plane_pitch)
"add r0, #$(dsp_plane_pitch - 32 * quads)\n"
$end
"cmp r1, r2\n"
"bne 1b\n"
"pop {r3-r11, pc}\n"
]],
    -- Columns from `first` to before `stop` are inside the image.
    dsp_spread_quad = [[
$let(step = (stop - first) * in_channels if advances else 0)
$for(k in range(2 * words - 1, -1, -1))
$if(k < first or k >= stop)
"mov r$(5 + 2 * k), #$(hex((in_zero & 0xFF) * 0x01010101))\n"
$elseif(k == first and step > 0 and step < 256)
"ldr r$(5 + 2 * k), [r12], #$step\n"
$else
"ldr r$(5 + 2 * k), [r12, #$((k - first) * in_channels)]\n"
$end
$end
$for(done in range(0, step, 4095) if step >= 256)
"addw r12, r12, #$(min(step - done, 4095))\n"
$end
"pkhbt r4, r5, r7, lsl #16\n"
"pkhtb r8, r7, r5, asr #16\n"
$if(words == 2)
"pkhbt r5, r9, r11, lsl #16\n"
"pkhtb r9, r11, r9, asr #16\n"
$end
$for(r in [4, 5, 8, 9] if r % 2 < words)
"sxtab16 r$(r + 2), lr, r$r, ror #8\n"
"sxtab16 r$r, lr, r$r\n"
$end
"stm r0!, {r4-r11}\n"
]],

    dsp_filter_text = [[
$let(sums = dsp_registers(0, outputs), products = dsp_row_products(outputs))
$let(factors = 2 if dsp_rounding == 'common' else 3)
$let(has_room = dsp_is_unrolled and outputs <= 6)
$let(out = 'r6' if has_room else 'r8', out_end = 'r7' if has_room else 'r9')
/* The sums are from r0 on. lr reads the stream, and r12 the planes. */
"push {r4-r11, lr}\n"
"mov lr, r1\n"
$if(has_room)
"mov r6, r2\n"
"add r7, r2, #$(4 * depth_multiplier)\n"
$elseif(dsp_is_unrolled)
"add r3, r2, #$(4 * depth_multiplier)\n"
"push {r2, r3}\n"
$else
/* The stack has the output and its end, the weights to skip before and after, and the planes' size and end. */
"ldm r3, {r4-r6}\n"
"add r3, r2, #$(4 * depth_multiplier)\n"
"add r7, r0, r6\n"
"push {r2-r7}\n"
$end
"sub r12, r0, #8\n"
"1:\n"
$if(dsp_is_unrolled)
$include(dsp_unrolled_rows, sums = sums, products = products)
$else
$include(dsp_looped_rows, sums = sums, products = products)
$end
$for(total in sums if not dsp_has_wide_filter)
"add $total, $total\n"
$end
$if(dsp_has_lean_filter)
$for(register, word in zip(dsp_registers(8, factors), dsp_factor_words(dsp_factors[0])))
$include(dsp_constant, register = register, value = word)
$end
$else
$include(dsp_load, pointer = 'lr', registers = dsp_registers(8, factors))
$end
$include(dsp_rescale, sums = sums, factors = dsp_registers(8, factors), spare = 'r11')
$if(not has_room)
"ldrd r8, r9, [sp]\n"
$end
$let(in_reach = 4095 / out_channels)
$for(j in range(1, outputs))
$let(bases = (j - 1) / in_reach)
$if(bases > 0 and (j - 1) % in_reach == 0)
"addw r10, $(out if bases == 1 else 'r10'), #$(in_reach * out_channels)\n"
$end
"strb r$j, [$(out if bases == 0 else 'r10'), #$((j - bases * in_reach) * out_channels)]\n"
$end
"strb r0, [$out], #$depth_multiplier\n"
$if(not has_room)
"str r8, [sp]\n"
$end
"cmp $out, $out_end\n"
"bne 1b\n"
$if(not has_room)
"add sp, #$(8 if dsp_is_unrolled else 24)\n"
$end
"pop {r4-r11, pc}\n"
]],
    -- The last sum holds the bias until all the others have started from it.
    dsp_unrolled_rows = [[
$for(row in range(kernel_height))
$include(dsp_load, pointer = 'lr',
  registers = (sums[-1:] if row == 0 else []) + dsp_registers(8, 2 if dsp_has_wide_filter else 1))
$if(not dsp_has_wide_filter)
"sxtb16 r9, r8, ror #8\n"
"sxtb16 r8, r8\n"
$end
$include(dsp_row, products = products, pairs = [0, 1], first_weight = 8, offset = row * dsp_plane_pitch,
  origin = sums[-1] if row == 0 else '')
$end
]],
    dsp_looped_rows = [[
$let(pairs = [k for k in range(kernel_width) if any(p.pair == k for p in products)], at_once = 10 - #sums)
"ldr r0, [lr], #4\n"
"ldr r8, [sp, #8]\n"
"add lr, r8\n"
"add r12, #8\n"
$for(total in sums[1:])
"mov $total, r0\n"
$end
"2:\n"
$for(first in range(0, #pairs, at_once))
$let(group = pairs[first:first + at_once])
$for(k, pair in enumerate(group))
$let(word = 'r' + text(#sums + k))
$if(dsp_has_wide_filter)
"ldr $word, [lr, #$(2 * pair)]\n"
$else
"ldr $word, [lr, #$(pair % dsp_half_row * 2)]\n"
"sxtb16 $word, $word$if(pair >= dsp_half_row), ror #8$end\n"
$end
$end
$include(dsp_row, products = [p for p in products if p.pair in group], pairs = group, first_weight = #sums, offset = 0,
  origin = '')
$end
"add lr, #$dsp_filter_row_bytes\n"
"add r12, #$dsp_plane_pitch\n"
"ldr r10, [sp, #20]\n"
"cmp r12, r10\n"
"blo 2b\n"
"ldrd r8, r9, [sp, #12]\n"
"add lr, r8\n"
"sub r12, r9\n"
]],
    -- The weights' `pairs` are in the registers from `first_weight` on. With an `origin`, this is a channel's first
    -- row: its sums start there, and r12 moves on to it.
    dsp_row = [[
$for(quad in range(products[0].word / 2, products[-1].word / 2 + 1))
$let(here = [p for p in products if p.word / 2 == quad], moves_on = origin != '' and quad == 0)
$if(#here > 0)
$let(low = here[0].word % 2, at = 8 if moves_on else offset + 32 * quad + 4 * low)
$let(load = 'ldrd r10, r11' if here[0].word < here[-1].word else 'ldr r' + text(10 + low))
"$load, [r12, #$at]$if(moves_on)!$end\n"
$end
$for(p in here)
$let(form = 'tb' if p.tap < 0 else 'd' if p.tap < kernel_width - 1 else 'bt' if p.tap > 0 else 'bb')
$let(starts = origin != '' and not any(q.output == p.output and q.word < p.word for q in products))
"smla$form r$(p.output), r$(10 + p.word % 2), r$(first_weight + position(pairs, p.pair)), $\
$(origin if starts else 'r' + text(p.output))\n"
$end
$end
]],
  },
}
