// A core's buffers and the queues that hand them from unit to unit, with the limits that CANN documents.
#pragma once

#include "device.h"

#define __global__
#define __vector__
#define __gm__

namespace model {

constexpr size_t max_buffers_of_position = 8;

struct Core {
    int64_t index, count;
    size_t usable_bytes, used_bytes;
    size_t buffers_of_position[3];
    bool has_pipe;
};
inline Core core;

// On the device another unit may be at work in any buffer that the kernel does not hold.
inline void require_untouched(Bytes bytes) {
    if (!bytes.filled_with(unowned))
        fail("stray write", "the kernel changed ub outside the tiles that it holds");
}

inline Buffer *add_buffers(size_t count, size_t bytes, Unit writer, Unit reader) {
    bytes = align(bytes, block_bytes);
    NPR_REQUIRE(count > 0 && bytes > 0 && buffer_count + count <= max_buffers, "%zu buffers of %zu bytes", count,
                bytes);
    if (core.used_bytes + count * bytes > core.usable_bytes)
        fail("precondition", "the buffers take %zu bytes, but a kernel may use %zu of ub",
             core.used_bytes + count * bytes, core.usable_bytes);
    memset(ub.start + core.used_bytes, unowned, count * bytes);
    for (size_t i = 0; i < count; i++, core.used_bytes += bytes)
        buffers[buffer_count++] = {{ub.start + core.used_bytes, bytes}, writer, reader, Buffer::idle};
    return buffers + buffer_count - count;
}

struct Queue {
    Unit writer, reader;
    size_t depth;
    Buffer *own = nullptr, *waiting[max_buffers_of_position] = {};
    size_t count = 0, next = 0, waiting_count = 0;

    void init(size_t position, size_t buffers_wanted, size_t bytes) {
        size_t &of_position = core.buffers_of_position[position];
        NPR_REQUIRE(!own && of_position + buffers_wanted <= max_buffers_of_position, "%zu more", buffers_wanted);
        of_position += buffers_wanted;
        own = add_buffers(count = buffers_wanted, bytes, writer, reader);
    }
    Buffer &own_at(const void *address) const {
        Buffer &buffer = buffer_at(address);
        if (&buffer < own || &buffer >= own + count)
            fail("precondition", "a tile is handed to a queue that it is not from");
        return buffer;
    }
    Bytes allocate() {
        for (size_t tried = 0; tried < count; tried++) {
            Buffer &buffer = own[next++ % count];
            if (buffer.state != Buffer::idle)
                continue;
            require_untouched(buffer.bytes);
            memset(buffer.bytes.start, unwritten, buffer.bytes.size);
            buffer.state = Buffer::allocated;
            return buffer.bytes;
        }
        fail("unsynchronised", "AllocTensor finds none of its queue's %zu buffers free", count);
    }
    void enqueue(const void *address) {
        Buffer &buffer = own_at(address);
        if (buffer.state != Buffer::allocated || waiting_count == depth)
            fail("unsynchronised", "EnQue needs a newly allocated tile, and room in its queue of depth %zu", depth);
        buffer.state = Buffer::queued;
        waiting[waiting_count++] = &buffer;
    }
    Bytes dequeue() {
        if (waiting_count == 0)
            fail("unsynchronised", "DeQue finds its queue empty");
        Buffer &buffer = *waiting[0];
        memmove(waiting, waiting + 1, --waiting_count * sizeof(Buffer *));
        buffer.state = Buffer::dequeued;
        return buffer.bytes;
    }
    void release(const void *address) {
        Buffer &buffer = own_at(address);
        if (buffer.state == Buffer::idle || buffer.state == Buffer::queued)
            fail("unsynchronised", "FreeTensor gets a tile that is free already, or is still in its queue");
        memset(buffer.bytes.start, unowned, buffer.bytes.size);
        buffer.state = Buffer::idle;
    }
};

} // namespace model

// These stay out of the global namespace, where users' models may have used their names.
namespace AscendC {

using ::LocalTensor;

enum class TPosition { VECIN, VECOUT, VECCALC, GM };

inline int64_t GetBlockIdx() {
    return model::core.index;
}
inline int64_t GetBlockNum() {
    return model::core.count;
}

template <TPosition FROM, TPosition TO, int32_t DEPTH> struct TQueBind {
    static_assert(DEPTH > 0 && ((FROM == TPosition::GM && TO == TPosition::VECIN) ||
                                (FROM == TPosition::VECOUT && TO == TPosition::GM) ||
                                (FROM == TPosition::VECIN && TO == TPosition::VECOUT)));
    model::Queue queue = {FROM == TPosition::VECOUT ? model::Unit::vector : model::Unit::load,
                          TO == TPosition::VECIN ? model::Unit::vector : model::Unit::store, DEPTH};

    template <typename T> LocalTensor<T> AllocTensor() {
        return {queue.allocate()};
    }
    template <typename T> bool EnQue(const LocalTensor<T> &tile) {
        queue.enqueue(tile.bytes.start);
        return true;
    }
    template <typename T> LocalTensor<T> DeQue() {
        return {queue.dequeue()};
    }
    template <typename T> void FreeTensor(LocalTensor<T> &tile) {
        queue.release(tile.bytes.start);
    }
};

template <TPosition AT, int32_t DEPTH>
struct TQue
    : TQueBind<AT == TPosition::VECIN ? TPosition::GM : AT, AT == TPosition::VECIN ? AT : TPosition::GM, DEPTH> {};

// No queue guards it, so it is the vector unit's alone.
template <TPosition AT = TPosition::VECCALC> struct TBuf {
    LocalTensor<uint8_t> whole;

    template <typename T> LocalTensor<T> Get() {
        return whole.ReinterpretCast<T>();
    }
    template <typename T> LocalTensor<T> Get(uint32_t elements) {
        NPR_REQUIRE(elements * sizeof(T) <= whole.bytes.size, "%u elements in %zu bytes", elements, whole.bytes.size);
        return {{whole.bytes.start, elements * sizeof(T)}};
    }
};

struct TPipe {
    TPipe() {
        NPR_REQUIRE(!model::core.has_pipe, "a kernel has one TPipe");
        model::core.has_pipe = true;
    }
    template <TPosition FROM, TPosition TO, int32_t DEPTH>
    bool InitBuffer(TQueBind<FROM, TO, DEPTH> &queue, uint8_t count, uint32_t bytes) {
        queue.queue.init(static_cast<size_t>(FROM == TPosition::GM ? TO : FROM), count, bytes);
        return true;
    }
    template <TPosition AT> bool InitBuffer(TBuf<AT> &scratch, uint32_t bytes) {
        model::Buffer *buffer = model::add_buffers(1, bytes, model::Unit::vector, model::Unit::vector);
        buffer->state = model::Buffer::allocated;
        scratch.whole = {buffer->bytes};
        return true;
    }
};

} // namespace AscendC
