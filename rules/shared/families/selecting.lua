-- Split, Slice and Gather, which take parts of their input.
return {
  facts = {
    op = {
      has_axis = "has('axis', 0) and attr('axis', 0) >= -data.rank and attr('axis', 0) < data.rank",
      -- The axes that a Slice or a Pad names, if it names any, exist and differ.
      given_axes = "list(a % data.rank for a in attr('axes', []))",
      has_axes = [[not has('axes') or has('axes', [0]) and #attr('axes', []) <= data.rank
        and all(a >= -data.rank and a < data.rank for a in attr('axes', []))
        and all(position(given_axes, given_axes[k]) == k for k in range(#given_axes))]],
    },
  },
  families = {
    split = {
      type = "Split",
      when = "#outputs <= max_operands and keeps_elements and has_axis and agrees",
      facts = {
        axis = "attr('axis', 0) % data.rank",
        lengths = "list(y.shape[axis] for y in outputs)",
        firsts = "starts(lengths)",
        -- The lengths are added in two parts, since their sum need not fit 64 bits.
        low_sum = "sum(n % GiB for n in lengths)",
        adds_up = [[low_sum % GiB == data.shape[axis] % GiB
          and sum(n / GiB for n in lengths) + low_sum / GiB == data.shape[axis] / GiB]],
        agrees = [[all(y.rank == data.rank and all(a == axis or y.shape[a] == data.shape[a] for a in axes_of_data)
            for y in outputs) and adds_up
          and (not has('split') or has('split', [0]) and attr('split', []) == lengths)
          and (not has('num_outputs') or has('num_outputs', 0) and attr('num_outputs', 0) == #outputs)]],
      },
      moves = {
        {
          each = "y in outputs", output = "y.index", extents = "y.shape",
          source_offset = "firsts[y.index] * data.strides[axis]", source_strides = "data.strides",
        },
      },
    },

    slice = {
      type = "Slice",
      when = "plain_move and well_formed and result.shape == counts",
      facts = {
        named = "given_axes if has('axes') else range(#attr('starts', []))",
        given_steps = "attr('steps', list(1 for a in named))",
        well_formed = [[has('starts', [0]) and has('ends', [0]) and has_axes and (not has('steps') or has('steps', [0]))
          and #attr('starts', []) <= data.rank and #attr('starts', []) == #named and #attr('ends', []) == #named
          and #given_steps == #named and 0 not in given_steps]],
        -- The rest are lists by axis. Bounds count from the front, and are clamped; a step is no longer than its axis.
        entries = "list(position(named, a) for a in axes_of_data)",
        given_starts = "list(0 if k < 0 else attr('starts', [])[k] for k in entries)",
        given_ends = "list(data.shape[a] if entries[a] < 0 else attr('ends', [])[entries[a]] for a in axes_of_data)",
        steps = [[list(1 if entries[a] < 0 or data.shape[a] == 0
          else max(-data.shape[a], min(given_steps[ entries[a] ], data.shape[a])) for a in axes_of_data)]],
        backward = "list(1 if step < 0 else 0 for step in steps)",
        firsts = [[list(max(0, min(given_starts[a] + (data.shape[a] if given_starts[a] < 0 else 0),
          data.shape[a] - backward[a])) for a in axes_of_data)]],
        ends = [[list(max(-backward[a], min(given_ends[a] + (data.shape[a] if given_ends[a] < 0 else 0),
          data.shape[a] - backward[a])) for a in axes_of_data)]],
        counts = [[list(max(0, -((ends[a] - firsts[a]) / -steps[a]) if steps[a] < 0
          else -((firsts[a] - ends[a]) / steps[a])) for a in axes_of_data)]],
      },
      moves = {
        {
          extents = "counts",
          source_offset = "sum(firsts[a] * data.strides[a] for a in axes_of_data)",
          source_strides = "list(steps[a] * data.strides[a] for a in axes_of_data)",
        },
      },
    },

    -- Evenly spaced indices are one move. Otherwise each stretch of consecutive ones is.
    gather = {
      type = "Gather",
      when = [[plain_move and has('indices', [0]) and well_formed and agrees
        and (result.bytes == 0 or #heads <= max_moves)]],
      facts = {
        well_formed = [[data.rank > 0 and (not has('axis') or has_axis)
          and all(i >= -data.shape[axis] and i < data.shape[axis] for i in attr('indices', []))]],
        axis = "attr('axis', 0) % data.rank",
        indices = "list(i % data.shape[axis] for i in attr('indices', []))",
        added = "result.rank - data.rank", -- the indices' rank, less one
        index_shape = "list(result.shape[axis + k] for k in range(added + 1))",
        -- The extents of an empty result need not have a product.
        holds_indices = [[#indices == 0 if 0 in index_shape else product(index_shape) == #indices if result.bytes > 0
          else #indices > 0 and all(multiple(#indices, n) for n in index_shape)]],
        agrees = [[added >= -1 and holds_indices
          and all(a == axis or data.shape[a] == result.shape[a + (added if a > axis else 0)] for a in axes_of_data)]],
        gaps = "list(indices[k + 1] - indices[k] for k in range(#indices - 1))",
        step = "gaps[0] if #gaps > 0 and all(gap == gaps[0] for gap in gaps) else 1",
        heads = "list(k for k in range(#indices) if k == 0 or gaps[k - 1] != step)",
        bounds = "heads + [#indices]",
        inner = "data.strides[axis]",
        outer = "product(data.shape[a] for a in range(axis))",
      },
      moves = {
        {
          each = "k in range(#heads)", extents = "[outer, bounds[k + 1] - bounds[k], inner]",
          source_offset = "indices[heads[k]] * inner", source_strides = "[data.shape[axis] * inner, step * inner, 1]",
          offset = "heads[k] * inner", strides = "[#indices * inner, inner, 1]",
        },
      },
    },
  },
}
