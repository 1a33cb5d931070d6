-- Ops that write each element of a box from one place in their input: one move each.
return {
  facts = {
    op = {
      -- For DepthToSpace and SpaceToDepth.
      block_order = "attr('mode', 'DCR')",
      has_blocks = [[plain_move and data.rank == 4 and result.rank == 4 and has('blocksize', 0)
        and attr('blocksize', 0) > 0 and (not has('mode') or has('mode', '') and block_order in ['DCR', 'CRD'])]],
    },
  },
  families = {
    transpose = {
      type = "Transpose",
      when = "plain_move and has('perm', [0]) and agrees",
      facts = {
        perm = "attr('perm', [])",
        agrees = [[#perm == data.rank and all(a in perm for a in axes_of_data)
          and result.shape == list(data.shape[a] for a in perm)]],
      },
      moves = { { extents = "result.shape", source_strides = "list(data.strides[a] for a in perm)" } },
    },

    tile = {
      type = "Tile",
      when = "plain_move and has('repeats', [0]) and agrees",
      facts = {
        repeats = "attr('repeats', [])",
        agrees = [[#repeats == data.rank and result.rank == data.rank and all(repeats[a] >= 0 and (
          result.shape[a] == 0 if data.shape[a] == 0
          else multiple(result.shape[a], data.shape[a]) and result.shape[a] / data.shape[a] == repeats[a]
        ) for a in axes_of_data)]],
      },
      moves = {
        {
          extents = "flatten([repeats[a], data.shape[a]] for a in axes_of_data)",
          source_strides = "flatten([0, stride] for stride in data.strides)",
        },
      },
    },

    -- Its shapes say all there is to say, so it needs no attribute.
    expand = {
      type = "Expand",
      when = "plain_move and agrees and (not has('shape') or has('shape', [0]) and as_asked)",
      facts = {
        added = "result.rank - data.rank",
        agrees = "added >= 0 and all(data.shape[a] in [1, result.shape[a + added]] for a in axes_of_data)",
        -- These have the result's rank.
        given = "list(1 for a in range(added)) + data.shape",
        asked = "list(1 for a in range(result.rank - #attr('shape', []))) + attr('shape', [])",
        as_asked = [[#asked == result.rank
          and all(asked[a] == result.shape[a] or asked[a] == 1 and given[a] == result.shape[a]
            for a in range(result.rank))]],
      },
      moves = {
        {
          extents = "result.shape",
          source_strides = "list(0 if given[a] == 1 else data.strides[a - added] for a in range(result.rank))",
        },
      },
    },

    -- The output is [n, c, h, block row, w, block column].
    depth_to_space = {
      type = "DepthToSpace",
      when = "has_blocks and agrees",
      facts = {
        b = "attr('blocksize', 0)",
        s = "data.strides",
        channels = "result.shape[1]",
        agrees = [[multiple(data.shape[1], b) and multiple(data.shape[1] / b, b)
          and multiple(result.shape[2], b) and multiple(result.shape[3], b)
          and [data.shape[0], data.shape[1] / b / b, data.shape[2], data.shape[3] ]
            == [result.shape[0], channels, result.shape[2] / b, result.shape[3] / b] ]],
      },
      moves = {
        {
          extents = "[data.shape[0], channels, data.shape[2], b, data.shape[3], b]",
          source_strides = [[ [s[0], s[1], s[2], b * channels * s[1], 1, channels * s[1] ] if block_order == 'DCR'
            else [s[0], b * b * s[1], s[2], b * s[1], 1, s[1] ] ]],
        },
      },
    },

    -- The output is [n, block row, block column, c, h, w].
    space_to_depth = {
      type = "SpaceToDepth",
      when = "has_blocks and block_order == 'DCR' and agrees",
      facts = {
        b = "attr('blocksize', 0)",
        s = "data.strides",
        agrees = [[multiple(result.shape[1], b) and multiple(result.shape[1] / b, b)
          and multiple(data.shape[2], b) and multiple(data.shape[3], b)
          and [result.shape[0], result.shape[1] / b / b, result.shape[2], result.shape[3] ]
            == [data.shape[0], data.shape[1], data.shape[2] / b, data.shape[3] / b] ]],
      },
      moves = {
        {
          extents = "[data.shape[0], b, b, data.shape[1], result.shape[2], result.shape[3]]",
          source_strides = "[s[0], s[2], 1, s[1], b * s[2], b]",
        },
      },
    },
  },
}
