// An op as its moves. They are carried out here in the plainest way, and all generated code is compared with that.
#pragma once

#include "job.h"

namespace harness {

constexpr size_t no_input = SIZE_MAX;

struct Operand {
    size_t size;
    size_t first; // the first operand that is the same tensor
    size_t bits;  // of an output's element
    uint8_t *data;
};

// In elements. A negative stride wraps, as it does in the sums that it is part of.
struct Box {
    size_t input, output, source_offset, offset, rank;
    const size_t *extents, *source_strides, *strides;

    // Calls visit(from, to, count) for each run of elements that follow each other on both sides.
    template <typename Visit> void each_run(const Visit &visit, size_t axis = 0, size_t from = 0, size_t to = 0) const {
        if (axis == rank)
            return visit(source_offset + from, offset + to, 1);
        if (axis == rank - 1 && strides[axis] == 1 && (source_strides[axis] == 1 || input == no_input))
            return visit(source_offset + from, offset + to, extents[axis]);
        for (size_t k = 0; k < extents[axis]; k++)
            each_run(visit, axis + 1, from + k * source_strides[axis], to + k * strides[axis]);
    }
};

// A byte's first element is in its lowest bits. Without a source, this stores zeros.
inline void copy_bits(uint8_t *to, size_t at, const uint8_t *source, size_t from, size_t count) {
    size_t bytes = at % 8 == 0 && from % 8 == 0 ? count / 8 : 0;
    source ? memmove(to + at / 8, source + from / 8, bytes) : memset(to + at / 8, 0, bytes);
    for (size_t k = 8 * bytes; k < count; k++) {
        unsigned bit = source ? source[(from + k) / 8] >> (from + k) % 8 & 1 : 0;
        to[(at + k) / 8] = (to[(at + k) / 8] & ~(1U << (at + k) % 8)) | bit << (at + k) % 8;
    }
}

struct Moves {
    size_t count;
    Box *boxes;

    explicit Moves(Numbers &job) : count(job.next()), boxes(allocate<Box>(count)) {
        for (Box *box = boxes; box < boxes + count; box++) {
            size_t rank = job.next();
            *box = {job.next(), job.next(),     job.next(),     job.next(),
                    rank,       job.list(rank), job.list(rank), job.list(rank)};
        }
    }
    const Box *begin() const {
        return boxes;
    }
    const Box *end() const {
        return boxes + count;
    }
    void carry_out(const Operand *inputs, const Operand *outputs) const {
        for (const Box &box : *this) {
            const Operand &output = outputs[box.output];
            const uint8_t *source = box.input == no_input ? nullptr : inputs[box.input].data;
            box.each_run([&](size_t from, size_t to, size_t run) {
                copy_bits(output.data, to * output.bits, source, source ? from * output.bits : 0, run * output.bits);
            });
        }
    }
};

inline const char *origin_of(uint8_t byte) {
    static const char *const fillers[] = {"holds scratch data", "holds an input's padding", "was never written",
                                          "holds memory from outside the inputs"};
    return byte >= model::first_filler ? fillers[byte - model::first_filler] : "holds other data";
}

struct Op {
    size_t rows; // of a concat, whose faults are told by row and column; otherwise 0
    size_t input_count, output_count;
    Operand *inputs, *outputs;
    Moves moves;

    explicit Op(Numbers &job)
        : rows(job.next()), input_count(job.next()), output_count(job.next()),
          inputs(read_operands(job, input_count + output_count)), outputs(inputs + input_count), moves(job) {}

    static Operand *read_operands(Numbers &job, size_t count) {
        Operand *operands = allocate<Operand>(count);
        for (size_t i = 0; i < count; i++)
            operands[i] = {job.next(), job.next(), job.next(), nullptr};
        return operands;
    }

