// The routine that all generations have: it copies whole blocks.
#pragma once

#include "device.h"

namespace model {

inline void aligned_copy(Move move, size_t rows, size_t dst_cols, size_t width, size_t offset) {
    size_t block = block_bytes / move.element_bytes;
    NPR_REQUIRE(dst_cols % block == 0 && width % block == 0 && offset % block == 0,
                "%zu, %zu and %zu, with %zu elements in a block", dst_cols, width, offset, block);
    NPR_REQUIRE(rows <= max_copy_pieces, "%zu rows", rows);
    NPR_REQUIRE(dst_cols / block <= UINT16_MAX && width / block <= UINT16_MAX, "%zu and %zu blocks", dst_cols / block,
                width / block);
    for (size_t row = 0; row < rows; row++)
        move.run(row * dst_cols + offset, row * width, width);
}

} // namespace model

template <size_t N> struct ConcatTilingAllAligned { uint32_t dst_col_size, src_col_sizes[N], dst_offsets[N]; };

template <typename T, size_t N>
void ConcatAllAligned(uint32_t rows, const ConcatTilingAllAligned<N> &tiling, LocalTensor<T> &dst,
                      LocalTensor<T> (&src)[N]) {
    for (size_t i = 0; i < N; i++)
        model::aligned_copy(model::moving(sizeof(T), dst.bytes.start, src[i].bytes.start), rows, tiling.dst_col_size,
                            tiling.src_col_sizes[i], tiling.dst_offsets[i]);
}
