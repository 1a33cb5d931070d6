// Runs a whole generated program on the plan's own addresses, and the moves beside it on a copy of its memory.
//
// The program is seen only when it calls for a kernel. What kernels compute does not matter here, so at each such call
// the inputs of the moves up to the next one get fresh noise.
#pragma once

#include "op.h"

namespace harness {

struct Program {
    struct Space {
        size_t size;
        bool written; // by some move; the others may be too large to look at
        uint8_t *memory, *copy;
    };
    struct Step {
        size_t index;
        Op *op; // or none, if it is left to the caller; its operands lie in the copy
        const size_t *spaces;
    };

    size_t space_count, step_count;
    Space *spaces;
    Step *steps;
    size_t next = 0;
    size_t bytes_to_compare = size_t{1} << 30; // after which stray writes are looked for only at the end

    explicit Program(Numbers &job)
        : space_count(job.next()), step_count(job.next()), spaces(allocate<Space>(space_count)),
          steps(allocate<Step>(step_count)) {
        for (Space *space = spaces; space < spaces + space_count; space++) {
            size_t size = job.next();
            *space = {size, job.next() != 0, allocate_fenced(size), allocate_fenced(size)};
            memset(space->memory, model::unowned, space->written ? size : 0);
            memset(space->copy, model::unowned, space->written ? size : 0);
        }
        for (Step *step = steps; step < steps + step_count; step++) {
            step->index = job.next();
            if (job.next() == 0)
                continue;
            Op &op = *(step->op = allocate<Op>(1)) = Op(job);
            step->spaces = job.list(op.input_count + op.output_count);
            for (size_t i = 0; i < op.input_count + op.output_count; i++)
                op.inputs[i].data = spaces[step->spaces[i]].copy + job.next();
        }
    }

    uint8_t *in_memory(const Step &step, const Operand &operand) const {
        const Space &space = spaces[step.spaces[&operand - step.op->inputs]];
        return space.memory + (operand.data - space.copy);
    }

    void prepare_moves() {
        for (const Step *step = steps + next; step < steps + step_count && step->op; step++)
            for (const Operand *x = step->op->inputs; x < step->op->outputs; x++) {
                fill_with_noise(x->data, x->size);
                memcpy(in_memory(*step, *x), x->data, x->size);
            }
        model::verdict->place = next < step_count ? steps[next].index : 0;
    }

    // An output may be overwritten by a later move, so a difference is blamed on the last op that wrote there.
    void judge_moves(bool at_end) {
        const Step *first = steps + next;
        for (; next < step_count && steps[next].op; next++)
            steps[next].op->moves.carry_out(steps[next].op->inputs, steps[next].op->outputs);
        for (const Step *step = first; step < steps + next; step++)
            for (size_t o = 0; o < step->op->output_count; o++) {
                const Operand &y = step->op->outputs[o];
                model::verdict->place = step->index;
                if (y.size == 0 || overwritten(step, y))
                    continue;
                step->op->compare(o, in_memory(*step, y), y.data);
                y.data[y.size - 1] = in_memory(*step, y)[y.size - 1]; // bits after the last element are free
            }
        for (const Space *space = spaces; space < spaces + space_count; space++)
            if (space->written && (at_end || (first < steps + next && space->size <= bytes_to_compare))) {
                bytes_to_compare -= at_end ? 0 : space->size;
                compare_space(*space);
            }
    }

    bool overwritten(const Step *step, const Operand &y) const {
        while (++step < steps + next)
            for (const Operand *z = step->op->outputs; z < step->op->outputs + step->op->output_count; z++)
                if (z->data < y.data + y.size && y.data < z->data + z->size)
                    return true;
        return false;
    }

    void compare_space(const Space &space) const {
        if (memcmp(space.memory, space.copy, space.size) == 0)
            return;
        size_t at = 0;
        while (space.memory[at] == space.copy[at])
            at++;
        fail("stray write", "by the end of this op, byte %zu of space %td is not as the moves leave it", at,
             &space - spaces);
    }

    static void on_kernel(void *user, int index) {
        Program &program = *static_cast<Program *>(user);
        program.judge_moves(false);
        if (program.next == program.step_count || program.steps[program.next].index != static_cast<size_t>(index))
            fail("wrong order", "the program calls for the kernel of op %d, which is not the next in the plan", index);
        program.next++;
        program.prepare_moves();
    }
};

inline void check_program(Numbers &job, const Kernel *kernels) {
    Kernel kernel = kernels[job.next()];
    Program program(job);
    void **bases = allocate<void *>(program.space_count);
    size_t bytes = 0;
    for (size_t s = 0; s < program.space_count; s++) {
        bases[s] = program.spaces[s].memory;
        bytes += program.spaces[s].written ? program.spaces[s].size : 0;
    }
    for (const Program::Step *step = program.steps; step < program.steps + program.step_count; step++)
        for (size_t i = 0; step->op && i < step->op->input_count + step->op->output_count; i++)
            bytes += step->op->inputs[i].size;
    program.prepare_moves();
    run_in_time(kernel, {.spaces = bases, .on_kernel = Program::on_kernel, .user = &program}, bytes);
    program.judge_moves(true);
    if (program.next < program.step_count) {
        model::verdict->place = program.steps[program.next].index;
        fail("wrong order", "the program never calls for this op's kernel");
    }
}

} // namespace harness
