// Carries out a concat as its caller would: brings each tile into ub, calls a kernel on it, and stores the result.
#pragma once

#include "op.h"

namespace harness {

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

inline void run_kernel(Kernel kernel, const Arguments &arguments, Bytes memory, uint8_t *before) {
    Bytes output = model::output = arguments.tensors[0];
    memcpy(before, memory.start, memory.size);
    run_in_time(kernel, arguments, memory.size);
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

inline void run_tiles(Numbers &job, const Op &op, const Kernel *kernels) {
    Kernel kernel = kernels[job.next()];
    size_t first_row = job.next(), rows = job.next(), count = job.next(), may_overlap = job.next();
    const size_t *symbols = job.list(job.next());
    size_t size = job.next();
    Bytes memory = {allocate_fenced(size), size};
    model::ub = {memory.start + job.next(), job.next()};
    Bytes scratch = {memory.start + job.next(), job.next()};
    size_t tensor_count = job.next(), rank = job.next(), element_bytes = op.outputs[0].bits / 8;
    Local *locals = allocate<Local>(tensor_count);
    Bytes *tensors = allocate<Bytes>(tensor_count);
    for (size_t i = 0; i < tensor_count; i++) {
        tensors[i] = {memory.start + job.next(), job.next()};
        locals[i] = {tensors[i], job.next(), rank, job.list(rank), job.list(rank)};
    }
    uint8_t *before = allocate<uint8_t>(size);
    for (size_t row = first_row; row < first_row + count * rows; row += rows) {
        model::verdict->place = row;
        memset(memory.start, model::unowned, size);
        memset(tensors[0].start, model::unwritten, tensors[0].size);
        for (const Local *input = locals + 1; input < locals + tensor_count; input++) {
            const Operand &whole = op.inputs[input->input];
            uint8_t *dense = whole.data + row * (whole.size / op.rows);
            memset(input->bytes.start, model::input_padding, input->bytes.size);
            input->transfer(true, dense, element_bytes);
            if (may_overlap) // elements that share an address, as in a broadcast, have one value
                input->transfer(false, dense, element_bytes);
        }
        run_kernel(kernel, {.scratch = scratch, .tensors = tensors, .symbols = symbols}, memory, before);
        locals[0].transfer(false, op.outputs[0].data + row * (op.outputs[0].size / op.rows), element_bytes);
    }
}

inline void check_tiles(Numbers &job, const Kernel *kernels) {
    Op op = Op::with_data(job);
    for (size_t runs = job.next(); runs > 0; runs--)
        run_tiles(job, op, kernels);
    op.judge();
}

} // namespace harness
