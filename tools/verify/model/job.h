// What all jobs share.
// A job is a list of numbers; engine/verify/run.lua writes them in the order in which they are read here.
#pragma once

#include "device.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

namespace harness {

using model::Bytes;
using model::fail;

struct Arguments {
    // For a routine. The tensors are the output, then each distinct input.
    Bytes scratch = {};
    const Bytes *tensors = nullptr;
    const size_t *symbols = nullptr;
    // For a whole kernel: its arguments, as the plan lays them out.
    Bytes launch = {};
    // For a whole program.
    void *const *spaces = nullptr;
    void (*on_kernel)(void *user, int op) = nullptr;
    void *user = nullptr;
};
using Kernel = void (*)(const Arguments &);

struct Numbers {
    const size_t *at;

    size_t next() {
        return *at++;
    }
    const size_t *list(size_t count) {
        return (at += count) - count;
    }
};

// Nothing is freed, because a job's process ends with the job.
template <typename T> T *allocate(size_t count) {
    void *memory = calloc(count + 1, sizeof(T));
    if (!memory)
        fail("not run", "the host has no memory for %zu bytes", count * sizeof(T));
    return static_cast<T *>(memory);
}

// An access far from the tensors crashes, and so cannot reach the harness's own data.
inline uint8_t *allocate_fenced(size_t size) {
    constexpr size_t fence = 64 << 20;
    size += model::block_bytes;
    void *memory = mmap(nullptr, size + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED || mprotect(static_cast<uint8_t *>(memory) + fence, size, PROT_READ | PROT_WRITE) != 0)
        fail("not run", "the host has no memory for %zu bytes", size);
    return reinterpret_cast<uint8_t *>(model::align(reinterpret_cast<uintptr_t>(memory) + fence, model::block_bytes));
}

// Equal to none of the fillers.
inline void fill_with_noise(uint8_t *data, size_t size) {
    static uint64_t noise = 1;
    for (size_t at = 0; at < size; at += sizeof noise) {
        noise = noise * 6364136223846793005U + 1442695040888963407U;
        uint64_t bytes = noise ^ noise >> 32;
        bytes &= ~((bytes >> 1 & bytes >> 2 & bytes >> 3 & 0x0404040404040404U)); // no byte has bits 2 to 5 all set
        memcpy(data + at, &bytes, size - at < sizeof bytes ? size - at : sizeof bytes);
    }
}

// The limit counts processor time, so a busy host fails nothing. The alarm is for a routine that sleeps.
inline void limit_time(long seconds) {
    itimerval limit = {{0, 0}, {seconds, 0}};
    setitimer(ITIMER_PROF, &limit, nullptr);
    alarm(30 * seconds);
}

inline void run_in_time(Kernel kernel, const Arguments &arguments, size_t bytes) {
    constexpr size_t slowest_bytes_per_second = 2 << 20;
    limit_time(1 + bytes / slowest_bytes_per_second);
    kernel(arguments);
    limit_time(0);
}

} // namespace harness
