/* Overwriting is only a permission, so this looks for an input that it is safe to take. */
#include "compile/lower/lowering.h"

typedef NPR_LIST(npr_pair) pairs;

static pairs allowed_pairs(const npr_lowering *l) {
    if (l->op->may_overwrite)
        return (pairs){.items = (npr_pair *)l->op->may_overwrite, .count = l->op->may_overwrite_count};
    const npr_list *listed = npr_ask(l->call, l->facts, "may_overwrite").list;
    pairs all = {0};
    for (size_t i = 0; i < listed->count; i++) {
        const npr_list *pair = listed->items[i].list;
        if (pair->count != 2)
            npr_fail_rule(l->call, npr_ask_rule(l->call, l->facts, "#op_reuse"), "must give pairs [output, input]");
        *NPR_PUSH(l->call, all) = (npr_pair){(size_t)pair->items[0].integer, (size_t)pair->items[1].integer};
    }
    return all;
}

/* Of the pairs that the graph or the rules allow, those whose tensors are there and are of one size. */
static pairs find_reuses(const npr_lowering *l) {
    pairs allowed = allowed_pairs(l);
    pairs reuses = {0};
    for (size_t i = 0; i < allowed.count; i++) {
        npr_pair pair = allowed.items[i];
        if (pair.output >= l->op->outputs.count || pair.input >= l->op->inputs.count)
            continue;
        int64_t bytes = npr_bytes_of(l->graph, l->op->outputs.items[pair.output]);
        if (bytes > 0 && bytes == npr_bytes_of(l->graph, l->op->inputs.items[pair.input]))
            *NPR_PUSH(l->call, reuses) = pair;
    }
    return reuses;
}

static void trace_veto(const npr_lowering *l, const char *reason) {
    if (!l->op->may_overwrite && l->call->listener.trace)
        npr_trace_veto(l->call, "op_reuse", npr_ask_rule(l->call, l->facts, "#op_reuse"), reason);
}

/* An element is written just after it is read, which is safe only if all that the op reads there lines up. */
static void claim_other_reads(const npr_lowering *l, size_t output) {
    npr_indices inputs = l->op->inputs;
    bool *paired = NPR_NEW(l->call, bool, inputs.count);
    for (size_t i = 0; i < l->state->reuse_count; i++)
        paired[l->state->reuses[i].input] |= l->state->reuses[i].output == output;
    for (size_t i = 0; i < inputs.count; i++)
        if (npr_storage_of(l->attempt, inputs.items[i]))
            npr_outermost(npr_storage_of(l->attempt, inputs.items[i]))->claimed_by = NPR_ABSENT;
    for (size_t i = 0; i < inputs.count; i++) {
        npr_storage *storage = npr_storage_of(l->attempt, inputs.items[i]);
        if (storage && (storage->parent || !paired[i]))
            npr_outermost(storage)->claimed_by = l->index;
    }
}

static uint64_t spaces_of(const npr_lowering *l, size_t tensor) {
    return l->attempt->context.goal->tensors[tensor].spaces;
}

/* An output that has to lie on an input has no choice to lose. */
static bool narrows(const npr_lowering *l, size_t result, const npr_storage *storage) {
    return l->graph->infos[result].shared_input == NPR_ABSENT && storage->spaces != spaces_of(l, result);
}

