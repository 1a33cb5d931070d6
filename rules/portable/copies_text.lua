-- The C of the choices in copies.lua. Operands are reached only through memcpy, so it assumes nothing of their types.
-- The index on axis a is always ia.
return {
  templates = {
    copy_macros = [[
/* A copy between addresses that are both multiples of `alignment`. */
#ifdef __GNUC__
#define $(prefix)_known(address, alignment) __builtin_assume_aligned(&(address)[0], alignment) /* not of an array */
#define $(prefix)_copy(to, from, bytes, alignment) \
    __builtin_memcpy($(prefix)_known(to, alignment), $(prefix)_known(from, alignment), bytes)
#define $(prefix)_clear(to, bytes, alignment) __builtin_memset($(prefix)_known(to, alignment), 0, bytes)
#else
#define $(prefix)_copy(to, from, bytes, alignment) memcpy(to, from, bytes)
#define $(prefix)_clear(to, bytes, alignment) memset(to, 0, bytes)
#endif

/* Steps through [first, first + length). A last step that would be short overlaps the one before it. */
#define $(prefix)_blocks(i, first, length, step) \
    for (ptrdiff_t i = (first); i < (first) + (length); \
         i = (length) % (step) && i + (step) < (first) + (length) && i + (step) > (first) + (length) - (step) \
                 ? (first) + (length) - (step) : i + (step))

/* Define this as 0 to keep to plain loops with any compiler. */
#if !defined $(prefix)_shuffles && defined __has_builtin && (defined __SSE2__ || defined __ARM_NEON)
#if __has_builtin(__builtin_shufflevector)
#define $(prefix)_shuffles 1
#endif
#endif
#ifndef $(prefix)_shuffles
#define $(prefix)_shuffles 0
#endif

/* A short loop that is to be unrolled, which also lets its arrays stay in registers. */
#if defined __clang__
#define $(prefix)_unrolled(i, count) _Pragma("unroll") for (ptrdiff_t i = 0; i < (count); i++)
#elif defined __GNUC__ && __GNUC__ >= 8
#define $(prefix)_unrolled(i, count) _Pragma("GCC unroll 128") for (ptrdiff_t i = 0; i < (count); i++)
#else
#define $(prefix)_unrolled(i, count) for (ptrdiff_t i = 0; i < (count); i++)
#endif

/* Where the kth register of a block lies in memory. */
#define $(prefix)_register(k, per_line, pitch) ((k) / (per_line) * (pitch) + (k) % (per_line) * $shuffle_bytes)
]],

    -- The bodies of functions.
    operand_pointers = [[
$for(m in moves if position(written_by_move, m.output) == m.number)
    unsigned char *const out$(m.output) = $(prefix)_locate(spaces, places[$(m.output)]);
$end
$for(m in moves if not m.zeros and position(read_by_move, m.input) == m.number)
    const unsigned char *const in$(m.input) = $(prefix)_locate(spaces, places[$(outputs_passed + m.input)]);
$end
]],
    copy_function = [[
$include(operand_pointers)
$for(m in moves)$(m.loop_code)$end$\
]],
    one_pass_function = [[
$include(operand_pointers)
$include(all_loops, moves[0])
    {
$for(m in moves)
        $include(copy_run, m);
$end
    }
]],
    -- Moves with the same loops take turns at a band of rows, which stays in the cache meanwhile.
    table_function = [[
    static const struct move {
        int output, input; /* -1 for zeros */
        ptrdiff_t offset, source_offset, bytes;
$if(most_loops > 0)
        struct { ptrdiff_t extent, pitch, source_pitch; } axes[$most_loops];
$end
    } moves[] = {
$for(m in moves)
        {$(m.output), $(read_by_move[m.number]), $(m.offset * m.element_bytes), $\
$(m.source_offset * m.element_bytes), $(m.run_bytes)$if(most_loops > 0), {$for(a in range(most_loops))$\
{$([m.extents[a], m.write_pitches[a], m.read_pitches[a] ] if a < #m.loop_axes else [1, 0, 0])},$end}$end},
$end
    };
$if(same_loops and most_loops > 0)
    $(prefix)_blocks(band, 0, $(moves[0].extents[0]), $band_rows)
$end
    for (const struct move *m = moves; m < moves + $(#moves); m++) {
        const struct move move = *m;
        unsigned char *out = $(prefix)_locate(spaces, places[move.output]);
        const unsigned char *in = move.input < 0 ? NULL
            : $(prefix)_locate(spaces, places[$outputs_passed + move.input]);
$for(a in range(most_loops))
$if(same_loops and a == 0)
        for (ptrdiff_t i0 = band; i0 < band + $band_rows; i0++)
$else
        for (ptrdiff_t i$a = 0; i$a < move.axes[$a].extent; i$a++)
$end
$end
        {
            unsigned char *to = out + (move.offset$for(a in range(most_loops)) + i$a * move.axes[$a].pitch$end);
            ptrdiff_t from = move.source_offset$for(a in range(most_loops)) + i$a * move.axes[$a].source_pitch$end;
            if (move.input < 0)
                memset(to, 0, (size_t)move.bytes);
            else if (move.bytes == $shortest_run) /* a copy of a fixed size needs no call */
                $(prefix)_copy(to, in + from, $shortest_run, $common_alignment);
            else
                memcpy(to, in + from, (size_t)move.bytes);
        }
    }
]],
    row_table_function = [[
    unsigned char *const out = $(prefix)_locate(spaces, places[$(moves[0].output)]);
    const unsigned char *const in = $(prefix)_locate(spaces, places[$(outputs_passed + moves[0].input)]);
    static const struct piece { ptrdiff_t offset, source_offset; } pieces[] = {
$for(m in moves)
$for(k in range(m.run_bytes / piece_bytes))
        {$(m.offset * m.element_bytes + k * piece_bytes), $(m.source_offset * m.element_bytes + k * piece_bytes)},
$end
$end
    };
$include(all_loops, moves[0])
    for (const struct piece *p = pieces; p < pieces + $piece_count; p++) {
        unsigned char *to = out + (p->offset$include(write_terms, moves[0]));
        $(prefix)_copy(to, in + (p->source_offset$include(read_terms, moves[0])), $piece_bytes, $common_alignment);
    }
]],

    -- Parts of the text of a move.
    write_terms = "$for(a in loop_axes) + i$a * $(write_pitches[a])$end",
    read_terms = "$for(a in loop_axes) + i$a * $(read_pitches[a])$end",
    write_address = "out$output + ($write_start$include(write_terms))",
    read_address = "in$input + ($read_start$include(read_terms))",
    -- GCC copies a long run of a size that it knows with a string instruction, which the library's memcpy beats.
    run_size = "$if(run_bytes > max_fixed_copy_bytes)(volatile size_t){$run_bytes}$else$run_bytes$end",
    copy_run = "$if(zeros)$(prefix)_clear($include(write_address), $include(run_size), $run_alignment)$else"
      .. "$(prefix)_copy($include(write_address), $include(read_address), $include(run_size), $run_alignment)$end",
    all_loops = "$for(a in loop_axes)    for (ptrdiff_t i$a = 0; i$a < $(loop_extents[a]); i$a++)\n$end",
    other_loops = "$for(a in other_axes)    for (ptrdiff_t i$a = 0; i$a < $(loop_extents[a]); i$a++)\n$end",
    tile_start = [[
$include(other_loops)
    $(prefix)_blocks(first$read_axis, 0, $read_length, $(tile_sides[0]))
    $(prefix)_blocks(first$write_axis, 0, $write_length, $(tile_sides[1]))
    {
$if(staged)
        unsigned char stage[$(tile_sides[0])][$(tile_sides[1] * run_bytes)] $(prefix)_aligned(8);
$end
]],
    tile_address = "$if(staged)(unsigned char *)stage + (i$read_axis - first$read_axis) * $(tile_sides[1] * run_bytes)"
      .. " + (i$write_axis - first$write_axis) * $run_bytes$else$include(write_address)$end",
    tile_end = [[
$if(staged)
        const ptrdiff_t i$write_axis = first$write_axis;
        $(prefix)_blocks(i$read_axis, first$read_axis, $(tile_sides[0]), 1)
            $(prefix)_copy($include(write_address), stage[i$read_axis - first$read_axis], sizeof stage[0], $\
$run_alignment);
$end
    }
]],
    tile_runs = [[
$for(side in [tile_order[0] ])
        $(prefix)_blocks(i$(tile_axes[side]), first$(tile_axes[side]), $(tile_sides[side]), 1)
$end
$for(side in [tile_order[1] ])
        $(prefix)_blocks(next, first$(tile_axes[side]), $(tile_sides[side]), $tile_unrolling)
        $(prefix)_unrolled(k, $tile_unrolling) {
            const ptrdiff_t i$(tile_axes[side]) = next + k;
            $(prefix)_copy($include(tile_address), $include(read_address), $run_bytes, $run_alignment);
        }
$end
]],
    -- The rounds take turns at the two rows of v.
    shuffle_block = [[
            typedef uint$(8 * run_bytes)_t lanes __attribute__((vector_size($shuffle_bytes)));
            lanes v[2][$block_registers];
            const unsigned char *from = $include(read_address);
            $(prefix)_unrolled(k, $block_registers)
                memcpy(&v[0][k], from + $(prefix)_register(k, $read_registers), sizeof(lanes));
            $(prefix)_unrolled(r, $block_rounds) $(prefix)_unrolled(k, $(block_registers / 2)) {
$if(unzips)
                const lanes a = v[r % 2][2 * k], b = v[r % 2][2 * k + 1];
                v[1 - r % 2][k] = __builtin_shufflevector(a, b, $(lane_picks[0]));
                v[1 - r % 2][k + $(block_registers / 2)] = __builtin_shufflevector(a, b, $(lane_picks[1]));
$else
                const lanes a = v[r % 2][k], b = v[r % 2][k + $(block_registers / 2)];
                v[1 - r % 2][2 * k] = __builtin_shufflevector(a, b, $(lane_picks[0]));
                v[1 - r % 2][2 * k + 1] = __builtin_shufflevector(a, b, $(lane_picks[1]));
$end
            }
]],

    -- The loops of a move.
    run_loops = [[
$if(#loop_axes == 0)
    $include(copy_run);
$else
$include(all_loops)
    {
        $include(copy_run);
    }
$end
]],
    unrolled_loops = [[
$include(other_loops)
    $(prefix)_blocks(first, 0, $write_length, 8) $(prefix)_unrolled(k, 8) {
        const ptrdiff_t i$write_axis = first + k;
        $include(copy_run);
    }
]],
    tiled_loops = [[
$include(tile_start)
$include(tile_runs)
$include(tile_end)
]],
    shuffled_loops = [[
$include(tile_start)
#if $(prefix)_shuffles
$for(side in tile_order)
        $(prefix)_blocks(i$(tile_axes[side]), first$(tile_axes[side]), $(tile_sides[side]), $(block_sides[side]))
$end
        {
$include(shuffle_block)
            unsigned char *to = $include(tile_address);
            $(prefix)_unrolled(k, $block_registers)
                memcpy(to + $(prefix)_register(k, $write_registers), &v[$(block_rounds % 2)][k], sizeof(lanes));
        }
#else
$include(tile_runs)
#endif
$include(tile_end)
]],
    -- A block also reads the gap after its last run. So a line's last run, which has none, is copied alone.
    thinned_loops = [[
#if $(prefix)_shuffles
$include(other_loops)
    {
        $(prefix)_blocks(i$write_axis, 0, $(write_length - 1), $block_writes) {
$include(shuffle_block)
            unsigned char *to = $include(write_address);
            $(prefix)_unrolled(k, $(block_writes / lanes))
                memcpy(to + k * $shuffle_bytes, &v[$(block_rounds % 2)][k], sizeof(lanes));
        }
        const ptrdiff_t i$write_axis = $(write_length - 1);
        $include(copy_run);
    }
#else
$include(run_loops)
#endif
]],
    filled_loops = [[
$include(other_loops)
    {
        unsigned char pattern[16] $(prefix)_aligned(8);
        $(prefix)_unrolled(i$write_axis, $(16 / run_bytes))
            $(prefix)_copy(pattern + i$write_axis * $run_bytes, $include(read_address), $run_bytes, $run_alignment);
        $(prefix)_blocks(i$write_axis, 0, $write_length, $(32 / run_bytes)) {
            $(prefix)_copy($include(write_address), pattern, 16, $run_alignment);
            $(prefix)_copy($include(write_address) + 16, pattern, 16, $run_alignment);
        }
    }
]],
  },
}
