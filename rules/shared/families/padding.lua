-- Pad. Negative pads crop the input first, and what is left of it is then padded.
local facts = {
  mode = "attr('mode', 'constant')",
  named = "given_axes if has('axes') else axes_of_data",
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
      type = "Pad",
      when = [[plain_move and (not has('mode') or has('mode', '') and mode == 'constant')
        and agrees and (result.bytes == 0 or has_value and #slabs < max_moves)]],
      facts = {
        zero = "#inputs < 3 or inputs[2].dtype == ''",
        -- Before opset 11 the value is an attribute. It is a float, whose bytes a move has nowhere to read.
        has_value = [[(not has('value') or has('value', 0) and attr('value', 0) == 0)
          and (zero or inputs[2].elements == 1 and inputs[2].dtype == data.dtype)]],
        -- Each is its axis, its length, and where it starts on that axis.
        sides = "flatten([[a, lead[a], 0], [a, trail[a], lead[a] + kept[a]]] for a in axes_of_data)",
        slabs = "list(s for s in sides if s[1] > 0 and (0 not in kept or s[0] <= position(kept, 0)))",
      },
      moves = {
        {
          when = "0 not in kept", extents = "kept", source_strides = "data.strides", strides = "result.strides",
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
      type = "Pad",
      when = [[plain_move and has('mode', '') and mode in ['edge', 'reflect', 'wrap'] and agrees
        and (result.bytes == 0 or 0 not in kept and choices <= max_moves)]],
      facts = {
        -- Going outwards from the end of an axis, the padding makes passes over the input: the even passes alike, and
        -- the odd ones. Here is where each kind starts, and its step. The start of the axis is the mirror image.
        passes = [[list([ [n - 1, 0], [n - 1, 0] ] if mode == 'edge' or n == 1
          else [ [0, 1], [0, 1] ] if mode == 'wrap' else [ [n - 2, -1], [1, 1] ] for n in kept)]],
        pass_lengths = [[list(result.shape[a] if passes[a][0][1] == 0 else kept[a] - (0 if mode == 'wrap' else 1)
          for a in axes_of_data)]],
        -- By axis and side: the even passes, the odd ones and a short last one. Each is the number of its first pass,
        -- how many it has, and their length.
        groups = [[list(list([
            [0, (p / pass_lengths[a] + 1) / 2, pass_lengths[a] ],
            [1, p / pass_lengths[a] / 2, pass_lengths[a] ],
            [p / pass_lengths[a], 1, p % pass_lengths[a] ]
          ] for p in [lead[a], trail[a] ]) for a in axes_of_data)]],
        -- A run is its passes and their length; its start and step in the output; and those in what is kept.
        leading = [[list(list([g[1], g[2], lead[a] - 1 - g[0] * pass_lengths[a], -1,
            kept[a] - 1 - passes[a][g[0] % 2][0], -passes[a][g[0] % 2][1] ]
          for g in groups[a][0] if g[1] > 0 and g[2] > 0) for a in axes_of_data)]],
        trailing = [[list(list([g[1], g[2], lead[a] + kept[a] + g[0] * pass_lengths[a], 1] + passes[a][g[0] % 2]
          for g in groups[a][1] if g[1] > 0 and g[2] > 0) for a in axes_of_data)]],
        runs = "list(leading[a] + [[1, kept[a], lead[a], 1, 0, 1]] + trailing[a] for a in axes_of_data)",
        choices = "product(#of_axis for of_axis in runs)",
        digits = "list(product(#runs[b] for b in axes_of_data if b > a) for a in axes_of_data)",
        boxes = "list(list(runs[a][k / digits[a] % #runs[a]] for a in axes_of_data) for k in range(choices))",
      },
      moves = {
        {
          each = "box in boxes", extents = "flatten([run[0], run[1]] for run in box)",
          offset = "sum(box[a][2] * result.strides[a] for a in axes_of_data)",
          strides = [[flatten(list(n * box[a][3] * result.strides[a]
            for n in [2 * box[a][1] if box[a][0] > 1 else 0, 1]) for a in axes_of_data)]],
          source_offset = "sum((cropped[a] + box[a][4]) * data.strides[a] for a in axes_of_data)",
          source_strides = "flatten([0, box[a][5] * data.strides[a]] for a in axes_of_data)",
        },
      },
    },
  },
}
