// What every model of a routine builds on. docs/verify.md describes the part that users' models may rely on.
// The model uses only the C library's headers, because every run of `npurules verify` compiles it.
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define __aicore__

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

// These belong to the device library, so a rule file that sets other sizes does not change them.
constexpr size_t block_bytes = 32;
constexpr size_t vector_bytes = 256;

// How a job ended. It lies in memory that the harness shares with the job's process, so it outlives a crash.
struct Verdict {
    bool passed;
    int64_t row; // of the output: where the running tile starts, or where a wrong byte is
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
};
inline Bytes output; // of the running kernel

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

    void run(size_t to, size_t from, size_t count) const {
        uint8_t *start = dst + to * element_bytes;
        if (start < output.start || start + count * element_bytes > output.start + output.size)
            fail("stray write", "the routine writes %zu bytes at byte %td of an output of %zu bytes",
                 count * element_bytes, start - output.start, output.size);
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
    return {element_bytes, static_cast<uint8_t *>(dst), static_cast<const uint8_t *>(src)};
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
    memset(scratch.start, scratch_filler, scratch.size);
}

} // namespace model

template <typename T> struct LocalTensor {
    model::Bytes bytes;

    T *GetPhyAddr() const {
        return reinterpret_cast<T *>(bytes.start);
    }
    uint32_t GetSize() const {
        return static_cast<uint32_t>(bytes.size / sizeof(T));
    }
    T GetValue(size_t index) const {
        NPR_REQUIRE(index < GetSize(), "element %zu of %u", index, GetSize());
        return GetPhyAddr()[index];
    }
    void SetValue(size_t index, T value) const {
        NPR_REQUIRE(index < GetSize(), "element %zu of %u", index, GetSize());
        GetPhyAddr()[index] = value;
    }
};
