-- Whole kernels that only load and store. A move is pieces, each one run. A tile has some pieces along one axis, or a
-- part of one piece, and passes through one buffer.
return {
  facts = {
    op = {
      stores_zeros = "any(m.zeros for m in moves)",
      stores_copies = "any(not m.zeros for m in moves)",
    },
    move = {
      moved_bits = "outputs[output].element_bits",
      piece_bytes = "align(run * moved_bits, 8) / 8",
      pieces = "elements / run",
      outer_axes = "range(rank - 1 if run > 1 else rank)",
      -- A stretch may end inside a byte if its output ends there too.
      moves_whole_bytes = [[multiple(moved_bits, 8) or all(multiple(n * moved_bits, 8) for n in [offset, source_offset]
        + ([] if stretch and offset + elements == outputs[output].elements
          else [run] + flatten([strides[a], source_strides[a] ] for a in outer_axes)))]],
      -- Tiles lie along the longest axis, which is put last.
      outer_extents = "list(extents[a] for a in outer_axes)",
      tiled_axis = "position(outer_extents, max(outer_extents)) if #outer_axes > 0 else -1",
      box_axes = "list(a for a in outer_axes if a != tiled_axis) + [tiled_axis]",
      box_extents = "list(1 if a < 0 else extents[a] for a in box_axes)",
      box_pitches = "list(0 if a < 0 else strides[a] * moved_bits / 8 for a in box_axes)",
      box_source_pitches = "list(0 if a < 0 else source_strides[a] * moved_bits / 8 for a in box_axes)",
      tiled_extent = "box_extents[-1]",
      dma_tiles = "tiled('dma', number, [tiled_extent, piece_bytes]).tiles",
      dma_tile = "dma_tiles[0]",
      dma_tile_count = [[pieces / tiled_extent * (align(tiled_extent, dma_tile.tile_rows) / dma_tile.tile_rows)
        * (align(piece_bytes, dma_tile.columns) / dma_tile.columns)]],
    },
  },
  decisions = {
    tile_buffers = {
      -- Zeros have a buffer of their own, which is filled once.
      rule "dma" {
        first = true, when = "purpose == 'dma'",
        room = "usable_ub", widths = "[1]", alignment = "block_bytes", padded = true,
        sets = "(2 if stores_copies else 0) + (1 if stores_zeros else 0)",
        most = [[ [min(max_copy_pieces, align(core_bytes, box[1]) / box[1]),
          min(max_piece_bytes, align(core_bytes, block_bytes))] ]],
      },
    },
    tile_limits = {
      rule "dma" { first = true, when = "purpose == 'dma'" },
    },
  },
  templates = {
    dma_entry = [[
($include(entry_parameters)) {
    AscendC::TPipe pipe;
    int64_t tile = AscendC::GetBlockIdx();
$if(stores_copies)
    npurules::Relay relay;
    pipe.InitBuffer(relay, 2, $(max(m.dma_tile.buffer_bytes for m in moves if not m.zeros)));
$end
$if(stores_zeros)
$let(bytes = max(m.dma_tile.buffer_bytes for m in moves if m.zeros))
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> cleared;
    pipe.InitBuffer(cleared, 1, $bytes);
    npurules::Bytes zeros = cleared.AllocTensor<uint8_t>();
    AscendC::Duplicate<uint16_t>(zeros.ReinterpretCast<uint16_t>(), 0, $(bytes / 2));
    cleared.EnQue(zeros);
    zeros = cleared.DeQue<uint8_t>();
$end
$for(m in moves)
$include(dma_call, m)
$end
$if(stores_zeros)
    cleared.FreeTensor(zeros);
$end
}
]],
    dma_call = [[
    npurules::$('Clear' if zeros else 'Copy')<$(#box_axes)>(tile, out$output + $(offset * moved_bits / 8), $\
$if(zeros)zeros$else$()in$input + $(source_offset * moved_bits / 8), relay$end, $\
{{$box_extents}, {$box_pitches}, {$box_source_pitches}, $piece_bytes, $(dma_tile.extents)});
]],
    copy_functions = [[
namespace npurules {
namespace {

using Relay = AscendC::TQueBind<AscendC::TPosition::VECIN, AscendC::TPosition::VECOUT, 1>;

struct Tile {
    int64_t offset, source_offset, pieces, bytes;
};

// Pitches count bytes. A tile has up to `tile_pieces` pieces along the last axis, and `tile_bytes` of each.
template <int RANK> struct Box {
    int64_t extents[RANK], pitches[RANK], source_pitches[RANK], piece_bytes, tile_pieces, tile_bytes;

    // Gives false after the last tile, and then counts `number` on from the first tile of the next box.
    __aicore__ inline bool Find(int64_t &number, Tile &tile) const {
        const int64_t parts = (piece_bytes + tile_bytes - 1) / tile_bytes, byte = number % parts * tile_bytes;
        int64_t rest = number / parts, all = parts;
        tile = {byte, byte, 0, piece_bytes - byte < tile_bytes ? piece_bytes - byte : tile_bytes};
        for (int axis = RANK - 1; axis >= 0; axis--) {
            const int64_t step = axis == RANK - 1 ? tile_pieces : 1, steps = (extents[axis] + step - 1) / step;
            const int64_t index = rest % steps * step;
            if (axis == RANK - 1)
                tile.pieces = extents[axis] - index < step ? extents[axis] - index : step;
            tile.offset += index * pitches[axis];
            tile.source_offset += index * source_pitches[axis];
            rest /= steps;
            all *= steps;
        }
        number -= rest > 0 ? all : 0;
        return rest == 0;
    }
};

// The cores take the tiles of all the boxes in turn. `number` is this core's next.
template <int RANK>
__aicore__ inline void Copy(int64_t &number, __gm__ uint8_t *to, __gm__ uint8_t *from, Relay &relay,
                            const Box<RANK> &box) {
    for (Tile tile; box.Find(number, tile); number += AscendC::GetBlockNum()) {
        Bytes buffer = relay.AllocTensor<uint8_t>();
        Load(buffer, from + tile.source_offset, {tile.pieces, tile.bytes, box.source_pitches[RANK - 1]});
        relay.EnQue(buffer);
        buffer = relay.DeQue<uint8_t>();
        Store(to + tile.offset, buffer, {tile.pieces, tile.bytes, box.pitches[RANK - 1]});
        relay.FreeTensor(buffer);
    }
}

template <int RANK>
__aicore__ inline void Clear(int64_t &number, __gm__ uint8_t *to, const Bytes &zeros, const Box<RANK> &box) {
    for (Tile tile; box.Find(number, tile); number += AscendC::GetBlockNum())
        Store(to + tile.offset, zeros, {tile.pieces, tile.bytes, box.pitches[RANK - 1]});
}

} // namespace
} // namespace npurules
]],
  },
}
