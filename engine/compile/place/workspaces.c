/* Makes the blocks that hold kernels' workspaces, the scratch of groups in stripes, and the tensors of bodies. */
#include "compile/facts/facts.h"
#include "compile/place/placing.h"

/* Workspaces that lie one after another in a block. Its traffic is their bytes without padding. */
typedef struct {
    npr_planned_block block;
    int64_t bytes;
} workspace_block;

static const workspace_block no_workspaces = {.block = {.spaces = UINT64_MAX, .alignment = 1}};

typedef struct {
    const npr_context *context;
    size_t op, number;
    int64_t bytes;
    npr_tensor_goal goal;
} workspace_question;

static void ask_about_workspace(npr_call *call, void *data) {
    workspace_question *q = data;
    npr_record *facts = npr_workspace_facts(q->context, q->op, q->number, q->bytes);
    q->goal.alignment = npr_ask(call, facts, "alignment").integer;
    q->goal.stored = npr_ask(call, facts, "stored").integer;
    q->goal.spaces = npr_allowed_spaces(q->context, facts, false);
}

/* Gives the offset at which the workspace lies there: the first that suits it from `start` on. */
static int64_t add_to_block(npr_attempt *attempt, workspace_block *to, int64_t start, size_t op, size_t number,
                            int64_t bytes) {
    npr_call *call = attempt->context.call;
    workspace_question q = {.context = &attempt->context, .op = op, .number = number, .bytes = bytes};
    npr_run_briefly(call, ask_about_workspace, &q);
    int64_t alignment = q.goal.alignment;
    int64_t offset = npr_align(call, start, npr_lcm(call, alignment, npr_settings_of(call)->block_alignment));
    to->bytes = npr_max(to->bytes, npr_add(call, offset, npr_max(bytes, q.goal.stored)));
    to->block.traffic = npr_max(to->block.traffic, offset + bytes);
    to->block.alignment = npr_lcm(call, to->block.alignment, alignment);
    to->block.spaces &= q.goal.spaces;
    return offset;
}

static void finish_block(npr_attempt *attempt, workspace_block made, size_t op, npr_strip lifetime) {
    made.block.at = npr_one_strip(attempt->context.call, made.bytes, lifetime, op);
    made.block.at.region = attempt->ops[op].workspace_region;
    npr_add_block(attempt, made.block);
}

static void add_own_workspaces(npr_attempt *attempt, size_t op) {
    const npr_op_state *state = &attempt->ops[op];
    for (size_t k = 0; k < attempt->plans[op].workspace_count; k++) {
        if (state->workspaces[k].size == 0)
            continue;
        workspace_block own = no_workspaces;
        add_to_block(attempt, &own, 0, op, k, state->workspaces[k].size);
        state->workspace_blocks[k] = attempt->blocks.count;
        finish_block(attempt, own, op, attempt->running[op]);
    }
}

static bool shares_scratch(const npr_op_plan *plan) {
    return plan->stripes && plan->stripes->sums == 0;
}

/* The ops of a group take turns with one block, since none needs its scratch from one call to the next. */
void npr_add_group_scratch(npr_attempt *attempt, npr_indices group) {
    workspace_block shared = no_workspaces;
    size_t first_user = NPR_ABSENT;
    npr_strip lifetime = {.lower = INT64_MAX};
    for (size_t i = 0; i < group.count; i++) {
        size_t op = group.items[i];
        const npr_op_state *state = &attempt->ops[op];
        attempt->context.call->op = attempt->context.graph->ops[op].name;
        int64_t end = 0;
        for (size_t k = 0; shares_scratch(&attempt->plans[op]) && k < attempt->plans[op].workspace_count; k++) {
            npr_workspace *workspace = &state->workspaces[k];
            if (workspace->size == 0)
                continue;
            workspace->offset = add_to_block(attempt, &shared, end, op, k, workspace->size);
            end = workspace->offset + workspace->size;
            state->workspace_blocks[k] = attempt->blocks.count;
            first_user = first_user == NPR_ABSENT ? op : first_user;
            lifetime = npr_hull((npr_strip[]){lifetime, attempt->running[op]}, 2);
        }
    }
    if (first_user != NPR_ABSENT)
        finish_block(attempt, shared, first_user, lifetime);
}

/* An op runs one of its bodies at a time, so they share one more workspace. */
static void add_bodies(npr_attempt *attempt, size_t op) {
    npr_op_plan *plan = &attempt->plans[op];
    plan->bodies = attempt->context.goal->bodies[op];
    workspace_block shared = no_workspaces;
    int64_t bytes = 0;
    for (size_t i = 0; i < attempt->context.graph->ops[op].body_count; i++) {
        const npr_space *arena = &plan->bodies[i]->spaces[0];
        bytes = npr_max(bytes, arena->size);
        shared.block.alignment = npr_lcm(attempt->context.call, shared.block.alignment, arena->alignment);
    }
    if (bytes == 0)
        return;
    plan->body_allocation = attempt->blocks.count;
    add_to_block(attempt, &shared, 0, op, plan->workspace_count, bytes);
    finish_block(attempt, shared, op, attempt->running[op]);
}

void npr_add_workspaces(npr_attempt *attempt, size_t op) {
    const npr_op_plan *plan = &attempt->plans[op];
    attempt->ops[op].workspace_blocks = NPR_NEW_RAW(attempt->context.call, size_t, plan->workspace_count);
    if (!shares_scratch(plan))
        add_own_workspaces(attempt, op);
    add_bodies(attempt, op);
}

int64_t npr_scratch_bytes(const npr_attempt *attempt, size_t op) {
    const npr_op_plan *plan = &attempt->plans[op];
    int64_t bytes = plan->body_allocation == NPR_ABSENT ? 0 : attempt->blocks.items[plan->body_allocation].at.size;
    for (size_t k = 0; k < plan->workspace_count; k++)
        if (plan->workspaces[k].size > 0)
            bytes = npr_add(attempt->context.call, bytes,
                            attempt->blocks.items[attempt->ops[op].workspace_blocks[k]].at.size);
    return bytes;
}