    // Its inputs hold noise, and its outputs nothing yet.
    static Op with_data(Numbers &job) {
        Op op(job);
        op.require_each_once();
        for (Operand *x = op.inputs; x < op.outputs + op.output_count; x++) {
            x->data = op.inputs + x->first < x ? op.inputs[x->first].data : allocate<uint8_t>(x->size);
            x < op.outputs ? fill_with_noise(x->data, x->size) : (void)memset(x->data, model::unwritten, x->size);
        }
        return op;
    }

    size_t elements_written(size_t output) const {
        size_t total = 0;
        for (const Box &box : moves) {
            size_t elements = box.output == output;
            for (size_t axis = 0; axis < box.rank; axis++)
                elements *= box.extents[axis];
            total += elements;
        }
        return total;
    }

    void require_each_once() const {
        uint8_t **seen = allocate<uint8_t *>(output_count);
        for (const Box &box : moves) {
            const Operand &y = outputs[box.output];
            uint8_t *marks = seen[box.output] = seen[box.output] ?: allocate<uint8_t>(y.size * 8 / y.bits);
            box.each_run([&](size_t, size_t to, size_t run) {
                if (void *again = memchr(marks + to, 1, run))
                    fail("written twice", "the moves write element %td of output %zu more than once",
                         static_cast<uint8_t *>(again) - marks, box.output);
                memset(marks + to, 1, run);
            });
        }
        for (size_t o = 0; o < output_count; o++) {
            // Elements of less than a byte may leave some of the last byte over.
            size_t least = outputs[o].size ? (outputs[o].size - 1) * 8 / outputs[o].bits + 1 : 0;
            void *gap = seen[o] ? memchr(seen[o], 0, least) : nullptr;
            if (gap || (!seen[o] && least > 0))
                fail("wrong data", "no move writes element %td of output %zu",
                     gap ? static_cast<uint8_t *>(gap) - seen[o] : 0, o);
            free(seen[o]);
        }
    }

    [[noreturn]] void wrong_element(size_t output, size_t element, uint8_t got) const {
        size_t bits = outputs[output].bits;
        for (const Box &box : moves)
            box.each_run([&](size_t from, size_t to, size_t run) {
                if (box.output != output || element - to >= run)
                    return;
                from += element - to;
                if (box.input == no_input)
                    fail("wrong data", "element %zu of output %zu should be zero, but %s", element, output,
                         origin_of(got));
                if (rows == 0)
                    fail("wrong data", "element %zu of output %zu should hold element %zu of input %zu, but %s",
                         element, output, from, box.input, origin_of(got));
                size_t width = elements_written(output) / rows, source_width = inputs[box.input].size * 8 / bits / rows;
                model::verdict->place = element / width;
                fail("wrong data", "row %zu, column %zu should hold column %zu of input %zu, but %s", element / width,
                     element % width, from % (source_width ?: 1), box.input, origin_of(got));
            });
        fail("wrong data", "element %zu of output %zu %s", element, output, origin_of(got));
    }

    void compare(size_t output, const uint8_t *got, const uint8_t *wanted) const {
        const Operand &y = outputs[output];
        if (memcmp(got, wanted, y.size) == 0)
            return;
        size_t at = 0;
        while (got[at] == wanted[at])
            at++;
        size_t element = (8 * at + __builtin_ctz(got[at] ^ wanted[at])) / y.bits;
        if (element < elements_written(output))
            wrong_element(output, element, got[at]);
    }

    // Fails unless the outputs hold what the moves make of the inputs.
    void judge() const {
        Operand *wanted = allocate<Operand>(output_count);
        for (size_t o = 0; o < output_count; o++) {
            wanted[o] = outputs[o];
            wanted[o].data = allocate<uint8_t>(outputs[o].size);
        }
        moves.carry_out(inputs, wanted);
        for (size_t o = 0; o < output_count; o++)
            compare(o, outputs[o].data, wanted[o].data);
    }
};

inline void check_moves(Numbers &job, const Kernel *) {
    Op(job).require_each_once();
}

inline void check_copies(Numbers &job, const Kernel *) {
    Op op = Op::with_data(job);
    Moves(job).carry_out(op.inputs, op.outputs);
    op.judge();
}

} // namespace harness
