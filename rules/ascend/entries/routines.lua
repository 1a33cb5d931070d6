-- Whole kernels around an on-chip routine. For each tile of common/routines.lua, the rows of the inputs are loaded, the
-- routine makes those of the outputs, and these are stored.
return {
  formulas = {
    ["element_type(x)"] = "x.ctype if x.ctype != '' else 'uint8_t'",
    -- The fields of a `Pieces` for a tile of an operand whose rows have this many bytes.
    ["tile_pieces(width)"] = "[tile_rows, width, width] if padded else [1, tile_rows * width, width]",
  },
  facts = {
    op = {
      -- A concat's request does not count empty inputs.
      staged_numbers = "starts(1 if x.bytes > 0 or not joins_on_chip else 0 for x in inputs)",
      widest_staged = "max(staged_widths)",
      core_rows = "align(routine_rows, entry_cores) / entry_cores",
      most_routine_sets = { replace = "2 if has_entry_size else 1" },
      -- A tile that is not padded moves as one piece.
      most_routine_rows = { replace = [[routine_rows if not has_entry_size
        else min(core_rows, max_piece_bytes / widest_staged if not padded_rows
          else max_copy_pieces if widest_staged <= max_piece_bytes else 0)]] },
      routine_sets = "routine_tiling.sets",
      routine_scratch = "max(t.scratch for t in routine_tiles)",
    },
    tile = {
      -- The inputs share one buffer, since a position has few, and so do the outputs.
      input_bytes = "offsets[#staged_inputs]",
      buffers = "list({offset: at, bytes: bytes, width: width} for at, bytes, width in zip(offsets, sizes, widths))",
      input_buffers = "buffers[:#staged_inputs]",
      output_buffers = "buffers[#staged_inputs:]",
    },
  },
  templates = {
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
