/* Makes a block of each outermost storage, with all that follow it in its continuous group, and of each row that lies
 * apart. workspaces.c adds the rest. */
#include "compile/facts/facts.h"
#include "compile/place/placing.h"

/* The facts of the tabulated scope "storage" are the bits of a cell's index. */
NPR_SOURCE(storage, NPR_DIGIT(donated), NPR_DIGIT(may_reuse_input), NPR_DIGIT(graph_io), NPR_DIGIT(atomic),
           NPR_DIGIT(grouped), NPR_DIGIT(fixed_addr));
enum { FIXED_ADDR = 1, GROUPED = 2, ATOMIC = 4, GRAPH_IO = 8, MAY_REUSE_INPUT = 16, DONATED = 32 };

static size_t facts_of(const npr_storage *storage, bool any_donated) {
    size_t facts = storage->fixed_addr ? FIXED_ADDR : 0;
    facts |= storage->next ? GROUPED : 0;
    facts |= storage->atomic ? ATOMIC : 0;
    facts |= storage->graph_input || storage->graph_output ? GRAPH_IO : 0;
    facts |= storage->graph_output && any_donated ? MAY_REUSE_INPUT : 0;
    facts |= storage->donated ? DONATED : 0;
    return facts;
}

void npr_add_block(npr_attempt *attempt, npr_planned_block block) {
    npr_call *call = attempt->context.call;
    if (attempt->context.graph->is_body)
        block.at.region = NPR_REGION_REUSE;
    if (block.at.region == NPR_REGION_FIXED || block.at.region == NPR_REGION_ATOMIC)
        block.spaces &= 1; /* the regions are the arena's */
    if (!block.spaces)
        npr_fail(call, NPR_BAD_RULES, "tensor_spaces leaves it no space that suits its group or its region");
    block.at.space = (size_t)__builtin_ctzll(block.spaces);
    block.alignment = npr_lcm(call, block.alignment, npr_settings_of(call)->block_alignment);
    *NPR_PUSH(call, attempt->blocks) = block;
}

static void add_chain(npr_attempt *attempt, npr_storage *head, bool any_donated) {
    npr_call *call = attempt->context.call;
    npr_planned_block block = {.at.workspace_of = NPR_ABSENT, .spaces = UINT64_MAX, .alignment = 1};
    size_t facts = 0;
    for (npr_storage *member = head; member; member = member->next) {
        int64_t alignment = npr_lcm(call, member->alignment, npr_settings_of(call)->block_alignment);
        member->block = attempt->blocks.count;
        member->offset = npr_align(call, block.at.size, alignment);
        block.at.size = npr_add(call, member->offset, npr_block_bytes(call, npr_padded_bytes(call, member->extent)));
        block.alignment = npr_lcm(call, block.alignment, alignment);
        block.spaces &= member->spaces;
        facts |= facts_of(member, any_donated);
    }
    block.at.region = (npr_region)npr_look_up(call, "storage_region", facts)[0];
    block.continuous = facts & GROUPED;
    block.fixed_addr = facts & FIXED_ADDR;
    npr_add_block(attempt, block);
}

/* In the order of the tensors that opened them, so that the trace can name one. */
static void add_tensor_blocks(npr_attempt *attempt) {
    npr_call *call = attempt->context.call;
    const npr_dag *graph = attempt->context.graph;
    bool any_donated = false;
    for (size_t t = 0; t < graph->tensor_count; t++)
        any_donated |= graph->infos[t].donated;
    bool *done = NPR_NEW(call, bool, attempt->storage_count);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        npr_storage *storage = npr_storage_of(attempt, t);
        if (!storage || storage->parent || storage->previous || done[storage - attempt->storages])
            continue;
        done[storage - attempt->storages] = true;
        call->op = npr_writer_name(graph, t);
        call->subject = graph->tensors[t].name;
        add_chain(attempt, storage, any_donated);
    }
    call->op = call->subject = NULL;
}

