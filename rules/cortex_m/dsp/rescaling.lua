-- From a channel's sum to its byte, with TFLite Micro's two roundings, in two to five instructions.
--
-- SMMLAR on twice the sum is the first rounding. Its addend holds the half for the second, and the zero point. The
-- weights bound each sum, which shows whether that can overflow. Where it could, the channel is all but dead: its
-- output is one byte or steps between two, and other constants give the same.
return {
  formulas = {
    ["dsp_byte_of(total, c)"] = "clamp(by_ratio(total, c) + out_zero, out_min, out_max)",
    ["dsp_channel(c, bias, low, high)"] = [[let(
      reach = max(-low, high),
      left = max(shifts[c], 0),
      wraps = reach >= 1 << 31 - left,
      least = 0 if wraps else dsp_byte_of(low, c),
      most = 0 if wraps else dsp_byte_of(high, c),
      fits = shifts[c] >= -22 and shifts[c] <= 7 and reach < 1 << 30 - left,
      kind = 'unfit' if wraps
        else 'scaled' if fits and (least < most or not per_channel)
        else 'constant' if least == most
        else 'step' if most == least + 1 and shifts[c] < 0 and high - low < 1 << 23 else 'unfit',
      {kind: kind, byte: most, reach: reach, multiplier: multipliers[c], left: left, right: max(-shifts[c], 0),
        bias: bias - least_sum_for(most, c) if kind == 'step' else bias})]],

    -- A channel's constants. `gain` is the factor on its sum and its bias.
    ["dsp_with_own_shift(c)"] = [[
      {gain: 2 << c.left, bias: c.bias, multiplier: c.multiplier, addend: (1 << c.right >> 1) + (out_zero << c.right),
        shift: c.right} if c.kind == 'scaled'
      else {gain: 2, bias: c.bias, multiplier: 0x7FFFFFFF, addend: c.byte << 23, shift: 23} if c.kind == 'step'
      else {gain: 2, bias: 0, multiplier: 0, addend: 2 * c.byte + 1, shift: 1}]],
    -- SMMLA does not round, so with a gain of 4 or more the addend holds both halves.
    ["dsp_gain_bits(c)"] = "dsp_common_shift + 1 + c.left - c.right",
    ["dsp_with_common_shift(c)"] = [[
      {gain: 1 << dsp_gain_bits(c), bias: c.bias, multiplier: c.multiplier, shift: dsp_common_shift,
        addend: (1 << dsp_gain_bits(c) - 2 if c.right > 0 else 0) + (2 * out_zero + 1 << dsp_common_shift - 1)}
        if c.kind == 'scaled'
      else {gain: 1, bias: c.bias, multiplier: 1 if c.kind == 'step' else 0, shift: dsp_common_shift,
        addend: c.byte << dsp_common_shift}]],
    -- The words that `dsp_rescale` takes. A shift by a register reads only its low byte.
    ["dsp_factor_words(f)"] = [=[[f.multiplier, f.addend] + ([] if dsp_rounding == 'common'
      else [f.shift - (1 << 31) if dsp_rounding == 'mixed' and f.shift > 0 else f.shift])]=],
  },
  facts = {
    op = {
      dsp_channels = "[dsp_channel(c, biases[c], b.low, b.high) for c, b in enumerate(sum_bounds)]",
      dsp_scaled_channels = "[c for c in dsp_channels if c.kind == 'scaled']",
      dsp_can_rescale = "all(c.kind != 'unfit' for c in dsp_channels)",
      dsp_shifts_left = "any(c.left > 0 for c in dsp_scaled_channels)",

      -- Weights of 16 bits have room for a gain that gives all channels one shift, which SSAT then does for nothing.
      dsp_common_shift = "1 + max([0] + [c.right for c in dsp_scaled_channels])",
      dsp_shares_shift = [[dsp_has_wide_weights
        and all(dsp_gain_bits(c) <= 8 and c.reach < 1 << 31 - dsp_gain_bits(c) for c in dsp_scaled_channels)]],
      dsp_has_wide_weights = "dsp_has_wide_filter if dsp_is_depthwise else dsp_packing == 'wide'",
      -- Halves of negative values round down. That does not show where all of those are clamped.
      dsp_rounding = [[('common' if dsp_shares_shift else 'upward') if out_min >= out_zero
        else 'signed' if all(c.right > 0 for c in dsp_scaled_channels) else 'mixed']],
      dsp_factors = [[
        [dsp_with_common_shift(c) if dsp_rounding == 'common' else dsp_with_own_shift(c) for c in dsp_channels] ]],
      dsp_gains = "array([f.gain for f in dsp_factors], 'int32')",
    },
  },
  templates = {
    -- Turns the registers `sums`, which have their gain and bias, into bytes. `factors` are the registers that hold the
    -- multiplier, the addend and the shift.
    dsp_rescale = [[
$let(multiplier = factors[0], addend = factors[1])
$for(total in sums)
$if(dsp_rounding == 'common')
"smmla $total, $total, $multiplier, $addend\n"
"ssat $total, #8, $total, asr #$dsp_common_shift\n"
$else
$if(dsp_rounding == 'signed')
"add $spare, $addend, $total, asr #31\n"
$elseif(dsp_rounding == 'mixed')
"and $spare, $(factors[2]), $total\n"
"sub $spare, $addend, $spare, lsr #31\n"
$end
"smmlar $total, $total, $multiplier, $(addend if dsp_rounding == 'upward' else spare)\n"
"asr $total, $total, $(factors[2])\n"
"ssat $total, #8, $total\n"
$end
$end
]],

    -- Routines saturate to a byte. The few activations with tighter bounds get a second pass, four bytes at a time.
    dsp_bound_output = [[
$if(out_min > -128 or out_max < 127)
$let(name = prefix + ('_dsp_bound' if out_max < 127 else '_dsp_bound_below'))
$include(dsp_words)$(helper(include(dsp_bound_text, name = name, has_max = out_max < 127)))$\
    $name(call->out, $count, $out_min$if(out_max < 127), $out_max$end);
$end
]],
    dsp_bound_text = [[
static void $name(int8_t *bytes, int32_t count, int8_t min$if(has_max), int8_t max$end) {
    uint32_t mins = (uint8_t)min * 0x01010101u$if(has_max), maxes = (uint8_t)max * 0x01010101u$end;
    for (int8_t *end = bytes + (count & ~15); bytes != end; bytes += 16) {
#pragma GCC unroll 4
        for (int at = 0; at < 16; at += 4) {
            uint32_t raised = $(prefix)_dsp_max4($(prefix)_dsp_load4(bytes + at), mins);
            $(prefix)_dsp_store4(bytes + at, $if(has_max)$(prefix)_dsp_min4(raised, maxes)$else$()raised$end);
        }
    }
    for (int8_t *end = bytes + (count & 15); bytes != end; bytes++) {
        uint32_t raised = $(prefix)_dsp_max4((uint8_t)*bytes, mins);
        *bytes = (int8_t)$if(has_max)$(prefix)_dsp_min4(raised, maxes)$else$()raised$end;
    }
}
]],
  },
}
