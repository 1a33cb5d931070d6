-- Pad. Negative pads crop the input first, and what is left of it is then padded.
local facts = {
  mode = "attr('mode', 'constant')",
  named = "list(a % data.rank for a in attr('axes', [])) if has('axes') else axes_of_data",
  pads = "attr('pads', [])",
  entries = "list(position(named, a) for a in axes_of_data)",
  -- The rest are lists by axis.
  before = "list(0 if k < 0 else pads[k] for k in entries)",
  after = "list(0 if k < 0 else pads[k + #named] for k in entries)",
  cropped = "list(max(-p, 0) for p in before)",
  kept = "list(data.shape[a] - cropped[a] + min(after[a], 0) for a in axes_of_data)",
  lead = "list(max(p, 0) for p in before)",
  trail = "list(max(p, 0) for p in after)",
  agrees = [[has_axes and has('pads', [0]) and #pads == 2 * #named and result.rank == data.rank
    and all(position(named, named[k]) == k for k in range(#named))
    and all(all(p >= -data.shape[a] and p <= result.shape[a] for p in [before[a], after[a] ]) for a in axes_of_data)
    and all(kept[a] >= 0 and result.shape[a] - lead[a] - trail[a] == kept[a] for a in axes_of_data)]],
}

local function with_facts(family)
  for name, formula in pairs(facts) do
    family.facts[name] = formula
  end
  return family
end

return {
  families = {
    -- The input, and for each axis a slab on either side, which spans the later axes whole.
    pad = with_facts {
      when = [[type == 'Pad' and plain_move and (not has('mode') or has('mode', '') and mode == 'constant')
        and not has('value') and agrees and (zero or inputs[2].elements == 1 and inputs[2].dtype == data.dtype)
        and 2 * data.rank < max_moves]],
      facts = {
        zero = "#inputs < 3 or inputs[2].dtype == ''",
        -- Each is its axis, its length, and where it starts on that axis.
        slabs = "flatten([[a, lead[a], 0], [a, trail[a], lead[a] + kept[a]]] for a in axes_of_data)",
      },
      moves = {
        {
          extents = "kept", source_strides = "data.strides", strides = "result.strides",
          source_offset = "sum(cropped[a] * data.strides[a] for a in axes_of_data)",
          offset = "sum(lead[a] * result.strides[a] for a in axes_of_data)",
        },
        {
          each = "s in slabs", zeros = "zero", input = 2, source_strides = "list(0 for a in axes_of_data)",
          extents = "list(kept[a] if a < s[0] else s[1] if a == s[0] else result.shape[a] for a in axes_of_data)",
          offset = "sum(lead[a] * result.strides[a] for a in range(s[0])) + s[2] * result.strides[s[0]]",
          strides = "result.strides",
        },
      },
    },

    -- Each axis is a few runs of the input, and each choice of one run on every axis is a move.
    pad_from_input = with_facts {
      when = [[type == 'Pad' and plain_move and has('mode', '') and mode in ['edge', 'reflect', 'wrap'] and agrees
        and (result.bytes == 0 or 0 not in kept and choices <= max_moves)]],
      facts = {
        -- The elements after which the padding turns or starts over; 0 if it repeats one.
        periods = "list(0 if mode == 'edge' or n == 1 else n - 1 if mode == 'reflect' else n for n in kept)",
        turns = [[list(list(min(p, 1) if periods[a] == 0 else align(p, periods[a]) / periods[a]
          for p in [lead[a], trail[a] ]) for a in axes_of_data)]],
        counts = "list(sum(pair) + 1 for pair in turns)",
        choices = "product(counts)",
        -- A run is its length, its start in the output, its start in what is kept, and its step there.
        leading = [[list(list(
          [lead[a], 0, 0, 0] if periods[a] == 0
          else [min(periods[a], lead[a] - t * periods[a]), max(lead[a] - (t + 1) * periods[a], 0)]
            + ([min(periods[a], lead[a] - t * periods[a]), -1] if mode == 'reflect' and multiple(t, 2)
              else [max((t + 1) * periods[a] - lead[a], 0), 1])
          for t in range(turns[a][0])) for a in axes_of_data)]],
        trailing = [[list(list(
          [trail[a], lead[a] + kept[a], kept[a] - 1, 0] if periods[a] == 0
          else [min(periods[a], trail[a] - t * periods[a]), lead[a] + kept[a] + t * periods[a] ]
            + ([0, 1] if mode == 'wrap' else [kept[a] - 2, -1] if multiple(t, 2) else [1, 1])
          for t in range(turns[a][1])) for a in axes_of_data)]],
        runs = "list(leading[a] + [[kept[a], lead[a], 0, 1]] + trailing[a] for a in axes_of_data)",
        digits = "list(product(counts[b] for b in axes_of_data if b > a) for a in axes_of_data)",
        boxes = "list(list(runs[a][k / digits[a] % counts[a]] for a in axes_of_data) for k in range(choices))",
      },
      moves = {
        {
          each = "box in boxes", extents = "list(run[0] for run in box)",
          offset = "sum(box[a][1] * result.strides[a] for a in axes_of_data)", strides = "result.strides",
          source_offset = "sum((cropped[a] + box[a][2]) * data.strides[a] for a in axes_of_data)",
          source_strides = "list(box[a][3] * data.strides[a] for a in axes_of_data)",
        },
      },
    },
  },
}
