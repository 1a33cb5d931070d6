-- Whole kernels around an on-chip routine. All operands have the same number of rows. A tile is some of them: those of
-- the inputs are loaded, the routine makes those of the outputs, and these are stored.
return {
  declare = {
    decisions = {
      op_routine = {
        scope = "op",
        about = "Whether an op is carried out by an on-chip routine, and how that sees its operands.",
        results = {
          routine_rows = { about = "The rows of each operand; 0 for no routine." },
          padded_rows = { type = "boolean", default = false, about = "In `ub` each row starts on a block." },
          spaced_inputs = { type = "boolean", default = false, about = "The inputs lie a constant distance apart." },
        },
      },
      tile_routine = {
        scope = "tile",
        about = "The routine for one shape of tile. The tile shrinks until its limits hold.",
        results = {
          use = { type = "template", text = "routine_code", default = "", about = "The statements that call it." },
          scratch_bytes = { default = 0, about = "The size of `tmp_buf_0`." },
          max_tile_rows = { default = "tile_rows", about = "The most rows that it takes." },
        },
      },
    },
  },
  formulas = {
    ["element_type(x)"] = "x.ctype if x.ctype != '' else 'uint8_t'",
    -- The fields of a `Pieces` for a tile of an operand whose rows have this many bytes.
    ["tile_pieces(width)"] = "[tile_rows, width, width] if padded else [1, tile_rows * width, width]",
  },
  facts = {
    op = {
      joins_on_chip = "concat and family == 'concat' and has_routine and whole_concat.lowering == 'tiles'",
      staged_inputs = [[distinct_parts if joins_on_chip
        else list(x for x in inputs if any(m.input == x.index and not m.zeros for m in moves))]],
      staged_outputs = "list(y for y in outputs if y.bytes > 0)",
      -- A concat's request does not count empty inputs.
      staged_numbers = "starts(1 if x.bytes > 0 or not joins_on_chip else 0 for x in inputs)",
      staged_widths = "list(x.bytes / routine_rows for x in staged_inputs + staged_outputs)",
      widest_staged = "max(staged_widths)",
      core_rows = "align(routine_rows, entry_cores) / entry_cores",
      -- The number of a tiling is its sets of buffers. The last tile has to fit the first one's.
      routine_tilings = "list(tiled('routine', count, [routine_rows, 1]) for count in [2, 1])",
      routine_sets = "2 if routine_tilings[0].tiles_fit else 1",
      routine_tiling = "routine_tilings[2 - routine_sets]",
      routine_tiles = "list(t for t in routine_tiling.tiles if routine_tiling.tiles_fit)",
      routine_scratch = "max(t.scratch for t in routine_tiles)",
    },
    tiling = {
      tiles_fit = "#tiles > 0 and all(tiles[0].scratch_offset + t.scratch <= room for t in tiles)",
    },
    tile = {
      -- The inputs share one buffer, since a position has few, and so do the outputs.
      input_bytes = "offsets[#staged_inputs]",
      buffers = "list({offset: at, bytes: bytes, width: width} for at, bytes, width in zip(offsets, sizes, widths))",
      input_buffers = "buffers[:#staged_inputs]",
      output_buffers = "buffers[#staged_inputs:]",
    },
  },
  decisions = {
    op_routine = {
      rule "concat" {
        when = "joins_on_chip", routine_rows = "rows",
        padded_rows = "whole_concat.tiles_padded", spaced_inputs = "whole_concat.tiles_contiguous",
      },
      rule "none" { routine_rows = 0 },
    },
    tile_routine = {
      rule "concat" {
        when = "joins_on_chip", use = "concat_call",
        scratch_bytes = "tile_concat.tmp_buffer_size if tile_concat.concat_limits else 0",
        max_tile_rows = "1 if whole_concat.tiles_flat else min(tile_concat.most_tile_rows, max_printed_constant)",
      },
      rule "none" { max_tile_rows = 0 },
    },
    tile_buffers = {
      -- A tile that is not padded moves as one piece. The outputs come last, as some routines read past their inputs.
      rule "routine" {
        first = true, when = "purpose == 'routine'",
        room = "usable_ub", widths = "staged_widths", alignment = "block_bytes", padded = "padded_rows",
        spaced = "#staged_inputs if spaced_inputs else 0", sets = "number",
        most = [[ [min(core_rows, max_piece_bytes / widest_staged if not padded_rows
          else max_copy_pieces if widest_staged <= max_piece_bytes else 0), 1] ]],
      },
    },
    tile_limits = {
      rule "routine" {
        first = true, when = "purpose == 'routine'",
        scratch = "align(scratch_bytes, block_bytes)", most_rows = "max_tile_rows",
      },
    },
  },
  templates = {
    concat_call = "$(tile_concat.code)",
    routine_entry = [[
($include(entry_parameters)) {
    AscendC::TPipe pipe;
    AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> made;
$let(whole = routine_tiles[0])
    pipe.InitBuffer(loaded, $routine_sets, $(max(whole.input_bytes, block_bytes)));
    pipe.InitBuffer(made, $routine_sets, $(whole.buffer_bytes - whole.input_bytes));
$if(routine_scratch > 0)
    AscendC::TBuf<AscendC::TPosition::VECCALC> scratch;
    pipe.InitBuffer(scratch, $routine_scratch);
$end
    int64_t tile = AscendC::GetBlockIdx();
$for(t in routine_tiles)
$include(routine_loop, t)
$end
}
]],
    routine_loop = [=[
    for (; tile < $(first / tiles[0].tile_rows + count); tile += AscendC::GetBlockNum()) {
        const int64_t first_row = tile * $(tiles[0].tile_rows);
        npurules::Bytes inputs = loaded.AllocTensor<uint8_t>();
$for(x, b in zip(staged_inputs, input_buffers))
        npurules::Load(inputs[$(b.offset)], in$(x.index) + first_row * $(b.width), {$(tile_pieces(b.width))});
$end
        loaded.EnQue(inputs);
        inputs = loaded.DeQue<uint8_t>();
        npurules::Bytes outputs = made.AllocTensor<uint8_t>();
$for(x, b in zip(staged_inputs, input_buffers))
        auto x$(staged_numbers[x.index]) = npurules::Part<$(element_type(x))>(inputs, $(b.offset), $(b.bytes));
$end
$for(y, b in zip(staged_outputs, output_buffers))
        auto y$if(y.index > 0)$(y.index)$end = $\
npurules::Part<$(element_type(y))>(outputs, $(b.offset - input_bytes), $(b.bytes));
$end
        [[maybe_unused]] npurules::Bytes tmp_buf_0$if(scratch > 0) = scratch.Get<uint8_t>($scratch)$end;
        {
$(indented(indented(indented(routine_code))))$\
        }
        loaded.FreeTensor(inputs);
        made.EnQue(outputs);
        outputs = made.DeQue<uint8_t>();
$for(y, b in zip(staged_outputs, output_buffers))
        npurules::Store(out$(y.index) + first_row * $(b.width), outputs[$(b.offset - input_bytes)], $\
{$(tile_pieces(b.width))});
$end
        made.FreeTensor(outputs);
    }
]=],
  },
}
