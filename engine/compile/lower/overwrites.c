/* Overwriting is only a permission, so this looks for an input that it is safe to take. */
#include "compile/lowering.h"

/* Of the pairs that the graph or the rules allow, those whose tensors are there and are of one size. */
static void find_reuses(const npr_lowering *l) {
    npr_compilation *c = l->c;
    const npr_op_extras *extras = npr_extras_of(c, l->index);
    bool ruled = !extras->may_overwrite;
    const npr_list *listed = ruled ? npr_ask(c->call, l->facts, "may_overwrite").list : NULL;
    size_t count = ruled ? listed->count : extras->may_overwrite_count;
    npr_pair *pairs = NPR_NEW_RAW(c->call, npr_pair, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const npr_list *given = ruled ? listed->items[i].list : NULL;
        if (ruled && given->count != 2)
            npr_fail(c->call, NPR_BAD_RULES, "op_reuse must give pairs [output, input]");
        npr_pair pair = ruled ? (npr_pair){(size_t)given->items[0].integer, (size_t)given->items[1].integer}
                              : extras->may_overwrite[i];
        if (pair.output >= l->op->outputs.count || pair.input >= l->op->inputs.count)
            continue;
        int64_t bytes = npr_bytes_of(c, l->op->outputs.items[pair.output]);
        if (bytes > 0 && bytes == npr_bytes_of(c, l->op->inputs.items[pair.input]))
            pairs[kept++] = pair;
    }
    c->ops[l->index].reuses = npr_keep(c, pairs, kept * sizeof *pairs);
    c->ops[l->index].reuse_count = kept;
}

/* An element is written just after it is read, which is safe only if all that the op reads there lines up. */
static void mark_other_reads(const npr_lowering *l, size_t output) {
    npr_compilation *c = l->c;
    const npr_op_state *state = &c->ops[l->index];
    bool *paired = NPR_NEW(c->call, bool, l->op->inputs.count);
    for (size_t i = 0; i < state->reuse_count; i++)
        paired[state->reuses[i].input] |= state->reuses[i].output == output;
    for (size_t i = 0; i < l->op->inputs.count; i++)
        if (npr_storage_of(c, l->op->inputs.items[i]))
            npr_outermost(c, npr_storage_of(c, l->op->inputs.items[i]))->refused_by = 0;
    for (size_t i = 0; i < l->op->inputs.count; i++) {
        npr_storage *storage = npr_storage_of(c, l->op->inputs.items[i]);
        if (storage && (storage->nested || !paired[i]))
            npr_outermost(c, storage)->refused_by = l->index + 1;
    }
}

/* An output that has to lie on an input has no choice to lose. */
static bool narrows(const npr_compilation *c, size_t result, const npr_storage *storage) {
    return c->infos[result].heir_of == NPR_ABSENT && storage->spaces != c->infos[result].spaces;
}

/* Why the output cannot take the input's place, as the end of a sentence about the input; or NULL. */
static const char *obstacle(const npr_lowering *l, size_t result, size_t source) {
    const npr_compilation *c = l->c;
    const npr_storage *storage = npr_storage_of(c, source);
    bool inherits = c->infos[result].graph_output && storage == npr_storage_of(c, c->infos[result].heir_of);
    npr_restraint restraint = inherits ? NPR_SHARE_FREELY : c->variant.restraints[l->index];
    return !storage || c->tensors[source].constant            ? "is a constant"
           : storage->graph_input && !storage->donated        ? "is an input of the graph, and is not donated"
           : storage->nested                                  ? "lies inside another tensor"
           : storage->last_of_all != l->step                  ? "is read later, or is taken already"
           : storage->refused_by == l->index + 1              ? "is also read in another way by this op"
           : storage->grouped || storage->fixed_addr          ? "must keep its address"
           : storage->atomic || c->infos[result].atomic       ? "or the output is atomic"
           : c->infos[result].grouped && storage->graph_input ? "cannot join the output's group"
           : restraint == NPR_SHARE_ONLY_VIEWS || restraint == NPR_SHARE_NOTHING
               ? "would keep a shared output from its input"
           : npr_mismatch(c, result, source, storage->spaces & c->infos[result].spaces)
               ? "differs from the output in layout or spaces, or has a size that is only a bound"
           : c->variant.keeps_spaces && narrows(c, result, storage) ? "or the output is better off in another space"
                                                                    : NULL;
}

/* The position of the input whose place the output takes, or NPR_ABSENT. */
static size_t choose_overwrite(const npr_lowering *l, size_t output) {
    npr_compilation *c = l->c;
    const npr_op_state *state = &c->ops[l->index];
    size_t result = l->op->outputs.items[output];
    const npr_storage *wanted = npr_storage_of(c, c->infos[result].heir_of);
    size_t chosen = NPR_ABSENT;
    npr_text reasons = {0};
    bool marked = false;
    for (const npr_pair *pair = state->reuses; pair < state->reuses + state->reuse_count; pair++) {
        if (pair->output != output)
            continue;
        if (!marked)
            mark_other_reads(l, output);
        marked = true;
        size_t source = l->op->inputs.items[pair->input];
        const char *problem = obstacle(l, result, source);
        if (!problem && (chosen == NPR_ABSENT || npr_storage_of(c, source) == wanted))
            chosen = pair->input;
        if (problem && c->call->listener.trace && reasons.count < NPR_MESSAGE_SIZE)
            npr_text_format(c->call, &reasons, "%s\"%.200s\" %s",
                            reasons.count ? "; " : "it overwrites nothing: ", npr_tensor_name(c, source), problem);
    }
    if (chosen == NPR_ABSENT && reasons.count > 0 && !npr_extras_of(c, l->index)->may_overwrite)
        npr_trace_veto(c->call, "op_reuse", npr_ask_rule(c->call, l->facts, "#op_reuse"), reasons.items);
    return chosen;
}

void npr_place_outputs(const npr_lowering *l) {
    npr_compilation *c = l->c;
    if (c->details[l->index].move_count == 0) /* moves would destroy what they have yet to read */
        find_reuses(l);
    npr_pair *overwrites = NPR_NEW_RAW(c->call, npr_pair, l->op->outputs.count);
    size_t count = 0;
    for (size_t i = 0; i < l->op->outputs.count; i++) {
        size_t result = l->op->outputs.items[i];
        size_t input = result == NPR_ABSENT || c->ops[l->index].reuse_count == 0 ? NPR_ABSENT : choose_overwrite(l, i);
        if (input != NPR_ABSENT) {
            overwrites[count++] = (npr_pair){i, input};
            npr_storage_of(c, l->op->inputs.items[input])->last_of_all = -1; /* so that no other output takes it */
        } else if (result != NPR_ABSENT) {
            npr_give_own_storage(c, result, l->step);
        }
    }
    for (size_t i = 0; i < count; i++) {
        size_t source = l->op->inputs.items[overwrites[i].input];
        size_t result = l->op->outputs.items[overwrites[i].output];
        c->narrowed += narrows(c, result, npr_storage_of(c, source)) ? (double)c->infos[result].stored : 0;
        npr_join_storage(c, result, npr_storage_of(c, source));
        c->plans[l->index].overwrites = overwrites[i].output == 0 ? source : c->plans[l->index].overwrites;
    }
    c->details[l->index].overwrites = npr_keep(c, overwrites, count * sizeof *overwrites);
    c->details[l->index].overwrite_count = count;
}
