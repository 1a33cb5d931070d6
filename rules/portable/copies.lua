-- How model.c carries out moves. A move is a nest of loops around the copy of one run; copies_text.lua has the C.
return {
  declare = {
    params = {
      max_written_moves = { min = 1, about = "An op with more moves than this walks a table of them." },
      max_fixed_copy_bytes = { about = "The longest run that a compiler may copy inline; longer ones go to memcpy." },
      shuffle_bytes = { about = "The width of a vector register, a power of two; 0 if there are none to use." },
      cache_line_bytes = { min = 1, about = "Runs shorter than this are transposed in tiles." },
      cache_conflict_bytes = { min = 1, about = "Rows a multiple of this apart compete for a few sets of the cache." },
      max_stage_bytes = { about = "The most stack that a transpose takes for a tile." },
    },
    decisions = {
      move_loops = {
        scope = "move",
        about = "The loops of a move that has them to itself.",
        results = {
          use = { type = "template", text = "loop_code", about = "Their template." },
          for_rows = {
            type = "boolean", default = false,
            about = "It keeps to `loop_extents`, the pitches and the address templates, so it also serves in stripes.",
          },
        },
      },
      move_tiles = {
        scope = "move",
        about = "How a transpose goes through the cache.",
        results = {
          staged = { type = "boolean", default = false, about = "A tile is put together on the stack." },
          reads_in_order = { type = "boolean", default = false, about = "The innermost loop follows the input." },
        },
      },
    },
  },
  params = {
    max_written_moves = 32,
    max_fixed_copy_bytes = 256,
    shuffle_bytes = 16,
    cache_line_bytes = 64,
    cache_conflict_bytes = 512,
    max_stage_bytes = 768,
  },
  facts = {
    op = {
      can_copy = "all(m.element_bytes > 0 and (m.zeros or not planned or inputs[m.input].space != '') for m in moves)",
      why_no_copy = "'' if can_copy else 'it reads a constant that has no space'",
      read_by_move = "list(-1 if m.zeros else m.input for m in moves)",
      written_by_move = "list(m.output for m in moves)",
      outputs_passed = "max(written_by_move) + 1",
      moved_operands = "outputs[:outputs_passed] + inputs[:max(read_by_move) + 1]",
      same_loops = "all(m.loop_extents == moves[0].loop_extents for m in moves)",
      same_walk = [[same_loops and all(not m.zeros and m.input == moves[0].input and m.output == moves[0].output
        and m.read_pitches == moves[0].read_pitches and m.write_pitches == moves[0].write_pitches for m in moves)]],
      piece_bytes = "gcd(m.run_bytes for m in moves)",
      piece_count = "sum(m.run_bytes / piece_bytes for m in moves)",
      shortest_run = "min(m.run_bytes for m in moves)",
      common_alignment = "gcd(m.run_alignment for m in moves)",
      most_loops = "max(#m.loop_axes for m in moves)",
      band_rows = "(moves[0].extents[0] - 1) / ((moves[0].extents[0] - 1) / 32 + 1) + 1",
    },
    move = {
      -- In stripes, the loops go over one row; row_moves.lua has those facts.
      run_bytes = "row_run_bytes if striped else run * element_bytes",
      loop_axes = "range(#row_loops if striped else rank - 1 if run == extents[rank - 1] else rank)",
      loop_extents = "list(row_loops[a].n if striped else extents[a] for a in loop_axes)",
      read_pitches = "list(row_loops[a].from if striped else source_strides[a] * element_bytes for a in loop_axes)",
      write_pitches = "list(row_loops[a].to if striped else strides[a] * element_bytes for a in loop_axes)",
      read_start = "row_read_start if striped else source_offset * element_bytes",
      write_start = "within_row(outputs[output], offset) if striped else offset * element_bytes",
      -- What the plan guarantees of both ends of every run. Told of it, a compiler copies words on any core.
      run_alignment = [[gcd([8, block_alignment, run_bytes] + write_pitches + ([] if zeros else read_pitches)
        + (row_addresses if striped else
          [outputs[output].offset + write_start] + ([] if zeros else [inputs[input].offset + read_start])))]],

      -- Runs follow each other in the output along one axis, and in the input along another, or -1.
      write_axis = "#loop_axes - 1",
      read_axis = "position(read_pitches, run_bytes)",
      writes_lines = "#loop_axes > 0 and not zeros and write_pitches[write_axis] == run_bytes",
      fills = "writes_lines and write_gap == 0 and multiple(16, run_bytes) and write_length * run_bytes >= 32",
      transposes = "writes_lines and read_axis not in [-1, write_axis] and run_bytes < cache_line_bytes and not fills",
      write_length = "loop_extents[write_axis]",
      write_gap = "read_pitches[write_axis]", -- in the input, between neighbours of the output
      other_axes = "list(a for a in loop_axes if a != write_axis and not (transposes and a == read_axis))",

      -- Taking every so many runs is a transpose of which one line is kept.
      read_length = "loop_extents[read_axis] if transposes else write_gap / run_bytes",

      -- A block is a small matrix in registers. If one of its sides is short of a register, its lines must be packed.
      lanes = "shuffle_bytes / run_bytes if run_bytes in [1, 2, 4, 8] and multiple(shuffle_bytes, run_bytes) else 0",
      has_lanes = "lanes in [2, 4, 8, 16, 32, 64] and elements / run >= 8 * lanes",
      short_reads = "read_length < lanes or not transposes",
      short_writes = "write_length < lanes",
      block_reads = "read_length if short_reads else lanes * (1 + write_length % 2 if short_writes else 1)",
      block_writes = "write_length if short_writes else lanes * (1 + read_length % 2 if short_reads else 1)",
      has_block = [[has_lanes and not (short_reads and short_writes)
        and block_reads <= read_length and block_writes <= write_length - (0 if transposes else 1)
        and (not short_reads or write_gap == read_length * run_bytes)
        and (not short_writes or write_pitches[read_axis] == write_length * run_bytes)]],
      block_registers = "block_reads * block_writes / lanes",
      -- Zipping the halves of a block moves the top bit of each index to the bottom, and unzipping moves it back. So
      -- either transposes the block, given a side that is a power of two: in one round for each of that side's bits.
      unzips = "block_reads == 2 and block_writes > 2 or not multiple(128, block_writes)",
      block_rounds = "position([1, 2, 4, 8, 16, 32, 64, 128], block_reads if unzips else block_writes)",
      lane_picks = [[list(list(2 * k + half if unzips else k / 2 + k % 2 * lanes + half * lanes / 2
        for k in range(lanes)) for half in [0, 1])]],
      -- How many registers are in a line of the block, and how far apart the lines are.
      read_registers = "[1, shuffle_bytes] if short_reads else [block_reads / lanes, write_gap]",
      write_registers = [[ [1, shuffle_bytes] if short_writes
        else [block_writes / lanes, tile_sides[1] * run_bytes if staged else write_pitches[read_axis] ] ]],

      -- Tiles are as even as whole blocks let them be, since the last overlaps the one before it.
      tile_side = "max(8, min(64, 4 * cache_line_bytes / run_bytes))",
      -- These pairs are for the axis of reads and that of writes.
      tile_axes = "[read_axis, write_axis]",
      block_sides = "[block_reads, block_writes] if has_block else [1, 1]",
      -- Where the stack has no room for a square tile, it takes as many cache lines of the output as fit.
      stage_sides = [[ [tile_side, tile_side] if tile_side * tile_side * run_bytes <= max_stage_bytes
        else [max_stage_bytes / cache_line_bytes, cache_line_bytes / run_bytes] ]],
      longest_sides = [[list(stage_sides[k] / block_sides[k] * block_sides[k] for k in [0, 1]) if staged
        else [tile_side, tile_side] ]],
      tile_counts = "list((loop_extents[ tile_axes[k] ] - 1) / longest_sides[k] + 1 for k in [0, 1])",
      tile_sides = [[list(min(loop_extents[ tile_axes[k] ],
        align((loop_extents[ tile_axes[k] ] - 1) / tile_counts[k] + 1, block_sides[k])) for k in [0, 1])]],
      tile_order = "[1, 0] if reads_in_order else [0, 1]",
      tile_unrolling = "min(tile_sides[ tile_order[1] ], 8) if run_bytes in [1, 2, 4, 8] else 1",
      reads_conflict = "write_length > 8 and multiple(write_gap, cache_conflict_bytes)",
      writes_conflict = "read_length > 8 and multiple(write_pitches[read_axis], cache_conflict_bytes)",
    },
  },
  decisions = {
    op_code = {
      rule "copies" { first = true, when = "#moves > 0 and can_copy", use = "copy_function" },
      -- A narrow concat that went input by input would fetch each line of its output once for every input.
      rule "one_pass" {
        first = true, when = "#moves > 1 and can_copy and same_loops and most_loops > 0", use = "one_pass_function",
      },
      -- A C compiler takes more than linear time over a long function.
      rule "table" { first = true, when = "#moves > max_written_moves and can_copy", use = "table_function" },
      -- As for a Gather: the moves differ only in their offsets, once a few are cut into equal pieces.
      rule "row_table" {
        first = true, when = "#moves > max_written_moves and can_copy and same_walk and piece_count / 4 < #moves",
        use = "row_table_function",
      },
    },
    move_loops = {
      rule "shuffled" { when = "transposes and has_block", use = "shuffled_loops", for_rows = true },
      rule "tiled" { when = "transposes", use = "tiled_loops", for_rows = true },
      rule "thinned" {
        when = "writes_lines and multiple(write_gap, run_bytes) and read_length in [2, 3, 4] and has_block",
        use = "thinned_loops", for_rows = true,
      },
      rule "filled" { when = "fills", use = "filled_loops", for_rows = true },
      rule "unrolled" {
        when = "#loop_axes > 0 and run_bytes <= 8 and write_length >= 16", use = "unrolled_loops", for_rows = true,
      },
      rule "runs" { use = "run_loops", for_rows = true },
    },
    -- Where lines evict each other, each must be finished while it is there.
    move_tiles = {
      rule "both_conflict" {
        when = "reads_conflict and writes_conflict and all(stage_sides[k] >= block_sides[k] for k in [0, 1])",
        staged = true, reads_in_order = true,
      },
      rule "reads_conflict" { when = "reads_conflict and not writes_conflict", reads_in_order = true },
      rule "writes_in_order" {},
    },
  },
}
