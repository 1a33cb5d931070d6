-- The two routines of a convolution. One widens the inputs of one, two or three pixels into scratch, a step of each in
-- turn. The other takes all output channels over them, a pair at a time.
return {
  declare = {
    params = {
      dsp_max_columns = { about = "A convolution takes three pixels at a time if they fit so many bytes." },
    },
  },
  params = { dsp_max_columns = 2 * KiB },
  formulas = {
    ["dsp_widen(pixels, run)"] = [[dsp_routine('widen',
      'Widens 16 bytes for each round and ' + text(run % 16) + ' more, from each of ' + text(pixels) + ' pixels.',
      ['int16_t *columns', 'const int8_t *x', 'int32_t step', 'int32_t rounds'],
      include(dsp_widen_text, pixels = pixels, run = run))]],
    ["dsp_multiply(pixels, steps)"] = [[include(dsp_layer_type) + dsp_routine('multiply',
      'All output channels of ' + text(pixels) + ' pixels, from their widened inputs.',
      ['const int16_t *columns', 'const ' + prefix + '_dsp_layer *layer', 'int8_t *out', 'int32_t step'],
      include(dsp_multiply_text, pixels = pixels, steps = steps))]],
    -- The addresses of each pixel's element.
    ["dsp_addresses(base, step)"] =
      "['[' + base + ']', '[' + base + ', ' + step + ']', '[' + base + ', ' + step + ', lsl #1]']",
    -- The weights are in the registers below r8, and the inputs from r8 on.
    ["dsp_weight_registers(pixels)"] = "2 if pixels == 3 else 4",
    ["dsp_block_steps(pixels)"] = "dsp_weight_registers(pixels) / (1 if dsp_packing == 'paired' else 2)",
  },
  facts = {
    op = {
      dsp_tile_pixels = "3 if 6 * dsp_depth <= dsp_max_columns else 2",
    },
  },
  templates = {
    dsp_widen_text = [[
$let(low = dsp_registers(4, pixels), saved = 'r4-r' + text(3 + 2 * pixels))
$let(word = include(dsp_widen_word, pixels = pixels))
"push {$saved, lr}\n"
$if(run >= 16)
"1:\n"
$include(dsp_repeat, times = 4, lines = word)
"subs r3, #1\n"
"bne 1b\n"
$end
$include(dsp_repeat, times = run % 16 / 4, lines = word)
$if(run % 4 >= 2)
$include(dsp_load_pixels, load = 'ldrh', bytes = 2, pixels = pixels)
$for(r in low)
"orr $r, $r, $r, lsl #8\n"
"sxtb16 $r, $r\n"
$end
$include(dsp_store, pointer = 'r0', registers = low)
$end
$if(run % 2 == 1)
$include(dsp_load_pixels, load = 'ldrsb', bytes = 1, pixels = pixels)
$include(dsp_store, pointer = 'r0', registers = low)
$end
"pop {$saved, pc}\n"
]],
    dsp_widen_word = [[
$include(dsp_load_pixels, load = 'ldr', bytes = 4, pixels = pixels)
$for(r in range(4, 4 + pixels))
"sxtb16 r$(r + pixels), r$r, ror #8\n"
"sxtb16 r$r, r$r\n"
$end
$include(dsp_store, pointer = 'r0', registers = dsp_registers(4, 2 * pixels))
]],
    dsp_load_pixels = [[
$for(p in range(1, pixels))
"$load r$(4 + p), $(dsp_addresses('r1', 'r2')[p])\n"
$end
"$load r4, [r1], #$bytes\n"
]],

    dsp_multiply_text = [=[
$let(block = dsp_block_steps(pixels), head = (steps - 1) % block + 1)
$let(is_odd = out_channels / dsp_groups % 2 == 1)
$let(sums = [['r' + text(2 * p + c) for p in range(pixels)] for c in [0, 1]])
$include(dsp_enter, pixels = pixels)
"1:\n"
$include(dsp_multiply_block, sums = sums, steps = head, is_first = true)
$include(dsp_blocks, times = (steps - head) / block, keeps_end = pixels == 3,
  unrolled = (16 if pixels == dsp_tile_pixels else 8) / block,
  lines = include(dsp_multiply_block, sums = sums, steps = block, is_first = false))
$include(dsp_finish_tile, sums = sums)
"ldm sp, {r6-r8, r12}\n"
$for(c, registers in enumerate(sums))
$for(p in range(1, pixels))
"strb $(registers[p]), $(dsp_addresses('r6', 'r7')[p])\n"
$end
"strb $(registers[0]), [r6], #1\n"
$if(c == 0 and is_odd)
"cmp r6, r8\n"
"beq 4f\n"
$end
$end
"str r6, [sp]\n"
$if(is_odd)
"b 1b\n"
"4:\n"
$else
"cmp r6, r8\n"
"bne 1b\n"
$end
$include(dsp_leave)
]=],
    dsp_multiply_block = [=[
$let(even = sums[0], odd = sums[1], pixels = #even, at_once = 4 / pixels, is_wide = dsp_packing == 'wide')
$let(words = dsp_registers(8 - dsp_weight_registers(pixels), dsp_weight_registers(pixels)))
$include(dsp_load, pointer = 'lr',
  registers = ([even[-1], odd[-1]] if is_wide and is_first else []) + words[:2 * steps if is_wide else steps])
$for(s in range(steps))
$let(inputs = dsp_registers(8 + s % at_once * pixels, pixels))
$if(s % at_once == 0)
$include(dsp_load, pointer = 'r12', registers = dsp_registers(8, min(at_once, steps - s) * pixels))
$end
$if(is_wide)
$for(c, registers in enumerate(sums))
$include(dsp_products, sums = registers, inputs = inputs, word = words[2 * s + c], is_first = is_first and s == 0,
  origin = registers[-1])
$end
$else
$include(dsp_byte_step, even = even, odd = odd, inputs = inputs, word = words[s], spare = words[-1],
  is_first = is_first and s == 0)
$end
$end
]=],
  },
}
