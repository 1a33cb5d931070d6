-- Moves, for Pad, Transpose, Concat and the like: long runs by vectors, and short ones by gathers and scatters.
return {
  facts = {
    move = {
      -- A vector goes along an axis that is packed on one side if there is a long one, so that only the other is slow.
      mve_axis_worth = [[ [min(loop_extents[a] * run_bytes, 16) * (3 if write_pitches[a] == run_bytes
        else 2 if read_pitches[a] == run_bytes else 1) for a in loop_axes] ]],
      mve_axis = "position(mve_axis_worth, max(mve_axis_worth))",
      mve_pitches = "[read_pitches[mve_axis], write_pitches[mve_axis]]",
      -- An offset has as many bits as its lane.
      mve_move_lanes = [[max(lanes for lanes in [4, 8, 16]
        if lanes == 4 or all((lanes / run_bytes - 1) * abs(p) + run_bytes <= 1 << 128 / lanes for p in mve_pitches))]],
    },
  },
  decisions = {
    op_code = {
      rule "one_pass" { remove = true }, -- its copies are memcpy's
    },
    move_loops = {
      rule "mve_filled" {
        first = true, use = "mve_filled_loops", for_rows = true,
        when = "not plain_kernels and writes_lines and write_gap == 0 and run_bytes == 1 and write_length >= 8",
      },
      rule "mve_gathered" {
        after = "mve_filled", use = "mve_gathered_loops", for_rows = true,
        when = "not plain_kernels and not zeros and run_bytes <= 3 and any(n * run_bytes >= 8 for n in loop_extents)",
      },
      rule "mve_runs" {
        after = "mve_gathered", when = "not plain_kernels and run_bytes not in [1, 2, 4, 8]",
        use = "mve_run_loops", for_rows = true,
      },
    },
  },
  templates = {
    mve_run_loops = [[
$include(mve_header)
$include(all_loops)
    {
        int8_t *const to = (int8_t *)$include(write_address);
$if(zeros)
        $include(mve_fill)(to, 0, $run_bytes);
$else
        const int8_t *const from = (const int8_t *)$include(read_address);
        $include(mve_copy_run, bytes = run_bytes)
$end
    }
]],
    mve_filled_loops = [[
$for(a in loop_axes[:-1])
    for (ptrdiff_t i$a = 0; i$a < $(loop_extents[a]); i$a++)
$end
    {
        const ptrdiff_t i$write_axis = 0;
        $include(mve_fill)($include(write_address), *($include(read_address)), $write_length);
    }
]],

    -- A vector has `each` runs. An offset cannot be negative, so a backward gather starts from its last run.
    -- GCC 12 garbles a literal predicate for lanes wider than a byte, so VCTP makes them.
    mve_gathered_loops = [[
$include(mve_header)
$let(lanes = mve_move_lanes, bits = 128 / lanes, each = lanes / run_bytes, length = loop_extents[mve_axis])
$for(count in [each, length % each] if count > 0 and count <= length)
$let(first = 0 if count == each else length - count, mask = 'vctp' + text(bits) + 'q(' + text(count * run_bytes) + ')')
$let(full = count * run_bytes == lanes, starts = [min((count - 1) * pitch, 0) for pitch in mve_pitches])
    {
$for(side, pitch in enumerate(mve_pitches) if pitch != run_bytes)
$let(offsets = [min(k / run_bytes, count - 1) * pitch + k % run_bytes - starts[side] for k in range(lanes)])
        static const uint$(bits)_t offsets$side[] = {$offsets};
        const uint$(bits)x$(lanes)_t $(['sources', 'targets'][side]) = vld1q_u$bits(offsets$side);
$end
$for(a in loop_axes if a != mve_axis)
        for (ptrdiff_t i$a = 0; i$a < $(loop_extents[a]); i$a++)
$end
        for (ptrdiff_t i$mve_axis = $first; i$mve_axis <= $(length - count); i$mve_axis += $count) {
            const uint8_t *const from = $include(read_address) + $(starts[0]);
            uint8_t *const to = $include(write_address) + $(starts[1]);
$let(z = '' if full else '_z', p = '' if full else '_p', masked = '' if full else ', ' + mask)
$if(mve_pitches[0] == run_bytes)
            const uint$(bits)x$(lanes)_t runs = vldrbq$(z)_u$bits(from$masked);
$else
            const uint$(bits)x$(lanes)_t runs = vldrbq_gather_offset$(z)_u$bits(from, sources$masked);
$end
$if(mve_pitches[1] == run_bytes)
            vstrbq$(p)_u$bits(to, runs$masked);
$else
            vstrbq_scatter_offset$(p)_u$bits(to, targets, runs$masked);
$end
        }
    }
$end
]],
  },
}
