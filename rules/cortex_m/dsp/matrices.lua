-- How the weights of convolutions and fully connected layers are stored, and what their routines have in common.
--
-- A step is two inputs in the halves of a word, which is what SMLAD takes. Output channels go in pairs, and
-- `dsp_packing` says how a pair's four weights for a step are stored:
--   wide    Two words of 16-bit weights, with the gain in them.
--   paired  One word, whose halves are each 256 times the odd channel's weight plus the even one's. SMLAD takes it as
--           it is and again after SXTB16, and the difference of the two sums is 256 times that of the odd channel.
--   plain   One word of four bytes, which takes two SXTB16.
return {
  formulas = {
    -- A matrix is [channels, runs, bytes in a run], where a run of inputs is contiguous. SXTB16 pairs bytes 0 and 2 of
    -- a word, then 1 and 3. What is left of a run is paired in order, and an odd byte with a weight of 0.
    ["dsp_steps_in(matrix)"] = "matrix.shape[1] * align(matrix.shape[2], 2) / 2",
    ["dsp_in_step_order(matrix)"] = [=[let(run = matrix.shape[2],
      take(pad(matrix, [0, 0, 0], [0, 0, run % 2], 0), 2,
        [k if k >= run - run % 4 else k - k % 4 + [0, 2, 1, 3][k % 4] for k in range(align(run, 2))]))]=],
    -- As [tiles, steps, pairs, 2 channels, 2 inputs].
    ["dsp_in_tiles(rows, pairs)"] = [[transpose(reshape(pad(rows, [0, 0, 0], [rows.shape[0] % 2, 0, 0], 0),
      [align(rows.shape[0], 2) / 2 / pairs, pairs, 2, -1, 2]), [0, 3, 1, 2, 4])]],
    ["dsp_with_borrow(tiles)"] = [[let(even = slice(tiles, 3, 0, 1),
      join([even, convert(slice(tiles, 3, 1, 2) + element_signs(even), 'int8')], 3))]],
    -- One row of bytes for each tile, from one row of words for each channel.
    ["dsp_tile_words(words, pairs)"] = [[reinterpret(reshape(
      array(flatten(words + (words[-1:] if #words % 2 == 1 else [])), 'int32'),
      [-1, 2 * pairs * #words[0] ]), 'int8')]],

    -- The bytes that a routine reads from first to last, for the channels from `first` to before `stop`. A tile has
    -- its weights, and then each channel's bias and factors. Wide weights have the biases in front, to start the sums.
    ["dsp_stream(matrix, first, stop, pairs)"] = [=[let(
      rows = dsp_in_step_order(matrix[first:stop]),
      factors = dsp_factors[first:stop],
      starts = [[wrapped32(f.gain * (f.bias - in_zero * total))]
        for f, total in zip(factors, values(sum(rows, [1, 2])))],
      count = align(stop - first, 2) / 2 / pairs,
      join([dsp_tile_words(starts, pairs),
          reinterpret(reshape(dsp_in_tiles(convert(rows * reshape(dsp_gains[first:stop], [-1, 1, 1]), 'int16'), pairs),
            [count, -1]), 'int8'),
          dsp_tile_words([dsp_factor_words(f) for f in factors], pairs)]
        if dsp_packing == 'wide' else let(tiles = dsp_in_tiles(rows, pairs),
          [reshape(transpose(dsp_with_borrow(tiles) if dsp_packing == 'paired' else tiles, [0, 1, 2, 4, 3]),
              [count, -1]),
            dsp_tile_words([start + ([] if dsp_shares_factors else dsp_factor_words(f))
              for start, f in zip(starts, factors)], pairs)]), 1))]=],
  },
  facts = {
    op = {
      dsp_groups = "groups if type == 'CONV_2D' else 1",
      dsp_depth = "kernel_height * kernel_width * in_channels / dsp_groups",
      -- A .tflite spends 12 bytes more on a channel than a stream does, and some 500 on an op. Few layers are large.
      dsp_affords_wide = [[let(extra = dsp_depth * out_channels,
        extra <= (12 * out_channels if per_channel else 0) + 512
        or extra <= 2 * KiB and pixel_count >= 1024 or extra <= 8 * KiB and dsp_shifts_left)]],
      -- The odd channel's sum must fit 24 bits, and its weights must have room to lend 1.
      dsp_can_pair = [[all(b.mass < 1 << 16 for b in sum_bounds)
        and sum(element_signs(weights + 127), range(weights.rank))[0] == 0]],
      dsp_packing = [['wide' if dsp_affords_wide and (pixel_count > 1 or dsp_shifts_left)
        else 'paired' if dsp_can_pair else 'plain']],
      dsp_can_multiply = "dsp_can_rescale and (dsp_packing == 'wide' or not dsp_shifts_left)",
      dsp_shares_factors = "dsp_packing != 'wide' and not per_channel and #dsp_scaled_channels == out_channels",
    },
  },
  templates = {
    dsp_layer_type = "$include(dsp_core)$(helper(include(dsp_layer_text)))",
    dsp_layer_text = [[
/* What a routine is told of a matrix of weights. */
typedef struct $(prefix)_dsp_layer {
    const int8_t *stream;
    int32_t channels;
    int32_t input_bytes; /* how far the loop over a pixel's inputs reads */
    int32_t factors[3];  /* multiplier, addend and shift, where all channels have the same */
} $(prefix)_dsp_layer;
]],
    dsp_layer = [[
$include(dsp_layer_type)$\
{.stream = $(c_array(dsp_stream(matrix, first, stop, pairs))), .channels = $(stop - first), $\
.input_bytes = $input_bytes$if(dsp_shares_factors), .factors = {$(dsp_factor_words(dsp_factors[0]))}$end}]],

    -- The arguments are the inputs, the layer, the output and its step from pixel to pixel.
    dsp_enter = [[
/* lr reads the stream, and r12 the inputs up to r11. */
"push {r4-r11, lr}\n"
"ldr lr, [r1]\n"
"ldrd r4, r6, [r1, #4]\n"
"add r4, r2\n"
"mov r5, r0\n"
"mov r12, r0\n"
$if(pixels == 3)
"add r6, r6, r6, lsl #1\n"
$end
"add r6, r0, r6$if(pixels == 2), lsl #1$end\n"
"mov r11, r6\n"
$if(dsp_shares_factors)
"ldrd r7, r8, [r1, #12]\n"
"ldr r9, [r1, #20]\n"
$end
/* The stack has the output, its step and its end, the inputs and their end, and any shared factors. */
"push {r2-r$(9 if dsp_shares_factors else 6)}\n"
]],
    dsp_leave = [[
"add sp, #$(32 if dsp_shares_factors else 20)\n"
"pop {r4-r11, pc}\n"
]],

    -- A step's products for one channel, into the registers `sums`. The first step starts from `origin`, if any.
    dsp_products = [[
$for(total, x in zip(sums, inputs))
$if(is_first and origin == '')
"smuad $total, $x, $word\n"
$else
"smlad $total, $x, $word, $(origin if is_first else total)\n"
$end
$end
]],
    -- A step for a pair of channels whose weights are the bytes of `word`.
    dsp_byte_step = [[
$if(dsp_packing == 'plain')
"sxtb16 $spare, $word, ror #8\n"
$end
$include(dsp_products, sums = odd, inputs = inputs, word = spare if dsp_packing == 'plain' else word,
  is_first = is_first, origin = '')
"sxtb16 $word, $word\n"
$include(dsp_products, sums = even, inputs = inputs, word = word, is_first = is_first, origin = '')
]],

    -- Turns the sums of a tile into bytes, with r6 to r10. `sums` has the registers of each channel.
    dsp_finish_tile = [[
$if(dsp_packing == 'paired')
$for(c in range(1, #sums, 2) for odd, even in zip(sums[c], sums[c - 1]))
"sub $odd, $odd, $even\n"
$end
$end
$if(dsp_shares_factors)
"ldrd r7, r8, [sp, #20]\n"
"ldr r9, [sp, #28]\n"
$elseif(dsp_rounding == 'common')
"ldm lr!, {r6-r9}\n"
$end
$for(c, registers in enumerate(sums))
$if(dsp_packing != 'wide')
$include(dsp_load, pointer = 'lr', registers = dsp_registers(6, 1 if dsp_shares_factors else 4))
$for(total in registers)
"add $total, r6, $total, $('asr #7' if dsp_packing == 'paired' and c % 2 == 1 else 'lsl #1')\n"
$end
$elseif(dsp_rounding != 'common')
"ldm lr!, {r7-r9}\n"
$end
$include(dsp_rescale, sums = registers, spare = 'r10',
  factors = dsp_registers(6 + 2 * c, 2) if dsp_rounding == 'common' else dsp_registers(7, 3))
$end
]],

    -- Runs a block `times` times. A long run enters an unrolled loop part of the way in, and goes on until r12 gets to
    -- its end, so that layers of many depths share one routine.
    dsp_blocks = [[
$if(times < unrolled)
$include(dsp_repeat, times = times, lines = lines)
$else
$let(skipped = -times % unrolled)
$if(skipped > 0)
"b 3f\n"
$end
"2:\n"
$include(dsp_repeat, times = skipped, lines = lines)
"3:\n"
$include(dsp_repeat, times = unrolled - skipped, lines = lines)
$if(not keeps_end)
"ldr r11, [sp, #16]\n"
$end
"cmp r12, r11\n"
"bne 2b\n"
$end
]],
  },
}
