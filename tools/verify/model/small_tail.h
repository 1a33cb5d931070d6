// The routines that join narrow rows by transposing them (ascend910b).
#pragma once

#include "device.h"

namespace model {

constexpr size_t transpose_rows = 16;
constexpr size_t max_transposes = 255;
constexpr size_t scratch_per_transpose = 2 * transpose_rows * block_bytes; // a pass fills half the buffer
constexpr size_t dynamic_scratch_unit = 16384;

// What a context and its list of inputs say.
struct Narrow {
    size_t element_bytes, input_count;
    bool padded;
    size_t same_width; // or 0 if the widths may differ
    size_t rows;
    const void *addresses, *tensors;

    // A LocalTensor of any type starts with its Bytes.
    Move move(Bytes dst, size_t input, bool gapped) const {
        const Bytes *tensor = reinterpret_cast<const Bytes *>(address_at(tensors, input));
        NPR_REQUIRE(!gapped || tensor, "src_tensors[%zu] is not set, but that input has gaps", input);
        return moving(element_bytes, dst.start, gapped ? tensor->start : address_at(addresses, input));
    }
};

// The numbers of a ConcatTiling.
struct Passes {
    size_t gcd, tmp_buf_size, dst_dim_size, dst_row_num_unit, max_repeat_times, max_element_num, max_orig_row_num;
    size_t per_repeat_size, first_copy_repeat_times, last_trans_repeat_times;
    const uint32_t *src_dim_sizes, *src_strides, *src_buffer_offsets;
    const uint16_t *gather_mask_repeat_strides;
    const uint32_t *gather_mask_dim_sizes;
};

inline void narrow_rows(const Narrow &call, const uint32_t *widths, size_t dst_cols) {
    NPR_REQUIRE(call.element_bytes == 2 || call.element_bytes == 4, "elements of %zu bytes", call.element_bytes);
    size_t total_width = 0;
    for (size_t i = 0; i < call.input_count; total_width += widths[i++])
        NPR_REQUIRE(!call.same_width || widths[i] == call.same_width, "input %zu is %u wide", i, widths[i]);
    NPR_REQUIRE(total_width > 0 && total_width <= dst_cols, "%zu and %zu", total_width, dst_cols);
    NPR_REQUIRE(!call.same_width || total_width == dst_cols, "%zu and %zu", total_width, dst_cols);
}

inline void derived_field(const char *field, size_t given, size_t expected) {
    if (given != expected)
        fail("precondition", "small_tail needs %s to be %zu, but it is %zu", field, expected, given);
}

inline Lines lines_of(const Narrow &call, const Passes &t, size_t input) {
    size_t pitch = t.gather_mask_repeat_strides[input] * (block_bytes / call.element_bytes);
    size_t width = t.src_dim_sizes[input];
    return call.padded && pitch ? Lines{t.gather_mask_dim_sizes[input], pitch} : Lines{width, width};
}

// Most fields only steer the device's instructions. The model moves no data by them, so it works them out again.
inline void small_tail_tiling(const Narrow &call, const Passes &t) {
    size_t gcd = transpose_rows;
    for (size_t i = 0; i < call.input_count; i++)
        while (t.src_dim_sizes[i] % gcd != 0)
            gcd /= 2;
    size_t half_words = call.element_bytes / 2;
    size_t transpose_elements = transpose_rows * block_bytes / call.element_bytes;
    size_t transposes = t.dst_dim_size / gcd;
    size_t repeats = t.tmp_buf_size / scratch_per_transpose / transposes;
    NPR_REQUIRE(t.tmp_buf_size % (2 * block_bytes) == 0, "%zu bytes", t.tmp_buf_size);
    NPR_REQUIRE(gcd * half_words <= transpose_rows, "the widths are multiples of %zu", gcd);
    NPR_REQUIRE(repeats > 0 && repeats * transposes <= max_transposes, "%zu repeats of %zu", repeats, transposes);
    size_t pass_elements = repeats * transposes * transpose_elements;
    derived_field("gcd", t.gcd, gcd);
    derived_field("dst_row_num_unit", t.dst_row_num_unit, t.dst_dim_size * half_words);
    derived_field("max_repeat_times", t.max_repeat_times, repeats);
    derived_field("max_element_num", t.max_element_num, pass_elements);
    derived_field("max_orig_row_num", t.max_orig_row_num, pass_elements / t.dst_dim_size);
    derived_field("per_repeat_size", t.per_repeat_size, transposes * transpose_elements);
    derived_field("first_copy_repeat_times", t.first_copy_repeat_times, repeats * transpose_rows / half_words / gcd);
    derived_field("last_trans_repeat_times", t.last_trans_repeat_times, repeats * transposes);
    for (size_t i = 0, offset = 0; i < call.input_count; offset += t.src_dim_sizes[i++]) {
        size_t width = t.src_dim_sizes[i], line_length = t.gather_mask_dim_sizes[i];
        NPR_REQUIRE(line_length > 0 && width >= line_length && width % line_length == 0,
                    "input %zu has rows of %zu and lines of %zu", i, width, line_length);
        Lines lines = lines_of(call, t, i);
        derived_field("src_strides", t.src_strides[i], t.max_orig_row_num * (width / lines.length) * lines.pitch);
        derived_field("src_buffer_offsets", t.src_buffer_offsets[i], repeats * (offset / gcd) * transpose_elements);
    }
}

inline void small_tail(const Narrow &call, const Passes &t, Bytes dst, Bytes scratch) {
    narrow_rows(call, t.src_dim_sizes, t.dst_dim_size);
    small_tail_tiling(call, t);
    use_scratch(scratch, t.tmp_buf_size);
    for (size_t i = 0, offset = 0; i < call.input_count; offset += t.src_dim_sizes[i++]) {
        Lines lines = lines_of(call, t, i);
        size_t row_pitch = t.src_dim_sizes[i] / lines.length * lines.pitch;
        bool gapped = call.padded && t.gather_mask_repeat_strides[i] != 0;
        Move move = call.move(dst, i, gapped);
        if (!gapped) // it transposes whole repeats of rows
            read_ahead(move.src, align(call.rows, t.per_repeat_size / t.dst_dim_size) * row_pitch * call.element_bytes);
        for (size_t row = 0; row < call.rows; row++) {
            size_t pass = row / t.max_orig_row_num, place = row % t.max_orig_row_num;
            move.unpack(pass * t.max_element_num + place * t.dst_dim_size + offset,
                        pass * t.src_strides[i] + place * row_pitch, t.src_dim_sizes[i], lines);
        }
    }
}

// The numbers of a ConcatShape.
struct Columns {
    size_t dst_cols;
    const uint32_t *widths, *row_pitches, *line_pitches, *line_lengths;
};

inline void small_tail_dynamic(const Narrow &call, const Columns &shape, Bytes dst, Bytes scratch) {
    narrow_rows(call, shape.widths, shape.dst_cols);
    size_t usable_bytes = scratch.size / dynamic_scratch_unit * dynamic_scratch_unit;
    size_t transposes = usable_bytes / scratch_per_transpose;
    NPR_REQUIRE(shape.dst_cols <= transposes && transposes <= max_transposes,
                "%zu columns, and scratch for %zu transposes", shape.dst_cols, transposes);
    use_scratch(scratch, usable_bytes);
    for (size_t i = 0, offset = 0; i < call.input_count; offset += shape.widths[i++]) {
        size_t width = shape.widths[i];
        Lines lines = call.padded ? Lines{shape.line_lengths[i], shape.line_pitches[i]} : Lines{width, width};
        bool gapped = lines.length != lines.pitch;
        if (gapped)
            NPR_REQUIRE(lines.pitch * call.element_bytes % block_bytes == 0, "the lines of input %zu are %zu apart", i,
                        lines.pitch);
        Move move = call.move(dst, i, gapped);
        for (size_t row = 0; row < call.rows; row++)
            move.unpack(row * shape.dst_cols + offset, row * (call.padded ? shape.row_pitches[i] : width), width,
                        lines);
    }
}

} // namespace model

