-- What the two assembly routines share: the constants of four output channels, and the way from their sums to bytes.
--
-- VMLADAV adds to an even register, so there are eight sums: r0, r2, r4 and r6 for four channels of one pixel, and r8,
-- r10, r12 and lr for the next pixel. That takes the frame pointer too, so the routines are naked functions.
return {
  facts = {
    op = {
      mve_sums = "[['r0', 'r2', 'r4', 'r6'], ['r8', 'r10', 'r12', 'lr']]",
      mve_shifts_left = "any(shift > 0 for shift in shifts)",
      -- VRSHL takes halves up, so a negative value needs a nudge, unless the activation clamps it anyway.
      mve_nudges = "out_min < out_zero and any(shift < 0 for shift in shifts)",
      mve_nudges_some = "mve_nudges and any(shift >= 0 and m > 0 for m, shift in zip(multipliers, shifts))",
      -- With one scale, the file has no bytes for each channel that would pay for vectors of them.
      mve_one_scale = [[out_channels >= 32 and shifts[0] < 0
        and all(m == multipliers[0] and shift == shifts[0] for m, shift in zip(multipliers, shifts))]],
      mve_scale_lists = [=[[[max(shift, 0) for shift in shifts], multipliers, [min(shift, 0) for shift in shifts]]
        [3 if mve_one_scale else 0 if mve_shifts_left else 1:]]=],
      mve_scale_bytes = "16 * #mve_scale_lists",
    },
  },
  formulas = {
    -- A matrix with a row for each channel, in `sets` that are filled up to whole quads: a row of bytes for each quad.
    ["mve_quads(rows, sets)"] = [[let(
      each = rows.shape[0] / sets,
      filled = pad(reshape(rows, [sets, each, rows.shape[1] ]), [0, 0, 0], [0, -each % 4, 0], 0),
      reinterpret(reshape(filled, [sets * align(each, 4) / 4, 4 * rows.shape[1] ]), 'int8'))]],
    ["mve_word_quads(words, sets)"] = "mve_quads(reshape(words, [product(words.shape), 1]), sets)",
    ["mve_scale_quads(sets, copies)"] = [=[
      [mve_word_quads(array(flatten(words for k in range(copies)), 'int32'), sets) for words in mve_scale_lists]]=],
  },
  templates = {
    -- `at` has the addresses of the left shifts, the multipliers and the right shifts. r5 counts channels down.
    mve_sums_to_bytes = [[
$for(p in range(pixels))
"   vmov q$p[2], q$p[0], $(mve_sums[p][0]), $(mve_sums[p][2])\n"
"   vmov q$p[3], q$p[1], $(mve_sums[p][1]), $(mve_sums[p][3])\n"
$end
$if(mve_one_scale)
"   ldr r2, =$(multipliers[0])\n"
"   mvn r4, #$(-shifts[0] - 1)\n"
$else
$if(mve_shifts_left)
"   vldrw.u32 q2, $(at[0])\n"
$for(p in range(pixels))
"   vshl.s32 q$p, q$p, q2\n"
$end
$end
"   vldrw.u32 q2, $(at[1])\n"
$end
$for(p in range(pixels))
"   vqrdmulh.s32 q$p, q$p, $('r2' if mve_one_scale else 'q2')\n"
$end
$if(not mve_one_scale)
"   vldrw.u32 q2, $(at[2])\n"
$end
$if(mve_nudges)
"   movs r0, #1\n" /* adding x / 2^31, rounded down, takes 1 from a negative x */
$if(mve_nudges_some)
"   $(['vpt', 'vptt'][pixels - 1]).s32 lt, q2, zr\n"
$end
$end
$for(p in range(pixels) if mve_nudges)
"   vqdmlah$('t' if mve_nudges_some else '').s32 q$p, q$p, r0\n"
$end
$for(p in range(pixels))
"   vrshl.s32 q$p, $if(mve_one_scale)r4$else$()q$p, q2$end\n"
"   vqmovn$(['b', 't'][p]).s32 q0, q$p\n"
$end
"   vqadd.s16 q0, q0, $zero\n"
"   vqmovnb.s16 q0, q0\n"
$if(out_min > -128)
"   vmov.i8 q2, #$(out_min % 256)\n"
"   vmax.s8 q0, q0, q2\n"
$end
$if(out_max < 127)
"   vmov.i8 q2, #$(out_max % 256)\n"
"   vmin.s8 q0, q0, q2\n"
$end
$if(pixels == 2)
"   vshr.u32 q1, q0, #16\n"
$end
$if(ragged)
"   vctp.32 r5\n"
"   $(['vpst', 'vpstt'][pixels - 1])\n"
$end
$for(p in range(pixels))
"   vstrb$('t' if ragged else '').32 q$p, $(to[p])\n"
$end
]],
  },
}
