-- Pieces of the kernels that are written with intrinsics: loops over vectors, and rescaling.
return {
  formulas = {
    -- GCC 12 makes no tail-predicated loops, so a loop is written twice: for whole vectors, and then for the rest,
    -- unless the length is always a multiple of `unit`. A part has what an intrinsic's name and arguments gain.
    ["mve_parts(unit, lanes)"] = [[ [{z: '', p: '', mask: ''}, {z: '_z', p: '_p', mask: ', tail'}]
      [:1 if multiple(unit, lanes) else 2] ]],
  },
  templates = {
    -- Opens the block of one of those parts.
    mve_each_vector = [[
$if(part.mask == '')
for (uint32_t i = $length / $lanes; i > 0; i--) {
$else
if ($length % $lanes != 0) {
    const mve_pred16_t tail = vctp$(128 / lanes)q($length % $lanes);
$end
]],

    -- Multiplies the int32x4_t called `x` by the op's kth ratio. A caller that needs no exact value below zero, or has
    -- none, says so with `signed = false`.
    mve_rescale = [[
$if(shifts[k] > 0)
$x = vshlq_n_s32($x, $(shifts[k]));
$end
$x = vqrdmulhq_n_s32($x, $(multipliers[k]));
$if(shifts[k] < 0)
$if(signed)
$x = vqdmlahq_n_s32($x, $x, 1); /* 1 less if negative, so halves go down */
$end
$x = vrshrq_n_s32($x, $(-shifts[k]));
$end
]],

    -- Declares the int16x8_t `y`, whose low bytes are the outputs for the lanes of `even` and `odd` in turn.
    -- GCC copies a register for each intrinsic that narrows in place, and so these are in assembly.
    mve_narrow = [[
__asm__("vqmovnb.s32 %q0, %q0\n vqmovnt.s32 %q0, %q1" : "+&w"(even) : "w"(odd));
int16x8_t y = vreinterpretq_s16_s32(even);
$if(zero != 0)
y = vqaddq_n_s16(y, $zero);
$end
$if(out_min == -128 and out_max == 127)
__asm__("vqmovnb.s16 %q0, %q0" : "+w"(y));
$else
y = vminq_s16(vmaxq_s16(y, vdupq_n_s16($out_min)), vdupq_n_s16($out_max));
$end
]],
  },
}
