/* State that stays put: an output of the graph that must lie on one of its inputs. */
#include "compile/compilation.h"

static _Noreturn void refuse(const npr_compilation *c, npr_pair share, const char *reason) {
    npr_fail(c->call, NPR_BAD_INPUT, "shares: \"%.200s\" cannot lie on \"%.200s\": %s",
             npr_tensor_name(c, share.output), npr_tensor_name(c, share.input), reason);
}

static const char *op_at(const npr_compilation *c, int64_t step) {
    return c->request->ops[c->variant.order[step]].name;
}

/* Why the output cannot simply be put on the input, or NULL. `born` is the first step of all that lies in the output.
 */
static const char *obstacle(const npr_compilation *c, npr_storage *output, const npr_storage *input, int64_t born) {
    if (!output || !input || output->grouped || output->atomic || input->grouped || !(output->spaces & input->spaces))
        return "one is empty, a constant, atomic or in a group, or they have no space in common";
    if (output->nested || output->graph_input)
        return "it lies on another tensor already";
    if (input->last_of_all >= (int64_t)c->request->op_count)
        return "the caller gets that input's bytes as another output";
    if (input->last_of_all < born)
        return NULL;
    return input->last_of_all == born
               ? npr_format(c->call, "op \"%.200s\" reads the one while it writes the other, and may not overwrite",
                            op_at(c, born))
               : npr_format(c->call, "op \"%.200s\" still reads the input after op \"%.200s\" has written the output",
                            op_at(c, input->last_of_all), op_at(c, born));
}

/* Restrains the ops that put tensors into the marked storages: at first they may still be views. False if none is left.
 */
static bool restrain(npr_compilation *c, const bool *troubled) {
    bool changed = false;
    for (npr_restraint level = NPR_SHARE_ONLY_VIEWS; level <= NPR_SHARE_NOTHING && !changed; level++) {
        for (size_t t = 0; t < c->request->tensor_count; t++) {
            size_t op = c->infos[t].producer;
            npr_storage *storage = npr_storage_of(c, t);
            if (op == NPR_ABSENT || !storage || !troubled[npr_outermost(c, storage) - c->storages])
                continue;
            bool is_view = c->plans[op].action == NPR_ACTION_VIEW || c->tensors[t].root != t;
            bool shares = c->plans[op].action != NPR_ACTION_KERNEL || c->details[op].overwrite_count > 0;
            npr_restraint wanted = is_view ? NPR_SHARE_NOTHING : NPR_SHARE_ONLY_VIEWS;
            if (shares && wanted <= level && c->variant.restraints[op] < wanted) {
                c->variant.restraints[op] = wanted;
                changed = true;
            }
        }
    }
    return changed;
}

bool npr_join_shares(npr_compilation *c) {
    if (c->request->share_count == 0)
        return true;
    int64_t *born = NPR_NEW_RAW(c->call, int64_t, c->storage_count);
    bool *troubled = NPR_NEW(c->call, bool, c->storage_count);
    for (size_t i = 0; i < c->storage_count; i++)
        born[i] = c->storages[i].first_op;
    for (size_t i = 0; i < c->storage_count; i++) {
        size_t whole = (size_t)(npr_outermost(c, &c->storages[i]) - c->storages);
        born[whole] = npr_min(born[whole], born[i]);
    }
    const char *reason = NULL;
    npr_pair failed = {0};
    for (size_t i = 0; i < c->request->share_count; i++) {
        npr_pair share = c->request->shares[i];
        npr_storage *output = npr_storage_of(c, share.output);
        npr_storage *input = npr_storage_of(c, share.input);
        if (npr_bytes_of(c, share.output) == 0 && npr_bytes_of(c, share.input) == 0)
            continue;
        if (output && npr_outermost(c, output) == input && npr_offset_in_outermost(c, output) == 0)
            continue;
        const char *problem = obstacle(c, output, input, output ? born[output - c->storages] : 0);
        if (!problem) {
            npr_nest_storage(c, output, input, 0);
            continue;
        }
        if (!output || !input)
            refuse(c, share, problem);
        troubled[npr_outermost(c, output) - c->storages] = troubled[input - c->storages] = true;
        failed = reason ? failed : share;
        reason = reason ? reason : problem;
    }
    if (reason && !restrain(c, troubled))
        refuse(c, failed, reason);
    return !reason;
}