/* Why the output cannot take the input's place, as the end of a sentence about the input; or NULL. */
static const char *obstacle(const npr_lowering *l, size_t result, size_t source) {
    const npr_tensor_info *output = &l->graph->infos[result];
    const npr_storage *storage = npr_storage_of(l->attempt, source);
    if (!storage || l->attempt->tensors[source].constant)
        return "is a constant";
    if (storage->graph_input && !storage->donated)
        return "is an input of the graph, and is not donated";
    if (storage->parent)
        return "lies inside another tensor";
    if (storage->last_step_of_all != l->step)
        return "is read later, or is taken already";
    if (storage->claimed_by == l->index)
        return "is also read in another way by this op";
    if (storage->continuous || storage->fixed_addr)
        return "must keep its address";
    if (storage->atomic || output->atomic)
        return "or the output is atomic";
    if (output->continuous && storage->graph_input)
        return "cannot join the output's group";
    bool is_shared = output->graph_output && storage == npr_storage_of(l->attempt, output->shared_input);
    if (!is_shared && (l->state->limit == NPR_SHARE_ONLY_VIEWS || l->state->limit == NPR_SHARE_NOTHING))
        return "would keep a shared output from its input";
    if (npr_mismatch(l, result, source, storage->spaces & spaces_of(l, result)))
        return "differs from the output in layout or spaces, or has a size that is only a bound";
    if (l->attempt->choices.keeps_spaces && narrows(l, result, storage))
        return "or the output is better off in another space";
    return NULL;
}

/* The position of the input whose place the output takes, or NPR_ABSENT. */
static size_t choose_input(const npr_lowering *l, size_t output) {
    size_t result = l->op->outputs.items[output];
    const npr_storage *preferred = npr_storage_of(l->attempt, l->graph->infos[result].shared_input);
    size_t chosen = NPR_ABSENT;
    npr_text reasons = {0};
    bool is_first = true;
    for (size_t i = 0; i < l->state->reuse_count; i++) {
        npr_pair pair = l->state->reuses[i];
        if (pair.output != output)
            continue;
        if (is_first)
            claim_other_reads(l, output);
        is_first = false;
        size_t source = l->op->inputs.items[pair.input];
        const char *problem = obstacle(l, result, source);
        if (!problem && (chosen == NPR_ABSENT || npr_storage_of(l->attempt, source) == preferred))
            chosen = pair.input;
        if (problem && l->call->listener.trace && reasons.count < NPR_MESSAGE_SIZE)
            npr_text_format(l->call, &reasons, "%s\"%.200s\" %s",
                            reasons.count ? "; " : "it overwrites nothing: ", l->graph->tensors[source].name, problem);
    }
    if (chosen == NPR_ABSENT && reasons.count > 0)
        trace_veto(l, reasons.items);
    return chosen;
}

/* Moves would destroy what they have yet to read. */
static void veto_for_moves(const npr_lowering *l) {
    static const char reason[] = "it overwrites nothing: its moves need their input and their output apart";
    trace_veto(l, reason);
    if (!l->plan->veto)
        l->plan->veto = reason;
}

void npr_place_outputs(const npr_lowering *l) {
    pairs reuses = l->plan->stripes ? (pairs){0} : find_reuses(l); /* in stripes, the planner reuses dead rows */
    if (reuses.count > 0 && l->plan->move_count > 0) {
        veto_for_moves(l);
    } else {
        l->state->reuses = npr_keep(l->call, reuses.items, reuses.count * sizeof *reuses.items);
        l->state->reuse_count = reuses.count;
    }
    pairs overwrites = {0};
    for (size_t output = 0; output < l->op->outputs.count; output++) {
        size_t result = l->op->outputs.items[output];
        if (result == NPR_ABSENT)
            continue;
        size_t input = choose_input(l, output);
        if (input == NPR_ABSENT) {
            npr_give_own_storage(l->attempt, result, l->step);
        } else {
            *NPR_PUSH(l->call, overwrites) = (npr_pair){output, input};
            npr_storage_of(l->attempt, l->op->inputs.items[input])->last_step_of_all = -1; /* no other may take it */
        }
    }
    for (size_t i = 0; i < overwrites.count; i++) {
        npr_storage *storage = npr_storage_of(l->attempt, l->op->inputs.items[overwrites.items[i].input]);
        size_t result = l->op->outputs.items[overwrites.items[i].output];
        if (narrows(l, result, storage))
            l->attempt->narrowed += (double)l->attempt->context.goal->tensors[result].stored;
        npr_join_storage(l->attempt, result, storage);
    }
    l->plan->overwrites = npr_keep(l->call, overwrites.items, overwrites.count * sizeof *overwrites.items);
    l->plan->overwrite_count = overwrites.count;
}
