-- The loads and stores of all whole kernels. They move bytes, so they serve every element type. Their text
-- depends on the target, so they have internal linkage: a linker must not take another model's.
return {
  declare = {
    params = {
      max_piece_bytes = { min = 1, about = "Longest piece of a `DataCopyPad`." },
      max_gap_bytes = { about = "Longest gap in global memory between two pieces of a `DataCopyPad`." },
    },
  },
  params = { max_piece_bytes = 2 * MiB - 1, max_gap_bytes = 4 * GiB - 1 },
  templates = {
    transfer_functions = [[
namespace npurules {
namespace {

using Bytes = AscendC::LocalTensor<uint8_t>;

// So many pieces of so many bytes. Their starts are `pitch` apart in global memory, and on the next block in ub.
struct Pieces {
    int64_t count, bytes, pitch;

    __aicore__ inline int64_t LocalPitch() const {
        return (bytes + $(block_bytes - 1)) / $block_bytes * $block_bytes;
    }
    // A gap is unsigned, so pieces that overlap, run backwards or lie far apart take a call each.
    __aicore__ inline AscendC::DataCopyExtParams Call(bool loading) const {
        const bool at_once = pitch >= bytes && pitch - bytes <= $max_gap_bytes;
        const uint32_t gap = at_once ? static_cast<uint32_t>(pitch - bytes) : 0;
        return AscendC::DataCopyExtParams(static_cast<uint16_t>(at_once ? count : 1), static_cast<uint32_t>(bytes),
                                          loading ? gap : 0, loading ? 0 : gap, 0);
    }
};

__aicore__ inline void Load(const Bytes &to, __gm__ uint8_t *from, const Pieces &pieces) {
    const AscendC::DataCopyExtParams call = pieces.Call(true);
    AscendC::GlobalTensor<uint8_t> global;
    for (int64_t k = 0; k < pieces.count; k += call.blockCount) {
        global.SetGlobalBuffer(from + k * pieces.pitch);
        AscendC::DataCopyPad(to[k * pieces.LocalPitch()], global, call,
                             AscendC::DataCopyPadExtParams<uint8_t>(false, 0, 0, 0));
    }
}

__aicore__ inline void Store(__gm__ uint8_t *to, const Bytes &from, const Pieces &pieces) {
    const AscendC::DataCopyExtParams call = pieces.Call(false);
    AscendC::GlobalTensor<uint8_t> global;
    for (int64_t k = 0; k < pieces.count; k += call.blockCount) {
        global.SetGlobalBuffer(to + k * pieces.pitch);
        AscendC::DataCopyPad(global, from[k * pieces.LocalPitch()], call);
    }
}

// One of the tensors that share a buffer.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> Part(const Bytes &buffer, uint32_t offset, uint32_t bytes) {
    AscendC::LocalTensor<T> part = buffer[offset].template ReinterpretCast<T>();
    part.SetSize(bytes / sizeof(T));
    return part;
}

} // namespace
} // namespace npurules
]],
  },
}
