-- A fully connected layer, or a 1x1 convolution, of a single pixel. No weight is used twice, so six channels share each
-- input.
return {
  formulas = {
    ["dsp_connect(channels)"] = [[include(dsp_layer_type) + dsp_routine('connect',
      'The output channels of one pixel, ' + text(channels) + ' at a time.',
      ['const void *x', 'const ' + prefix + '_dsp_layer *layer', 'int8_t *out'],
      include(dsp_connect_text, channels = channels))]],
  },
  facts = {
    op = {
      -- Otherwise each tile widens the inputs on its way, which needs no scratch.
      dsp_widens_first = "out_channels >= 24 and multiple(dsp_depth, 4) and dsp_depth <= 256",
      -- As in a squeeze-and-excite block. A network has many of these and spends little time in them, so their routines
      -- are short, as is that for the last few channels of any layer.
      dsp_is_gate = "type == 'CONV_2D' and weights.elements < 16 * KiB",
    },
  },
  decisions = {
    kernel_variant = {
      rule "dsp_connected" {
        first = true, when = "dsp_is_product and pixel_count == 1 and dsp_can_multiply and dsp_packing != 'wide'",
        use = "dsp_connected", scratch = "2 * dsp_depth if dsp_widens_first else 0",
      },
    },
  },
  templates = {
    dsp_connected = [[
$let(whole = out_channels - out_channels % 6)
$if(dsp_widens_first)
    $(dsp_widen(1, dsp_depth))(call->scratch, call->in[0], 0, $(dsp_depth / 16));
$end
$for(first, stop in zip([0, whole], [whole, out_channels]) if first < stop)
$let(channels = min(stop - first, 6))
    static const $(prefix)_dsp_layer from_$first = $include(dsp_layer, matrix = dsp_matrix, first = first, stop = stop,
      pairs = align(channels, 2) / 2, input_bytes = dsp_depth / 4 * (8 if dsp_widens_first else 4));
    $(dsp_connect(channels))(call->$('scratch' if dsp_widens_first else 'in[0]'), &from_$first, $\
call->out$(c_plus(first)));
$end
$include(dsp_bound_output, count = out_channels)
]],
    dsp_connect_text = [=[
$let(pairs = align(channels, 2) / 2, words = dsp_depth / 4)
$include(dsp_enter, pixels = 1)
"1:\n"
$if(words > 0)
$include(dsp_connect_word, pairs = pairs, is_first = true)
$include(dsp_blocks, times = words - 1, keeps_end = dsp_packing == 'paired',
  unrolled = 2 if dsp_is_gate or channels < min(out_channels, 6) else 8,
  lines = include(dsp_connect_word, pairs = pairs, is_first = false))
$end
$if(dsp_depth % 4 >= 2)
"ldrh r9, [r12], #2\n"
"orr r9, r9, r9, lsl #8\n"
"sxtb16 r9, r9\n"
$include(dsp_connect_step, pairs = pairs, x = 'r9', is_first = words == 0)
$end
$if(dsp_depth % 2 == 1)
"ldrsb r9, [r12]\n"
$include(dsp_connect_step, pairs = pairs, x = 'r9', is_first = dsp_depth == 1)
$end
$include(dsp_finish_tile, sums = [[r] for r in dsp_registers(0, channels)])
"ldm sp, {r6-r8, r12}\n"
$for(r in dsp_registers(0, channels))
"strb $r, [r6], #1\n"
$end
"str r6, [sp]\n"
"cmp r6, r8\n"
"bne 1b\n"
$include(dsp_leave)
]=],
    dsp_connect_word = [[
$if(dsp_widens_first)
"ldrd r9, r10, [r12], #8\n"
$else
"ldr r10, [r12], #4\n"
"sxtb16 r9, r10\n"
"sxtb16 r10, r10, ror #8\n"
$end
$include(dsp_connect_step, pairs = pairs, x = 'r9', is_first = is_first)
$include(dsp_connect_step, pairs = pairs, x = 'r10', is_first = false)
]],
    dsp_connect_step = [[
$include(dsp_load, pointer = 'lr', registers = dsp_registers(6, pairs))
$for(p in range(pairs))
$include(dsp_byte_step, even = dsp_registers(2 * p, 1), odd = dsp_registers(2 * p + 1, 1), inputs = [x],
  word = 'r' + text(6 + p), spare = 'r11', is_first = is_first)
$end
]],
  },
}
