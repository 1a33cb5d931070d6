// The routines of a vector unit with registers (ascend950).
#pragma once

#include "device.h"

namespace model {

constexpr size_t index_scratch_bytes = 1024;
constexpr size_t narrow_index_elements = 65536; // what the 16-bit indices of 1- and 2-byte elements reach
constexpr size_t short_row_bytes = 128;
constexpr size_t dynamic_gather_bytes = 128;

// What the routines with index registers are all given.
struct Indexed {
    size_t element_bytes, input_count;
    void *dst;
    const void *sources;
    Bytes scratch;
    size_t rows, dst_cols;

    // An index has at least 16 bits, so a byte takes two bytes of a register.
    size_t lane_bytes() const {
        return element_bytes < 2 ? 2 : element_bytes;
    }
    Move move(size_t input) const {
        return moving(element_bytes, dst, address_at(sources, input));
    }
};

struct Gaps {
    const uint32_t *row_pitches, *line_pitches, *line_lengths;
};

inline void one_axis(Move move, size_t width, size_t offset) {
    size_t input_bytes = width * move.element_bytes;
    NPR_REQUIRE(input_bytes <= vector_bytes, "an input has %zu bytes, and a vector %zu", input_bytes, vector_bytes);
    read_ahead(move.src, vector_bytes);
    move.run(offset, 0, width);
}

inline void indexing(const Indexed &call) {
    NPR_REQUIRE(call.element_bytes <= 4, "elements of %zu bytes", call.element_bytes);
    NPR_REQUIRE(call.rows <= UINT16_MAX, "%zu rows", call.rows);
    use_scratch(call.scratch, index_scratch_bytes);
}

inline void scatter(const Indexed &call, const uint32_t *widths, Gaps gaps) {
    indexing(call);
    size_t output_elements = call.rows * call.dst_cols;
    if (call.element_bytes <= 2)
        NPR_REQUIRE(output_elements <= narrow_index_elements, "16-bit indices cannot reach %zu", output_elements);
    for (size_t i = 0, offset = 0; i < call.input_count; offset += widths[i++]) {
        size_t row_pitch = gaps.row_pitches ? gaps.row_pitches[i] : widths[i];
        bool gapped = row_pitch != widths[i];
        Lines lines = gapped ? Lines{gaps.line_lengths[i], gaps.line_pitches[i]} : Lines{widths[i], widths[i]};
        if (gapped && row_pitch * call.element_bytes <= short_row_bytes)
            NPR_REQUIRE(lines.pitch == align(lines.length, block_bytes / call.element_bytes),
                        "the short rows of input %zu have lines of %zu, %zu apart", i, lines.length, lines.pitch);
        Move move = call.move(i);
        for (size_t row = 0; row < call.rows; row++)
            move.unpack(row * call.dst_cols + offset, row * row_pitch, widths[i], lines);
    }
}

inline void gather(const Indexed &call, size_t width) {
    indexing(call);
    NPR_REQUIRE(call.input_count >= 2 && width > 0);
    size_t register_bytes = width * call.lane_bytes();
    NPR_REQUIRE(register_bytes <= vector_bytes, "an input's row takes %zu bytes, and a vector has %zu", register_bytes,
                vector_bytes);
    const uint8_t *first = address_at(call.sources, 0);
    int64_t distance = address_at(call.sources, 1) - first;
    NPR_REQUIRE(distance >= 0, "input 1 lies before input 0");
    for (size_t i = 2; i < call.input_count; i++)
        NPR_REQUIRE(address_at(call.sources, i) == first + i * distance, "input %zu is out of step", i);
    size_t step = distance / call.element_bytes;
    size_t span = (call.input_count - 1) * step + call.rows * width;
    if (call.element_bytes <= 2)
        NPR_REQUIRE(span <= narrow_index_elements, "16-bit indices cannot reach %zu", span);
    Move move = call.move(0);
    for (size_t row = 0; row < call.rows; row++)
        move.unpack(row * call.dst_cols, row * width, call.dst_cols, {width, step});
}

inline void gather_or_scatter(const Indexed &call, const uint32_t *widths, bool compare_widths) {
    bool gathers = widths[0] * call.lane_bytes() <= dynamic_gather_bytes;
    for (size_t i = 1; compare_widths && i < call.input_count; i++)
        gathers = gathers && widths[i] == widths[0];
    if (gathers)
        gather(call, widths[0]);
    else
        scatter(call, widths, {});
}

} // namespace model

namespace concat {

template <size_t N> struct ConcatTilingOneAxis { uint32_t src_col_sizes[N], dst_col_offsets[N]; };

template <size_t N> struct ConcatTiling { uint32_t num_rows, num_dst_cols, num_srcs_cols[N]; };

template <size_t N> struct ConcatTilingPadded {
    uint32_t num_rows, num_dst_cols, num_srcs_cols[N];
    uint32_t src_row_strides[N], src_second_last_dim_strides[N], gather_mask_dim_sizes[N];
};

struct ConcatByGatherTiling {
    uint32_t num_rows, num_dst_cols, num_src_cols;
};

template <typename T, size_t N> void ConcatOneAxis(T *dst, T *src[N], const ConcatTilingOneAxis<N> &tiling) {
    for (size_t i = 0; i < N; i++)
        model::one_axis(model::moving(sizeof(T), dst, src[i]), tiling.src_col_sizes[i], tiling.dst_col_offsets[i]);
}

template <typename T, size_t N>
void ConcatExtend(T *dst, T *src[N], LocalTensor<uint8_t> &tmp, const ConcatTiling<N> &tiling) {
    model::scatter({sizeof(T), N, dst, src, tmp.bytes, tiling.num_rows, tiling.num_dst_cols}, tiling.num_srcs_cols, {});
}

template <typename T, size_t N>
void ConcatExtend(T *dst, T *src[N], LocalTensor<uint8_t> &tmp, const ConcatTilingPadded<N> &tiling) {
    model::scatter({sizeof(T), N, dst, src, tmp.bytes, tiling.num_rows, tiling.num_dst_cols}, tiling.num_srcs_cols,
                   {tiling.src_row_strides, tiling.src_second_last_dim_strides, tiling.gather_mask_dim_sizes});
}

template <typename T, size_t N>
void ConcatExtendByGather(T *dst, T *src[N], LocalTensor<uint8_t> &tmp, const ConcatByGatherTiling &tiling) {
    model::gather({sizeof(T), N, dst, src, tmp.bytes, tiling.num_rows, tiling.num_dst_cols}, tiling.num_src_cols);
}

template <typename T, size_t N, bool CHECK = false>
void ConcatExtendDyn(T *dst, T *src[N], LocalTensor<uint8_t> &tmp, const ConcatTiling<N> &tiling) {
    model::gather_or_scatter({sizeof(T), N, dst, src, tmp.bytes, tiling.num_rows, tiling.num_dst_cols},
                             tiling.num_srcs_cols, CHECK);
}

} // namespace concat
