/* Makes a block of each outermost storage, with all that follow it in its continuous group, and of each workspace. */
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

/* Until it is packed, a block is in the first space that it may have. */
static void add_block(npr_attempt *attempt, npr_planned_block block) {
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
    add_block(attempt, block);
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

static void add_workspace(npr_attempt *attempt, size_t op, size_t number, int64_t bytes, int64_t alignment) {
    npr_call *call = attempt->context.call;
    npr_record *facts = npr_workspace_facts(&attempt->context, op, number, bytes);
    int64_t step = attempt->choices.schedule->step_of[op];
    npr_strip strip = {.size = npr_block_bytes(call, npr_max(bytes, npr_ask(call, facts, "stored").integer)),
                       .lower = step,
                       .upper = step + 1};
    npr_allocation at = {.size = strip.size,
                         .first_op = strip.lower,
                         .last_op = strip.upper - 1,
                         .region = attempt->ops[op].workspace_region,
                         .workspace_of = op,
                         .strips = npr_copy(call, &strip, sizeof strip),
                         .strip_count = 1};
    alignment = npr_lcm(call, alignment, npr_ask(call, facts, "alignment").integer);
    uint64_t spaces = npr_allowed_spaces(&attempt->context, facts, false);
    add_block(attempt, (npr_planned_block){.at = at, .spaces = spaces, .alignment = alignment, .traffic = bytes});
}

/* An op runs one of its bodies at a time, so they share one more workspace. */
static void add_bodies(npr_attempt *attempt, size_t op) {
    npr_op_plan *plan = &attempt->plans[op];
    plan->bodies = attempt->context.goal->bodies[op];
    int64_t bytes = 0;
    int64_t alignment = 1;
    for (size_t i = 0; i < attempt->context.graph->ops[op].body_count; i++) {
        bytes = npr_max(bytes, plan->bodies[i]->spaces[0].size);
        alignment = npr_lcm(attempt->context.call, alignment, plan->bodies[i]->spaces[0].alignment);
    }
    if (bytes == 0)
        return;
    plan->body_allocation = attempt->blocks.count;
    add_workspace(attempt, op, plan->workspace_count, bytes, alignment);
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

void npr_form_blocks(npr_attempt *attempt) {
    npr_call *call = attempt->context.call;
    const npr_dag *graph = attempt->context.graph;
    add_tensor_blocks(attempt);
    npr_cut_strips(attempt);
    for (size_t op = 0; op < graph->op_count; op++) {
        const npr_op_plan *plan = &attempt->plans[op];
        if (plan->action != NPR_ACTION_KERNEL)
            continue;
        call->op = graph->ops[op].name;
        add_traffic(attempt, op);
        attempt->ops[op].first_block = attempt->blocks.count;
        for (size_t k = 0; k < plan->workspace_count; k++)
            if (plan->workspaces[k].size > 0)
                add_workspace(attempt, op, k, plan->workspaces[k].size, 1);
        add_bodies(attempt, op);
    }
    call->op = NULL;
}