template <typename T, size_t N> struct ConcatInputList {
    T *src_tensor_base_addrs[N];
    const LocalTensor<T> *src_tensors[N];
};

template <typename T, size_t N, bool PADDED, size_t WIDTH> struct ConcatContext {
    uint32_t total_row_num = 0;
    ConcatInputList<T, N> *input_list = nullptr;

    model::Narrow narrow() const {
        NPR_REQUIRE(input_list != nullptr);
        return {sizeof(T), N, PADDED, WIDTH, total_row_num, input_list->src_tensor_base_addrs, input_list->src_tensors};
    }
};
template <typename T, size_t N> using ConcatContextDiffDim = ConcatContext<T, N, false, 0>;
template <typename T, size_t N> using ConcatContextDiffDimPadded = ConcatContext<T, N, true, 0>;
template <typename T, size_t N, size_t WIDTH> using ConcatContextSameDim = ConcatContext<T, N, false, WIDTH>;
template <typename T, size_t N, size_t WIDTH> using ConcatContextSameDimPadded = ConcatContext<T, N, true, WIDTH>;

template <size_t N> struct ConcatTiling {
    uint32_t gcd, tmp_buf_size, dst_dim_size, dst_row_num_unit, max_repeat_times, max_element_num, max_orig_row_num;
    uint32_t per_repeat_size;
    uint16_t first_copy_repeat_times;
    uint8_t last_trans_repeat_times;
    uint32_t src_dim_sizes[N], src_strides[N], src_buffer_offsets[N];
    uint16_t gather_mask_repeat_strides[N];
    uint32_t gather_mask_dim_sizes[N];
};

template <size_t N> struct ConcatShape {
    uint32_t dst_cols, src_cols[N], src_row_strides[N], src_second_last_dim_strides[N], gather_mask_dim_sizes[N];
};

template <typename T, size_t N, bool PADDED, size_t WIDTH>
void ConcatExtendV2(ConcatContext<T, N, PADDED, WIDTH> &context, const ConcatTiling<N> &t, LocalTensor<T> &dst,
                    LocalTensor<uint8_t> &tmp) {
    model::small_tail(context.narrow(),
                      {t.gcd, t.tmp_buf_size, t.dst_dim_size, t.dst_row_num_unit, t.max_repeat_times, t.max_element_num,
                       t.max_orig_row_num, t.per_repeat_size, t.first_copy_repeat_times, t.last_trans_repeat_times,
                       t.src_dim_sizes, t.src_strides, t.src_buffer_offsets, t.gather_mask_repeat_strides,
                       t.gather_mask_dim_sizes},
                      dst.bytes, tmp.bytes);
}

template <typename T, size_t N, bool PADDED, size_t WIDTH>
void ConcatExtendV2Dyn(ConcatContext<T, N, PADDED, WIDTH> &context, const ConcatShape<N> &shape, LocalTensor<T> &dst,
                       LocalTensor<uint8_t> &tmp) {
    model::small_tail_dynamic(context.narrow(),
                              {shape.dst_cols, shape.src_cols, shape.src_row_strides, shape.src_second_last_dim_strides,
                               shape.gather_mask_dim_sizes},
                              dst.bytes, tmp.bytes);
}
