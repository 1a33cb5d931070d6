// Launches a whole kernel. Its blocks run one after the other, each on a core of its own.
#pragma once

#include "dma.h"
#include "op.h"

namespace harness {

// Each parameter takes the next bytes that are aligned for its type.
template <typename Parameter> Parameter next_parameter(Bytes arguments, size_t &at) {
    Parameter value;
    at = model::align(at, alignof(Parameter)) + sizeof value;
    if (at > arguments.size)
        fail("bad plan", "the entry has more parameters than the op's %zu bytes of arguments hold", arguments.size);
    memcpy(&value, arguments.start + at - sizeof value, sizeof value);
    return value;
}

template <typename... Parameters> void launch(void (*entry)(Parameters...), Bytes arguments) {
    struct Call { // braces make the order of evaluation that of the parameters
        Call(void (*function)(Parameters...), Parameters... values) {
            function(values...);
        }
    };
    [[maybe_unused]] size_t at = 0;
    Call{entry, next_parameter<Parameters>(arguments, at)...};
}

inline void check_entry(Numbers &job, const Kernel *kernels) {
    constexpr size_t max_blocks = 65535, margin = 4096;
    Op op = Op::with_data(job);
    Kernel kernel = kernels[job.next()];
    size_t blocks = job.next(), usable_bytes = job.next(), ub_bytes = job.next(), size = job.next(), global_bytes = 0;
    NPR_REQUIRE(blocks <= max_blocks, "a launch of %zu blocks", blocks);
    Bytes arguments = {allocate<uint8_t>(size), size};
    for (size_t slots = job.next(); slots > 0; slots--) {
        size_t offset = job.next();
        memcpy(arguments.start + offset, &op.inputs[job.next()].data, sizeof(uint8_t *));
    }
    model::globals = allocate<model::Global>(model::global_count = op.input_count + op.output_count);
    for (size_t i = 0; i < model::global_count; global_bytes += op.inputs[i++].size) {
        bool is_input = i < op.input_count;
        model::globals[i] = {{op.inputs[i].data, op.inputs[i].size},
                             is_input ? i : i - op.input_count,
                             is_input ? nullptr : allocate<uint16_t>(op.inputs[i].size)};
    }
    model::ub = {allocate_fenced(usable_bytes + margin), ub_bytes};
    memset(model::ub.start, model::unowned, usable_bytes + margin);
    for (size_t block = 0; block < blocks; block++) {
        model::core = {static_cast<int64_t>(block), static_cast<int64_t>(blocks), usable_bytes, 0, {}, false};
        model::buffer_count = 0;
        run_in_time(kernel, {.launch = arguments}, global_bytes);
        for (size_t i = 0; i < model::buffer_count; i++)
            if (model::buffers[i].state == model::Buffer::idle)
                model::require_untouched(model::buffers[i].bytes);
        model::require_untouched({model::ub.start + model::core.used_bytes, margin});
        memset(model::ub.start, model::unowned, model::core.used_bytes);
    }
    op.judge();
}

} // namespace harness
