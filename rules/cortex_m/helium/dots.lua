-- Dot products of pixels with filters: the routine of every convolution but the depthwise, and of fully connected.
--
-- It takes two pixels at a time through all filters, four at a time. A filter is `chunks` vectors long. The last few
-- chunks of the pixels stay in q4 to q7 meanwhile, and the rest are loaded again for every quad of filters.
return {
  formulas = {
    -- `filters` has a row for each output channel of each set. A quad's constants lie in the order in which they are
    -- read: biases, then chunk by chunk the weights, then the scales.
    ["mve_dot_constants(filters, sums, sets)"] = [[let(
      depth = align(filters.shape[1], 16),
      quads = mve_quads(pad(filters, [0, 0], [0, depth - filters.shape[1] ], 0), sets),
      by_chunk = transpose(reshape(quads, [quads.shape[0], 4, depth / 16, 16]), [0, 2, 1, 3]),
      join([mve_word_quads(sums, sets), reshape(by_chunk, quads.shape)]
        + mve_scale_quads(sets, filters.shape[0] / out_channels), 1))]],
  },
  templates = {
    -- Calls the routine. `depth` bytes of each pixel give `channels` bytes; the steps are from pixel to pixel.
    mve_dots = [[$include(mve_routine, name = 'dots',
      about = 'The dot products of ' + text(depth) + ' bytes of each pixel with ' + text(channels) + ' filters.',
      parameters = ['const int8_t *in', 'int8_t *out', 'int32_t pixels', 'const int8_t *constants'],
      code = include(mve_dots_code, depth = depth, channels = channels, in_step = in_step, out_step = out_step,
        counts = counts))]],

    mve_dots_code = [[
/* r1: constants, r3 and r7: outputs, r5: channels left, r9 and r11: inputs, q3: the output's zero point */
"   push {r4-r11, lr}\n"
"   vpush {d8-d15}\n"
"   push {r2, r3}\n"
"   mov r9, r0\n"
"   mov r3, r1\n"
"   ldr r0, =$out_zero\n"
"   vdup.16 q3, r0\n"
$for(pixels in counts)
$include(mve_dots_pass, pixels = pixels, depth = depth, channels = channels, in_step = in_step, out_step = out_step,
  is_last = pixels == 1 and #counts == 2)
$end
"   add sp, #8\n"
"   vpop {d8-d15}\n"
"   pop {r4-r11, pc}\n"
"   .ltorg\n"
]],

    mve_dots_pass = [[
$let(chunks = align(depth, 16) / 16, held = min(chunks, 4 / pixels), streamed = chunks - held)
$let(rounds = streamed / 4 if streamed > 7 else 0, inputs = ['r9', 'r11'][:pixels], outputs = ['r3', 'r7'][:pixels])
/* $(['One pixel', 'Two pixels'][pixels - 1]) */
"1: ldrd r0, r1, [sp]\n"
"   subs r0, #$pixels\n"
"   blt 4f\n"
"   str r0, [sp]\n"
$if(streamed > 0)
"   ldr r0, =$(16 * streamed)\n"
"   add r9, r0\n"
$end
$if(pixels == 2)
$include(mve_add, to = 'r11', from = 'r9', number = in_step)
$include(mve_add, to = 'r7', from = 'r3', number = out_step)
$end
$for(k in range(held))
$let(is_short = k == held - 1 and depth % 16 != 0)
$if(is_short)
"   movs r0, #$(depth % 16)\n"
"   vctp.8 r0\n"
"   $(['vpst', 'vpstt'][pixels - 1])\n"
$end
$for(p, x in enumerate(inputs))
"   vldrb$('t' if is_short else '').u8 q$(4 + k * pixels + p), [$x, #$(16 * k)]\n"
$end
$end
"   ldr r5, =$channels\n"
"2:\n"
$for(x in inputs if rounds > 0)
$include(mve_add, to = x, from = x, number = -16 * streamed)
$end
$for(p in range(pixels))
"   ldm r1$('!' if p == pixels - 1 else ''), {$(mve_sums[p])}\n"
$end
$if(rounds > 0)
"   push {r5}\n"
"   ldr r5, =$rounds\n"
"3:\n"
$for(k in range(4))
$include(mve_dots_chunk, vectors = range(pixels), loads = ['[r9], #16', '[r11], #16'][:pixels])
$end
"   subs r5, #1\n"
"   bne 3b\n"
"   pop {r5}\n"
$end
$for(k in range(4 * rounds, streamed))
$include(mve_dots_chunk, vectors = range(pixels),
  loads = [join(['[', x, '], #16' if rounds > 0 else ', #' + text(16 * (k - streamed)) + ']'], '') for x in inputs])
$end
$for(k in range(held))
$include(mve_dots_chunk, vectors = range(4 + k * pixels, 4 + (k + 1) * pixels), loads = inputs[:0])
$end
$include(mve_sums_to_bytes, pixels = pixels, zero = 'q3', ragged = channels % 4 != 0,
  at = ['[r1], #16', '[r1], #16', '[r1], #16'], to = ['[r3], #4', '[r7], #4'])
"   subs r5, #4\n"
"   bgt 2b\n"
$if(not is_last)
$include(mve_add, to = 'r9', from = 'r9', number = pixels * in_step - 16 * streamed)
$include(mve_add, to = 'r3', from = 'r3', number = pixels * out_step - align(channels, 4))
"   b 1b\n"
$end
"4:\n"
]],

    -- Loads and multiplies take turns where they can, since they use different units.
    mve_dots_chunk = [[
$for(c in range(4))
"   vldrb.u8 q2, [r1], #16\n"
$for(p, vector in enumerate(vectors))
$if(c == 0 and #loads > 0)
"   vldrb.u8 q$vector, $(loads[p])\n"
$end
"   vmladava.s8 $(mve_sums[p][c]), q2, q$vector\n"
$end
$end
]],
  },
}
