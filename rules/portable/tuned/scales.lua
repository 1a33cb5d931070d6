-- From a sum to its byte, with one 32-bit multiplication.
--
-- A scale knows the `span` of sums, from `least` on, whose bytes are not clamped. Over that span a line with 24 bits of
-- fraction follows TFLite Micro's arithmetic. Its slope and offset are rounded up, so it is too high by less than one
-- more than the distance from `least`. Where its fraction exceeds that distance, its top byte is therefore right. The
-- few other sums are rescaled in 64 bits.
return {
  formulas = {
    ["tuned_ceiling(value, bits)"] = "-(-value >> bits)",
    -- The scale of ratio k for sums from `low` to `high`.
    ["tuned_scale(k, low, high)"] = [[let(
      least = clamp(least_sum_for(out_min + 1, k), low, high + 1),
      stop = clamp(least_sum_for(out_max, k), least, high + 1),
      factor = multipliers[k] << max(shifts[k], 0),
      right = max(-shifts[k], 0),
      half = 1 << 23 if right > 0 else 0,
      {least: least, span: stop - least, multiplier: multipliers[k], slope: tuned_ceiling(factor, 7 + right),
        offset: tuned_ceiling(least * factor + (1 << 30), 7 + right) + half + (out_zero << 24) & 0xFFFFFFFF})]],
    -- Whether no such sum wraps, in the reference or here.
    ["tuned_can_scale(k, low, high)"] =
      "shifts[k] <= 7 and max(-low, high + 1) < 1 << 31 - max(shifts[k], 0) and high - low < 0x7FFFFFFF",

    -- Each channel's bias less its `least`, for weights with these totals, and inputs with this much added to them.
    ["tuned_starts(totals, added)"] = [=[[bias - (in_zero + added) * total - tuned_scales[o if per_channel else 0].least
      for o, bias, total in zip(range(out_channels), values(biases), values(totals))]]=],
    ["tuned_words(numbers)"] = "c_array(array([n & 0xFFFFFFFF for n in numbers], 'uint32'))",
  },
  facts = {
    op = {
      -- The sums that each scale can meet. A dead channel has a tiny ratio, and only this keeps its span short.
      tuned_reaches = [[ [{low: b.low, high: b.high} for b in sum_bounds] if per_channel
        else [{low: min(b.low for b in sum_bounds), high: max(b.high for b in sum_bounds)}] ]],
      tuned_can_weigh = "has_weights and all(tuned_can_scale(k, r.low, r.high) for k, r in enumerate(tuned_reaches))",
      tuned_scales = "[tuned_scale(k, r.low, r.high) for k, r in enumerate(tuned_reaches)]",
      -- The second rounding takes negative halves down, which does not show where all of those are clamped.
      tuned_is_signed = "out_min < out_zero",
      tuned_sign_name = "'_signed' if tuned_is_signed else ''",
    },
  },
  templates = {
    tuned_scaling = "$(helper(include(tuned_scaling_text)))",
    tuned_scaling_text = [[
$include(tuned_thumb)
$include(rescale)
/* For `span` sums from `least` on, the byte is the top of distance * slope + offset, or rarely one less. */
typedef struct $(prefix)_scale {
    uint32_t span, slope, offset;
    int32_t least, multiplier;
} $(prefix)_scale;

typedef struct $(prefix)_scaling {
    const $(prefix)_scale *scales;
    const int8_t *shifts;
    int32_t step; /* from a channel's scale to the next: 1, or 0 if they have the same */
    int32_t zero, min, max;
} $(prefix)_scaling;

$(prefix)_apart static uint32_t $(prefix)_exact_byte(uint32_t distance, const $(prefix)_scale *scale,
        const $(prefix)_scaling *scaling) {
    const int32_t sum = scale->least + (int32_t)distance, shift = scaling->shifts[scale - scaling->scales];
    return (uint32_t)($(prefix)_rescale(sum, scale->multiplier, shift) + scaling->zero);
}
]],
    -- Declares `scales` and `scaling`, for the ratios from `first` on.
    tuned_scaling_constant = [[
$include(tuned_scaling)
static const $(prefix)_scale scales[] = {
$for(s in scales)
    {$(s.span)u, $(s.slope)u, $(s.offset)u, $(s.least), $(s.multiplier)},
$end
};
static const $(prefix)_scaling scaling = {
    .scales = scales, .shifts = $(c_array(array(shifts[first:first + #scales], 'int8'))),
    .step = $(min(#scales - 1, 1)), .zero = $out_zero, .min = $out_min, .max = $out_max,
};
]],
    -- Sets the uint8_t `byte` from the uint32_t `distance`. A negative half is at most two slopes below the line.
    tuned_byte = [[
if ($distance >= scale->span) {
    $byte = (uint8_t)($distance >> 31 ? $min : $max);
} else {
    const uint32_t line = $distance * scale->slope + scale->offset;
    $byte = (uint8_t)($(prefix)_rarely((line & 0xFFFFFF) <= $distance$if(tuned_is_signed) + 2 * scale->slope$end)
        ? $(prefix)_exact_byte($distance, scale, $scaling) : line >> 24);
}
]],
  },
}
