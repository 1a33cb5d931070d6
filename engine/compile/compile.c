#include "compile/compilation.h"

static void free_scratch(void *arena) {
    npr_arena_free(arena);
}

npr_compile_result npr_run_compile(npr_call *call, const npr_compile_request *request) {
    npr_compilation c = {.call = call, .request = request, .scratch = NPR_NEW(call, npr_arena, 1)};
    c.scratch->allocator = call->arena->allocator;
    npr_defer(call, free_scratch, c.scratch);
    npr_arena_take(c.scratch, 1); /* opens a chunk that every op can then reuse; without it they merely go slower */
    npr_analyse_graph(&c);
    c.ops = NPR_NEW(call, npr_op_plan, request->op_count);
    npr_lower_ops(&c);
    npr_link_groups(&c);
    npr_tile_concats(&c);
    npr_lay_out_arena(&c);
    npr_split_arena(&c);
    npr_describe_launches(&c);
    c.result.ops = c.ops;
    c.result.allocations = c.allocations.items;
    c.result.allocation_count = c.allocations.count;
    c.result.kernels = c.kernels.items;
    c.result.kernel_count = c.kernels.count;
    return c.result;
}
