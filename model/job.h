// Carries out one concat, by kernels or by copies, and compares the result with a naive concat.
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
    Bytes scratch;
    const Bytes *tensors; // the output, then each distinct input
    const size_t *symbols;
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
    void *memory = mmap(nullptr, size + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || mprotect(static_cast<uint8_t *>(memory) + fence, size, PROT_READ | PROT_WRITE) != 0)
        fail("not run", "the host has no memory for %zu bytes", size);
    return static_cast<uint8_t *>(memory) + fence;
}

// The whole tensors, dense, as they lie in device memory.
struct Concat {
    size_t element_bytes, rows, input_count, width = 0;
    const size_t *widths;
    uint8_t **inputs, *output;

    explicit Concat(Numbers &job)
        : element_bytes(job.next()), rows(job.next()), input_count(job.next()), widths(job.list(input_count)),
          inputs(allocate<uint8_t *>(input_count)) {
        uint64_t noise = 1;
        for (size_t i = 0; i < input_count; width += widths[i++]) {
            size_t first_use = job.next(), size = rows * widths[i] * element_bytes;
            uint8_t *data = inputs[i] = first_use < i ? inputs[first_use] : allocate<uint8_t>(size);
            for (size_t k = 0; first_use == i && k < size; k++) {
                noise = noise * 6364136223846793005U + 1442695040888963407U;
                data[k] = (noise >> 32) * model::first_filler >> 32;
            }
        }
        output = allocate<uint8_t>(rows * width * element_bytes);
        memset(output, model::unwritten, rows * width * element_bytes);
    }
};

// A tensor in the core's local memory.
struct Local {
    Bytes bytes;
    size_t input, rank;
    const size_t *shape, *strides;

    // Moves the elements from `axis` inward to or from dense memory, and gives the place after them there.
    uint8_t *transfer(bool load, uint8_t *dense, size_t element_bytes, size_t axis = 0, size_t offset = 0) const {
        if (axis == rank || (axis == rank - 1 && strides[axis] == 1)) {
            size_t size = (axis == rank ? 1 : shape[axis]) * element_bytes;
            uint8_t *local = bytes.start + offset * element_bytes;
            memcpy(load ? local : dense, load ? dense : local, size);
            return dense + size;
        }
        for (size_t k = 0; k < shape[axis]; k++)
            dense = transfer(load, dense, element_bytes, axis + 1, offset + k * strides[axis]);
        return dense;
    }
};

// The limit counts processor time, so a busy host fails nothing. The alarm is for a routine that sleeps.
inline void limit_time(long seconds) {
    itimerval limit = {{0, 0}, {seconds, 0}};
    setitimer(ITIMER_PROF, &limit, nullptr);
    alarm(30 * seconds);
}

inline void run_kernel(Kernel kernel, const Arguments &arguments, Bytes memory, uint8_t *before) {
    constexpr size_t slowest_bytes_per_second = 2 << 20;
    Bytes output = model::output = arguments.tensors[0];
    memcpy(before, memory.start, memory.size);
    limit_time(1 + memory.size / slowest_bytes_per_second);
    kernel(arguments);
    limit_time(0);
    const Bytes writable[] = {output, arguments.scratch};
    for (Bytes bytes : writable)
        memcpy(before + (bytes.start - memory.start), bytes.start, bytes.size);
    if (memcmp(before, memory.start, memory.size) == 0)
        return;
    size_t at = 0;
    while (before[at] == memory.start[at])
        at++;
    fail("stray write", "the kernel changed %s, at byte %td counted from an output of %zu bytes",
         before[at] == model::unowned ? "memory that no tensor owns" : "an input", memory.start + at - output.start,
         output.size);
}

inline void run_tiles(Numbers &job, const Concat &concat, const Kernel *kernels) {
    Kernel kernel = kernels[job.next()];
    size_t first_row = job.next(), rows = job.next(), count = job.next(), may_overlap = job.next();
    const size_t *symbols = job.list(job.next());
    size_t size = job.next();
    Bytes memory = {allocate_fenced(size), size};
    Bytes scratch = {memory.start + job.next(), job.next()};
    size_t tensor_count = job.next(), rank = job.next(), element_bytes = concat.element_bytes;
    Local *locals = allocate<Local>(tensor_count);
    Bytes *tensors = allocate<Bytes>(tensor_count);
    for (size_t i = 0; i < tensor_count; i++) {
        tensors[i] = {memory.start + job.next(), job.next()};
        locals[i] = {tensors[i], job.next(), rank, job.list(rank), job.list(rank)};
    }
    uint8_t *before = allocate<uint8_t>(size);
    for (size_t row = first_row; row < first_row + count * rows; row += rows) {
        model::verdict->row = row;
        memset(memory.start, model::unowned, size);
        memset(tensors[0].start, model::unwritten, tensors[0].size);
        for (const Local *input = locals + 1; input < locals + tensor_count; input++) {
            uint8_t *dense = concat.inputs[input->input] + row * concat.widths[input->input] * element_bytes;
            memset(input->bytes.start, model::input_padding, input->bytes.size);
            input->transfer(true, dense, element_bytes);
            if (may_overlap) // elements that share an address, as in a broadcast, have one value
                input->transfer(false, dense, element_bytes);
        }
        run_kernel(kernel, {scratch, tensors, symbols}, memory, before);
        locals[0].transfer(false, concat.output + row * concat.width * element_bytes, element_bytes);
    }
}

inline void run_copy(Numbers &job, const Concat &concat) {
    const uint8_t *input = concat.inputs[job.next()];
    size_t rows = job.next(), length = job.next(), source_stride = job.next(), offset = job.next(), stride = job.next();
    for (size_t row = 0; row < rows; row++)
        memcpy(concat.output + (offset + row * stride) * concat.element_bytes,
               input + row * source_stride * concat.element_bytes, length * concat.element_bytes);
}

inline const char *origin_of(uint8_t byte) {
    static const char *const fillers[] = {"holds scratch data", "holds an input's padding", "was never written",
                                          "holds memory from outside the inputs"};
    return byte >= model::first_filler ? fillers[byte - model::first_filler] : "holds other data";
}

inline void compare(const Concat &concat) {
    const uint8_t *got = concat.output;
    for (size_t row = 0; row < concat.rows; row++)
        for (size_t i = 0, column = 0; i < concat.input_count; column += concat.widths[i++]) {
            size_t size = concat.widths[i] * concat.element_bytes, at = 0;
            const uint8_t *wanted = concat.inputs[i] + row * size;
            if (memcmp(got, wanted, size) == 0) {
                got += size;
                continue;
            }
            while (got[at] == wanted[at])
                at++;
            model::verdict->row = row;
            fail("wrong data", "row %zu, column %zu should hold column %zu of input %zu, but %s", row,
                 column + at / concat.element_bytes, at / concat.element_bytes, i, origin_of(got[at]));
        }
}

inline void run_job(Numbers job, const Kernel *kernels) {
    Concat concat(job);
    for (size_t runs = job.next(); runs > 0; runs--)
        run_tiles(job, concat, kernels);
    for (size_t copies = job.next(); copies > 0; copies--)
        run_copy(job, concat);
    compare(concat);
    model::verdict->passed = true;
}

} // namespace harness