npr_allocation npr_one_strip(npr_call *call, int64_t bytes, npr_strip lifetime, size_t workspace_of) {
    lifetime.size = npr_block_bytes(call, bytes);
    return (npr_allocation){.size = lifetime.size,
                            .first_op = lifetime.lower,
                            .last_op = lifetime.upper - 1,
                            .workspace_of = workspace_of,
                            .strips = npr_copy(call, &lifetime, sizeof lifetime),
                            .strip_count = 1};
}

/* All of a tensor's rows lie in the first space that it may have. */
static void add_row_blocks(npr_attempt *attempt, size_t tensor) {
    npr_call *call = attempt->context.call;
    const npr_rows *rows = npr_rows_of(attempt->choices.schedule, tensor);
    const npr_tensor_goal *goal = &attempt->context.goal->tensors[tensor];
    attempt->first_row_block[tensor] = attempt->blocks.count;
    for (int64_t row = 0; row < rows->count; row += npr_rows_in_block(attempt, tensor)) {
        int64_t count = npr_min(npr_rows_in_block(attempt, tensor), rows->count - row);
        int64_t bytes = count * rows->planes * rows->bytes;
        npr_strip lifetime = npr_hull(&rows->lifetimes[row], count);
        npr_add_block(
            attempt, (npr_planned_block){.at = npr_one_strip(call, npr_padded_bytes(call, bytes), lifetime, NPR_ABSENT),
                                         .spaces = goal->spaces & -goal->spaces,
                                         .alignment = goal->alignment,
                                         .traffic = bytes});
    }
}

/* A kernel moves each of its tensors once, however often it names it. */
static void add_traffic(npr_attempt *attempt, size_t index) {
    const npr_op *op = &attempt->context.graph->ops[index];
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        size_t tensor = npr_operand_at(op, i);
        bool is_repeated = i < op->inputs.count && attempt->ops[index].sharing[i].first != i;
        if (!npr_storage_of(attempt, tensor) || is_repeated)
            continue;
        npr_planned_block *block = &attempt->blocks.items[npr_block_of(attempt, tensor)];
        block->traffic = npr_saturating_add(block->traffic, attempt->context.goal->tensors[tensor].stored);
    }
}

static void add_blocks_of_stripes(npr_attempt *attempt) {
    const npr_schedule *schedule = attempt->choices.schedule;
    size_t tensor_count = attempt->context.graph->tensor_count;
    for (size_t step = 0; step < schedule->step_count; step++)
        npr_add_group_scratch(attempt, schedule->steps[step]);
    attempt->first_row_block = NPR_NEW_RAW(attempt->context.call, size_t, tensor_count);
    for (size_t t = 0; t < tensor_count; t++)
        if (npr_lies_apart(schedule, t))
            add_row_blocks(attempt, t);
}

void npr_form_blocks(npr_attempt *attempt) {
    const npr_schedule *schedule = attempt->choices.schedule;
    npr_call *call = attempt->context.call;
    const npr_dag *graph = attempt->context.graph;
    attempt->running = attempt->context.goal->streams.of_op ? npr_running_on_streams(attempt) : schedule->running;
    size_t likely_blocks = attempt->storage_count;
    for (size_t op = 0; op < graph->op_count; op++)
        likely_blocks += attempt->plans[op].workspace_count;
    NPR_RESERVE(call, attempt->blocks, likely_blocks);
    add_tensor_blocks(attempt);
    npr_cut_strips(attempt);
    for (size_t op = 0; op < graph->op_count; op++) {
        if (attempt->plans[op].action != NPR_ACTION_KERNEL)
            continue;
        call->op = graph->ops[op].name;
        add_traffic(attempt, op);
        npr_add_workspaces(attempt, op);
    }
    if (schedule->stripes)
        add_blocks_of_stripes(attempt);
    call->op = NULL;
}
