// What every model of a routine builds on. docs/verify.md describes the part that users' models may rely on.
// The model uses only the C library's headers, because every run of `npurules verify` compiles it.
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define __aicore__

// A chip's library is built for its blocks, so `verify` gives the target's.
#ifndef NPR_BLOCK_BYTES
#define NPR_BLOCK_BYTES 32
#endif

// Ends the case unless the condition holds. A printf format and its values may follow.
#define NPR_REQUIRE(condition, ...)                                                                                    \
    ((condition) ? (void)0                                                                                             \
                 : ::model::fail("precondition", "%s needs %s" __VA_OPT__(": ") NPR_FORMAT(__VA_ARGS__), __func__,     \
                                 #condition NPR_VALUES(__VA_ARGS__)))
#define NPR_FORMAT(...) __VA_OPT__(NPR_FIRST(__VA_ARGS__))
#define NPR_VALUES(...) __VA_OPT__(NPR_REST(__VA_ARGS__))
#define NPR_FIRST(first, ...) first
#define NPR_REST(first, ...) __VA_OPT__(, ) __VA_ARGS__

// Routines only move bits, so these need no arithmetic.
struct half {
    uint16_t bits;
};
struct bfloat16_t {
    uint16_t bits;
};

namespace model {

constexpr size_t block_bytes = NPR_BLOCK_BYTES;
// These belong to the device, so a rule file that sets other limits does not change them.
constexpr size_t vector_bytes = 256;
constexpr size_t max_copy_pieces = 4095;

// How a job ended. It lies in memory that the harness shares with the job's process, so it outlives a crash.
struct Verdict {
    bool passed;
    int64_t place; // the row of the running tile or of a wrong byte; in a whole program, the op
    char kind[16];
    char message[1024];
};
inline Verdict *verdict;

[[noreturn]] __attribute__((format(printf, 2, 3))) inline void fail(const char *kind, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(verdict->message, sizeof verdict->message, format, values);
    va_end(values);
    snprintf(verdict->kind, sizeof verdict->kind, "%s", kind);
    _exit(1);
}

// Data never has these values, so a wrong byte can often say where it came from.
enum Filler : uint8_t { first_filler = 0xfc, scratch_filler = first_filler, input_padding, unwritten, unowned };

struct Bytes {
    uint8_t *start;
    size_t size;

    bool holds(const void *first, size_t count) const {
        size_t offset = reinterpret_cast<uintptr_t>(first) - reinterpret_cast<uintptr_t>(start);
        return offset <= size && count <= size - offset;
    }
    bool filled_with(uint8_t filler) const {
        return size == 0 || (*start == filler && memcmp(start, start + 1, size - 1) == 0);
    }
};
inline Bytes ub;     // all that a routine may read
inline Bytes output; // all that it may write, unless it runs in a whole kernel

// These work at the same time, and only a queue makes one wait for another.
enum class Unit { load, vector, store };

// A buffer of a whole kernel. Its writer has it until it is enqueued, and its reader once it is dequeued.
struct Buffer {
    Bytes bytes;
    Unit writer, reader;
    enum { idle, allocated, queued, dequeued } state;
};
constexpr size_t max_buffers = 64;
inline Buffer buffers[max_buffers];
inline size_t buffer_count;

inline Buffer &buffer_at(const void *address) {
    for (size_t i = 0; i < buffer_count; i++)
        if (buffers[i].bytes.holds(address, 1))
            return buffers[i];
    fail("precondition", "a local tensor lies in none of the kernel's buffers");
}

// Gives the buffer at an address, which has to be the unit's just now.
inline Bytes use(Unit unit, const void *address) {
    static const char *const users[] = {"a load", "the vector unit", "a store"};
    const Buffer &buffer = buffer_at(address);
    const char *fault = buffer.state == Buffer::idle                     ? "that is not allocated, or is freed"
                        : unit != buffer.writer && unit != buffer.reader ? "whose queue does not wait for it"
                        : buffer.state == Buffer::allocated && unit == buffer.writer ? nullptr
                        : buffer.state == Buffer::dequeued && unit == buffer.reader  ? nullptr
                        : unit == buffer.reader                                      ? "before it is dequeued"
                                                                                     : "after it is enqueued";
    if (fault)
        fail("unsynchronised", "%s uses a tile %s", users[static_cast<int>(unit)], fault);
    return buffer.bytes;
}

// The same for a routine, which may also run alone, without buffers.
inline Bytes use_in_routine(const void *address) {
    return buffer_count > 0 ? use(Unit::vector, address) : output;
}

// For a routine that reads on past the end of an input, and ignores what it finds.
inline void read_ahead(const void *input, size_t bytes) {
    if (!ub.holds(input, bytes))
        fail("precondition", "the routine reads %zu bytes from the start of an input, which leaves ub", bytes);
}

constexpr size_t align(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

inline bool on_block(const void *address) {
    return address && reinterpret_cast<uintptr_t>(address) % block_bytes == 0;
}

// Rows that are cut into lines of `length` elements, whose starts are `pitch` apart.
struct Lines {
    size_t length, pitch;
};

// One input's way into the output, in elements.
struct Move {
    size_t element_bytes;
    uint8_t *dst;
    const uint8_t *src;
    Bytes room;

    void run(size_t to, size_t from, size_t count) const {
        uint8_t *start = dst + to * element_bytes;
        if (!room.holds(start, count * element_bytes))
            fail("stray write", "the routine writes %zu bytes at byte %td of an output of %zu bytes",
                 count * element_bytes, start - room.start, room.size);
        memmove(start, src + from * element_bytes, count * element_bytes);
    }

    void unpack(size_t to, size_t from, size_t count, Lines lines) const {
        NPR_REQUIRE(lines.length > 0);
        for (size_t done = 0; done < count; done += lines.length, from += lines.pitch)
            run(to + done, from, count - done < lines.length ? count - done : lines.length);
    }
};

inline Move moving(size_t element_bytes, void *dst, const void *src) {
    NPR_REQUIRE(on_block(dst) && on_block(src));
    use_in_routine(src);
    return {element_bytes, static_cast<uint8_t *>(dst), static_cast<const uint8_t *>(src), use_in_routine(dst)};
}

// Takes a list of pointers to any element type, which keeps the code behind the routines free of templates.
inline uint8_t *address_at(const void *addresses, size_t index) {
    uint8_t *address;
    memcpy(&address, static_cast<const char *>(addresses) + index * sizeof address, sizeof address);
    return address;
}

// A routine leaves its scratch buffer in no particular state, so nothing else may live there.
inline void use_scratch(Bytes scratch, size_t needed_bytes) {
    NPR_REQUIRE(scratch.size >= needed_bytes, "it has %zu bytes of scratch, not %zu", scratch.size, needed_bytes);
    if (scratch.size == 0)
        return;
    use_in_routine(scratch.start);
    memset(scratch.start, scratch_filler, scratch.size);
}

} // namespace model

template <typename T> struct LocalTensor {
    model::Bytes bytes = {};

    uint64_t GetPhyAddr(uint32_t offset = 0) const {
        return reinterpret_cast<uintptr_t>(npr_pointer(offset));
    }
    uint32_t GetSize() const {
        return static_cast<uint32_t>(bytes.size / sizeof(T));
    }
    void SetSize(uint32_t size) {
        bytes.size = size * sizeof(T);
    }
    T GetValue(size_t index) const {
        NPR_REQUIRE(index < GetSize(), "element %zu of %u", index, GetSize());
        return npr_pointer()[index];
    }
    void SetValue(size_t index, T value) const {
        NPR_REQUIRE(index < GetSize(), "element %zu of %u", index, GetSize());
        npr_pointer()[index] = value;
    }
    LocalTensor operator[](uint32_t offset) const {
        NPR_REQUIRE(offset <= GetSize(), "element %u of %u", offset, GetSize());
        return {{bytes.start + offset * sizeof(T), bytes.size - offset * sizeof(T)}};
    }
    template <typename Other> LocalTensor<Other> ReinterpretCast() const {
        return {bytes};
    }
    // The model's own way to the elements. The device has no such call.
    T *npr_pointer(uint32_t offset = 0) const {
        if (bytes.size > 0)
            model::use_in_routine(bytes.start);
        return reinterpret_cast<T *>(bytes.start) + offset;
    }
};

namespace model {
template <typename T> using Tensor = LocalTensor<T>; // for a target that names no type of its own
}
