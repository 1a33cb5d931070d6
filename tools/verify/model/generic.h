// The routine for block-padded tensors of any shape (ascend910b).
#pragma once

#include "device.h"

namespace model {

// A tensor as rows of lines. The routine works this out from the shape alone, and never reads the strides.
struct PaddedRows {
    size_t rows = 1, lines = 1, line_length, line_pitch;

    PaddedRows(size_t element_bytes, const uint32_t *shape, size_t rank, size_t axis)
        : line_length(shape[rank - 1]), line_pitch(align(line_length, block_bytes / element_bytes)) {
        for (size_t k = 0; k + 1 < rank; k++)
            (k < axis ? rows : lines) *= shape[k];
    }
};

inline size_t generic_scratch_bytes(size_t element_bytes, size_t widest) {
    constexpr size_t least = 16384, most = 65536;
    size_t bytes = element_bytes == 1   ? 48 * (align(2 * widest, 32) + 93)
                   : element_bytes == 2 ? 64 * (align(2 * widest, 16) + 45)
                   : element_bytes == 4 ? 128 * (align(2 * widest, 8) + 29)
                                        : 128 * (align(4 * widest, 8) + 29);
    return bytes < least ? least : bytes > most ? most : bytes;
}

struct Shaped {
    const uint32_t *shape;
    uint8_t *start;
};

inline void generic(size_t element_bytes, size_t rank, size_t axis, Shaped dst, const Shaped *sources, size_t count,
                    Bytes scratch) {
    NPR_REQUIRE(axis > 0 && axis < rank, "axis %zu of %zu", axis, rank);
    PaddedRows to(element_bytes, dst.shape, rank, axis);
    size_t row_pitch = to.lines * to.line_pitch; // no input's is greater
    NPR_REQUIRE(to.rows <= UINT16_MAX && row_pitch <= UINT16_MAX, "%zu rows, %zu apart", to.rows, row_pitch);
    size_t joined_extent = 0, offset = 0, widest_later = 0;
    bool whole_blocks = true;
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < rank; k++)
            NPR_REQUIRE(k == axis || sources[i].shape[k] == dst.shape[k], "input %zu differs on axis %zu", i, k);
        PaddedRows from(element_bytes, sources[i].shape, rank, axis);
        Move move = moving(element_bytes, dst.start, sources[i].start);
        for (size_t row = 0; row < to.rows; row++)
            for (size_t line = 0; line < from.lines; line++)
                move.run(row * row_pitch + offset + line * to.line_pitch, (row * from.lines + line) * from.line_pitch,
                         from.line_length);
        offset += axis == rank - 1 ? from.line_length : from.lines * to.line_pitch;
        joined_extent += sources[i].shape[axis];
        size_t width = from.lines * from.line_length;
        whole_blocks = whole_blocks && width * element_bytes % block_bytes == 0;
        widest_later = i > 0 && width > widest_later ? width : widest_later;
    }
    NPR_REQUIRE(joined_extent == dst.shape[axis], "%zu and %u", joined_extent, dst.shape[axis]);
    use_scratch(scratch, whole_blocks ? 0 : generic_scratch_bytes(element_bytes, widest_later));
}

} // namespace model

template <typename T, size_t RANK> struct ConcatParams {
    uint32_t shape[RANK], stride[RANK];
    LocalTensor<T> *tensor;
};

template <typename T, size_t RANK, size_t N>
void ConcatExtend(const ConcatParams<T, RANK> &dst, const ConcatParams<T, RANK> src[N], uint32_t axis,
                  LocalTensor<uint8_t> &tmp) {
    model::Shaped sources[N];
    for (size_t i = 0; i < N; i++)
        sources[i] = {src[i].shape, src[i].tensor->bytes.start};
    model::generic(sizeof(T), RANK, axis, {dst.shape, dst.tensor->bytes.start}, sources, N, tmp.bytes);
}
