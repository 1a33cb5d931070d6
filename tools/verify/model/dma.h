// Global memory, and the calls of a whole kernel that fill a buffer or empty it.
#pragma once

#include "queues.h"

namespace model {

constexpr size_t max_piece_bytes = 2097151;

// An operand of the running op.
struct Global {
    Bytes bytes;
    size_t number;     // among the inputs, or among the outputs
    uint16_t *writers; // for an output: by byte, the block that wrote it, counting from 1
};
inline Global *globals;
inline size_t global_count;

inline const Global *global_holding(const void *start, size_t size) {
    static size_t last; // a wide concat's are used in turn
    for (size_t tried = 0; tried < global_count; tried++, last = (last + 1) % global_count)
        if (globals[last].bytes.size > 0 && globals[last].bytes.holds(start, size))
            return globals + last;
    return nullptr;
}

inline void claim(const Global &output, size_t first, size_t size) {
    uint16_t *writers = output.writers;
    const uint16_t block = static_cast<uint16_t>(core.index + 1);
    for (size_t at = first; at < first + size; writers[at++] = block) {
        if (writers[at] == 0)
            continue;
        if (writers[at] == block)
            fail("written twice", "block %d writes byte %zu of output %zu twice", block - 1, at, output.number);
        fail("race", "blocks %d and %d both write byte %zu of output %zu", writers[at] - 1, block - 1, at,
             output.number);
    }
}

// The pieces of a DataCopyPad, in bytes.
struct Transfer {
    size_t count, length, global_gap, local_gap_blocks;
    size_t padding = 0; // that a load adds to each piece

    size_t local_pitch() const {
        return align(length + padding, block_bytes) + local_gap_blocks * block_bytes;
    }
    size_t global_span() const {
        return count * (length + global_gap) - global_gap;
    }
    // Gives whether there is anything to do.
    bool check(Unit unit, const uint8_t *local, size_t element_bytes) const {
        NPR_REQUIRE(count <= max_copy_pieces, "DataCopyPad is given %zu pieces", count);
        NPR_REQUIRE(length <= max_piece_bytes && length % element_bytes == 0,
                    "DataCopyPad is given pieces of %zu bytes", length);
        if (count == 0 || length == 0)
            return false;
        NPR_REQUIRE(on_block(local));
        if (!use(unit, local).holds(local, count * local_pitch() - local_gap_blocks * block_bytes))
            fail(unit == Unit::load ? "stray write" : "precondition",
                 "%zu pieces of %zu bytes leave their buffer in ub", count, length);
        return true;
    }
};

// `value` is the element to pad with, if there is one.
inline void load(uint8_t *to, const uint8_t *from, Transfer pieces, size_t element_bytes, size_t left,
                 const void *value) {
    if (!pieces.check(Unit::load, to, element_bytes))
        return;
    const Global *input = global_holding(from, pieces.global_span());
    if (!input || input->writers)
        fail("precondition", "a load of %zu pieces of %zu bytes reads outside the op's inputs", pieces.count,
             pieces.length);
    size_t padded = align(pieces.length + pieces.padding, block_bytes);
    for (size_t k = 0; k < pieces.count; k++, to += pieces.local_pitch(), from += pieces.length + pieces.global_gap) {
        memset(to, input_padding, padded);
        for (size_t at = 0; value && pieces.padding > 0 && at < padded; at += element_bytes)
            memcpy(to + at, value, element_bytes);
        memcpy(to + left, from, pieces.length);
    }
}

inline void store(uint8_t *to, const uint8_t *from, Transfer pieces, size_t element_bytes) {
    if (!pieces.check(Unit::store, from, element_bytes))
        return;
    const Global *output = global_holding(to, pieces.global_span());
    if (!output || !output->writers)
        fail("stray write", "a store of %zu pieces of %zu bytes writes outside the op's outputs", pieces.count,
             pieces.length);
    for (size_t k = 0; k < pieces.count; k++, from += pieces.local_pitch(), to += pieces.length + pieces.global_gap) {
        claim(*output, to - output->bytes.start, pieces.length);
        memcpy(to, from, pieces.length);
    }
}

} // namespace model

namespace AscendC {

template <typename T> struct GlobalTensor {
    T *start = nullptr;

    void SetGlobalBuffer(T *buffer, uint64_t = 0) {
        start = buffer;
    }
    GlobalTensor operator[](uint64_t offset) const {
        return {start + offset};
    }
};

// A gap counts bytes in global memory, and blocks in ub. The 950 takes more than these types hold; the model does not.
struct DataCopyExtParams {
    uint16_t blockCount = 1;
    uint32_t blockLen = 0, srcStride = 0, dstStride = 0, rsv = 0;

    DataCopyExtParams() = default;
    DataCopyExtParams(uint16_t pieces, uint32_t bytes, uint32_t source_gap, uint32_t gap, uint32_t reserved)
        : blockCount(pieces), blockLen(bytes), srcStride(source_gap), dstStride(gap), rsv(reserved) {}
};

template <typename T> struct DataCopyPadExtParams {
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = {};

    DataCopyPadExtParams() = default;
    DataCopyPadExtParams(bool with_value, uint8_t left, uint8_t right, T value)
        : isPad(with_value), leftPadding(left), rightPadding(right), paddingValue(value) {}
};

template <typename T>
void DataCopyPad(const LocalTensor<T> &to, const GlobalTensor<T> &from, const DataCopyExtParams &pieces,
                 const DataCopyPadExtParams<T> &padding) {
    size_t left = padding.leftPadding * sizeof(T), right = padding.rightPadding * sizeof(T);
    NPR_REQUIRE(left <= model::block_bytes && right <= model::block_bytes, "%zu and %zu bytes", left, right);
    model::load(to.bytes.start, reinterpret_cast<const uint8_t *>(from.start),
                {pieces.blockCount, pieces.blockLen, pieces.srcStride, pieces.dstStride, left + right}, sizeof(T), left,
                padding.isPad ? &padding.paddingValue : nullptr);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T> &to, const LocalTensor<T> &from, const DataCopyExtParams &pieces) {
    model::store(reinterpret_cast<uint8_t *>(to.start), from.bytes.start,
                 {pieces.blockCount, pieces.blockLen, pieces.dstStride, pieces.srcStride}, sizeof(T));
}

template <typename T> void Duplicate(const LocalTensor<T> &to, const T &value, const int32_t &count) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "the 910B has Duplicate for no other elements");
    NPR_REQUIRE(count >= 0, "%d elements", count);
    model::Move move = model::moving(sizeof(T), to.bytes.start, to.bytes.start);
    move.src = reinterpret_cast<const uint8_t *>(&value);
    for (int32_t k = 0; k < count; k++)
        move.run(k, 0, 1);
}

} // namespace AscendC
