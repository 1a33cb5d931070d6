-- Depthwise convolution. Helium cannot multiply and accumulate lane by lane, so this too is made of dot products.
--
-- The strip holds 16 channels. VST4 weaves four rows together, so that a word has one channel's four rows of a column,
-- and the words of a channel lie 64 bytes apart. Gathering four of them gives 16 taps for one VMLADAV. A filter is
-- filled up to whole vectors by zeros in front, which meet whatever lies before the window.
return {
  facts = {
    op = {
      mve_planes = "align(kernel_height, 4) / 4", -- the words in a column
      mve_words = "mve_planes * kernel_width",
      mve_spare_words = "-mve_words % 4",
      mve_gathers = "align(mve_words, 4) / 4",
      mve_pixel_words = "mve_planes * mve_hop",
      mve_woven_bytes = "64 * mve_spare_words + mve_strip_size(64 * mve_planes)",
      -- A load reaches 508 bytes from its register.
      mve_weaves = "mve_gathers <= 7 and mve_pixel_words <= 7 and depth_multiplier < 4096",
      mve_holds_filters = "mve_gathers == 1",
      -- What is gathered for a pixel also has the window of the pixel before it.
      mve_shares_gathers = "mve_pixel_words <= mve_spare_words and (mve_pixel_words == 1 or not mve_holds_filters)",
      mve_column_step = "mve_gap * in_channels",
      mve_steps_in_loads = [[depth_multiplier == 1 and in_width >= 5
        and (mve_column_step <= 127 or mve_column_step <= 508 and multiple(gcd(row_alignment, in_channels), 4))]],
      mve_ragged_rows = "depth_multiplier == 1 and in_channels % 16 != 0",
      -- Each output channel's input, counted from that of the first of its sixteen.
      mve_sources = [[array([min(o, out_channels - 1) / depth_multiplier - (o - o % 16) / depth_multiplier
        for o in range(align(out_channels, 16))], 'uint8')]],

      -- For each quad of channels: the biases, the scales and the filters. A shifted load of the last filter goes on
      -- into the zeros that end the quad.
      mve_woven_filters = [[let(
        columns = pad(transpose(weights, [0, 3, 2, 1]), [0, 0, 0, 0], [0, 0, 0, -kernel_height % 4], 0),
        mve_quads(pad(reshape(columns, [out_channels, -1]), [0, 4 * mve_spare_words], [0, 0], 0), 1))]],
      mve_woven_quads = [[pad(join([mve_word_quads(folded_biases, 1)] + mve_scale_quads(1, 1) + [mve_woven_filters], 1),
        [0, 0], [0, 16 if mve_shares_gathers and not mve_holds_filters else 0], 0)]],
      mve_quad_bytes = "mve_woven_quads.shape[1]",
    },
  },
  templates = {
    mve_depthwise = [[
$let(depthwise = include(mve_routine, name = 'depthwise', code = include(mve_depthwise_code),
  about = 'Weaves a span of the rows into the strip and filters it, 16 channels at a time.',
  parameters = ['const void *span', 'int8_t *out', 'int32_t pixels', 'const int8_t *constants']))
    const int8_t *const padding = $(c_array(array([in_zero for k in range(in_channels)], 'int8')));
    int8_t *const strip = (int8_t *)call->scratch + $(64 * mve_spare_words);
    struct { /* as the routine reads it */
        int8_t *to;
        int32_t columns;
        void *scratch;
        const uint8_t *sources; /* the end of a list of each output channel's input */
        struct { const int8_t *ends[4]; int32_t steps[4]; } planes[$mve_planes]; /* of the first pixel of each row */
    } span;
    span.scratch = call->scratch;
$if(depth_multiplier > 1)
    span.sources = $(c_array(mve_sources)) + $out_channels;
$end
    $include(mve_each_span, column_bytes = 64 * mve_planes)
        $include(mve_pad_columns, column_bytes = 64 * mve_planes)
        span.to = strip + first * $(64 * mve_planes);
        span.columns = count;
$for(y in range(kernel_height))
        span.planes[$(y / 4)].ends[$(y % 4)] = (call->in[$y] ? call->in[$y] + start : padding) + $in_channels;
        span.planes[$(y / 4)].steps[$(y % 4)] = call->in[$y] ? $mve_column_step : 0;
$end
        $depthwise(&span, call->out + x * $out_channels, pixels, $(c_array(mve_woven_quads)));
    }
]],

    mve_depthwise_code = [[
/* r1: constants, r3: output, r5: channels left, r9: pixels left, r11: the output's zero point, q3: a window's words */
"   push {r4-r11, lr}\n"
"   vpush {d8-d15}\n"
"   ldr r4, [r0, #8]\n"
"   sub r4, #$(64 * mve_pixel_words)\n"
"   movs r6, #0\n"
"   vidup.u32 q3, r6, #1\n"
"   vshl.i32 q3, q3, #6\n"
"   vadd.i32 q3, q3, r4\n"
"   vpush {d6-d7}\n"
"   ldr r4, =$(-64 * mve_pixel_words)\n" /* r4 and r6 lead from a quad's last pixel to the next quad's first */
"   ldr r6, =$(-mve_phases * out_channels)\n"
"   muls r4, r2\n"
"   muls r6, r2\n"
"   adds r4, #16\n"
"   adds r6, #4\n"
"   push {r0, r2, r4, r6}\n"
"   mov r5, r1\n"
"   mov r1, r3\n"
"   mov r3, r5\n"
"   ldr r5, =$out_channels\n"
"   ldr r11, =$out_zero\n"
/* Sixteen channels */
"1:\n"
$for(plane in range(mve_planes))
$include(mve_weave, plane = plane, rows = range(min(4, kernel_height - 4 * plane)))
$end
"   vldrw.u32 q3, [sp, #16]\n"
/* Four channels */
"2: ldr r9, [sp, #4]\n"
$for(c in range(4) if mve_holds_filters)
"   vldrw.u32 q$(4 + c), [r1, #$(16 + mve_scale_bytes + 16 * c)]\n"
$end
$if(1 in mve_span_counts)
"   tst r9, #1\n"
"   beq 3f\n"
$include(mve_depthwise_pixels, pixels = 1)
"   beq 4f\n"
$end
"3:\n"
$if(2 in mve_span_counts)
$include(mve_depthwise_pixels, pixels = 2)
"   bne 3b\n"
$end
"4: ldrd r4, r6, [sp, #8]\n"
"   vadd.i32 q3, q3, r4\n"
"   add r3, r6\n"
"   add r1, #$mve_quad_bytes\n"
"   subs r5, #4\n"
"   ble 5f\n"
$if(out_channels % 16 == 0)
"   tst r5, #15\n"
$else
"   sub r0, r5, #$(out_channels % 16)\n"
"   tst r0, #15\n"
$end
"   bne 2b\n"
"   b 1b\n"
"5: add sp, #32\n"
"   vpop {d8-d15}\n"
"   pop {r4-r11, pc}\n"
"   .ltorg\n"
]],

    -- Moves q3 on to the `lead`th of the pixels with the first gather. It leaves the flags of the count of pixels.
    mve_depthwise_pixels = [[
$let(step = 64 * mve_pixel_words, lead = pixels if pixels * step <= 508 else 1, out_step = mve_phases * out_channels)
/* $(['One pixel', 'Two pixels'][pixels - 1]) */
$for(p in range(pixels))
"   ldm r1, {$(mve_sums[p])}\n"
$end
$for(k in range(mve_gathers) for c in range(4))
$let(at = 16 + mve_scale_bytes + 16 * (c * mve_gathers + k), filter = 4 + c if mve_holds_filters else 4)
"   vldrw.u32 q0, [q3, #$(4 * c if c > 0 else 256 if k > 0 else lead * step)]$('' if c > 0 else '!')\n"
$if(not mve_holds_filters)
"   vldrw.u32 q4, [r1, #$at]\n"
$end
"   vmladava.s8 $(mve_sums[lead - 1][c]), q0, q$filter\n"
$if(pixels == 2)
$if(not mve_shares_gathers)
"   vldrw.u32 q0, [q3, #$(4 * c + (-step if lead == 2 else step))]\n"
$elseif(mve_holds_filters)
"   vshlc q0, r7, #32\n"
$else
"   vldrw.u32 q4, [r1, #$(at + 4 * mve_pixel_words)]\n"
$end
"   vmladava.s8 $(mve_sums[2 - lead][c]), q0, q$filter\n"
$end
$end
$let(near = out_step <= 127)
$if(not near and pixels == 2)
$include(mve_add, to = 'r7', from = 'r3', number = out_step)
$end
$include(mve_sums_to_bytes, pixels = pixels, zero = 'r11', ragged = out_channels % 4 != 0,
  at = ['[r1, #' + text(mve_scale_bytes - back) + ']' for back in [32, 16, 0] ],
  to = ['[r3], #' + text(out_step) for p in range(2)] if near else ['[r3]', '[r7]'])
$if(mve_gathers > 1 or lead < pixels)
"   ldr r0, =$((pixels - lead) * step - 256 * (mve_gathers - 1))\n"
"   vadd.i32 q3, q3, r0\n"
$end
$include(mve_add, to = 'r3', from = 'r3', number = 0 if near else pixels * out_step)
"   subs r9, #$pixels\n"
]],

    -- Weaves up to four rows into the strip. r0, r2, r4 and r6 point into them; r7, r8, r10 and r12 are their steps.
    mve_weave = [[
$let(pointers = ['r0', 'r2', 'r4', 'r6'][:#rows], steps = ['r7', 'r8', 'r10', 'r12'][:#rows])
"   ldr r9, [sp]\n"
"   add lr, r9, #$(16 + 32 * plane)\n"
"   ldm lr, {r0, r2, r4, r6, r7, r8, r10, r12}\n"
$if(depth_multiplier > 1)
"   ldr lr, [r9, #12]\n"
"   sub lr, r5\n"
"   vldrb.u8 q0, [lr]\n"
"   add lr, r5, #$(depth_multiplier - 1)\n"
"   ldr r9, =$depth_multiplier\n"
"   udiv lr, lr, r9\n"
"   ldr r9, [sp]\n"
$end
$for(pointer in pointers)
"   sub $pointer, $('lr' if depth_multiplier > 1 else 'r5')\n"
$end
"   ldrd r9, lr, [r9]\n"
$include(mve_add, to = 'r9', from = 'r9', number = 64 * plane)
$if(mve_ragged_rows)
"   vctp.8 r5\n"
$end
$if(mve_steps_in_loads)
"   tst r7, $(steps[-1])\n" /* 0 if a row is in the padding */
"   beq 7f\n"
$include(mve_weave_columns, pointers = pointers, steps = steps[:0])
"   b 8f\n"
"7:\n"
$end
$include(mve_weave_columns, pointers = pointers, steps = steps)
"8:\n"
]],
    mve_weave_columns = [[
"   wls lr, lr, 8f\n"
"6:\n"
$if(mve_ragged_rows)
"   $(['vpst', 'vpstt', 'vpsttt', 'vpstttt'][#pointers - 1])\n"
$end
$for(y, pointer in enumerate(pointers))
$let(t = 't' if mve_ragged_rows else '')
$if(#steps > 0)
"   vldrb$t.u8 q$(4 + y), [$pointer$(', q0' if depth_multiplier > 1 else '')]\n"
$elseif(mve_column_step <= 127)
"   vldrb$t.u8 q$(4 + y), [$pointer], #$mve_column_step\n"
$else
"   vldrw$t.u32 q$(4 + y), [$pointer], #$mve_column_step\n"
$end
$end
$for(k in range(4))
"   vst4$k.8 {q4, q5, q6, q7}, [r9]$('!' if k == 3 else '')\n"
$if(k < #steps)
"   add $(pointers[k]), $(steps[k])\n"
$end
$end
$include(mve_add, to = 'r9', from = 'r9', number = 64 * (mve_planes - 1))
"   le lr, 6b\n"
]],
  },
}
