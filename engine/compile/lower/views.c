/* Views and ops in place: which operand lies in which follows from the op's moves.
 *
 * An action that the op can never have is the rule's fault. One that only layouts, spaces or the attempt's choices
 * forbid is vetoed, which leaves a kernel. */
#include "compile/lower/lowering.h"

#include "tiling/moves.h"

#include <string.h>

/* That `part` is to lie in `whole`, so many bytes in. The part is an output if the op is a view, and else an input. */
typedef struct {
    size_t part, whole;
    int64_t offset;
} nesting;

typedef NPR_LIST(nesting) nestings;

/* The spaces that are left to the op's operands. They are taken together, which asks a little more than need be. */
typedef struct {
    uint64_t constants, others;
} spaces_left;

static const npr_tensor_goal *goal_of(const npr_lowering *l, size_t tensor) {
    return &l->attempt->context.goal->tensors[tensor];
}

static const char *why_apart(const npr_lowering *l, size_t a, size_t b, uint64_t spaces) {
    if (l->graph->tensors[a].bounded || l->graph->tensors[b].bounded)
        return "the size of one is only a bound";
    bool same_size = l->graph->infos[a].bytes == l->graph->infos[b].bytes;
    if (goal_of(l, a)->layout != goal_of(l, b)->layout || (same_size && goal_of(l, a)->stored != goal_of(l, b)->stored))
        return "their layouts differ";
    return spaces ? NULL : "they have no space in common";
}

const char *npr_mismatch(const npr_lowering *l, size_t a, size_t b, uint64_t spaces) {
    const char *reason = why_apart(l, a, b, spaces);
    if (!reason)
        return NULL;
    return npr_format(l->call, "\"%.200s\" and \"%.200s\" cannot share bytes: %s", l->graph->tensors[a].name,
                      l->graph->tensors[b].name, reason);
}

static void require(const npr_lowering *l, bool holds, const char *otherwise) {
    if (!holds)
        npr_fail_rule(l->call, l->plan->rule, "chose %s, but %s", npr_action_name(l->plan->action), otherwise);
}

static nesting nesting_of_move(const npr_lowering *l, const npr_move *move) {
    require(l, npr_is_stretch(move), "its inputs are interleaved");
    bool is_view = l->plan->action == NPR_ACTION_VIEW;
    size_t input = l->op->inputs.items[move->input];
    size_t output = l->op->outputs.items[move->output];
    const npr_tensor_info *part = &l->graph->infos[is_view ? output : input];
    require(l, move->extents[0] == part->elements,
            is_view ? "an output is not one stretch of an input" : "an input is not one stretch of an output");
    if (l->graph->infos[input].elements == l->graph->infos[output].elements)
        return (nesting){.part = output, .whole = input};

    /* Eight elements are always whole bytes, and counting by them cannot overflow. */
    int64_t bits = part->dtype->bits;
    int64_t elements = is_view ? move->source_offset : move->offset;
    require(l, !part->ragged && elements % 8 * bits % 8 == 0, "one of its inputs ends inside a byte");
    int64_t offset = elements / 8 * bits + elements % 8 * bits / 8;
    return is_view ? (nesting){output, input, offset} : (nesting){input, output, offset};
}

static nestings nest_by_moves(const npr_lowering *l) {
    nestings all = {0};
    for (size_t i = 0; i < l->plan->move_count; i++)
        *NPR_PUSH(l->call, all) = nesting_of_move(l, &l->plan->moves[i]);
    return all;
}

static bool keeps_size(const npr_lowering *l) {
    size_t source = npr_first_of(l->op->inputs);
    size_t result = npr_first_of(l->op->outputs);
    return source != NPR_ABSENT && result != NPR_ABSENT &&
           npr_bytes_of(l->graph, source) == npr_bytes_of(l->graph, result);
}

/* A view that does not follow moves is of its first input as a whole. */
static nestings nest_whole(const npr_lowering *l) {
    npr_indices outputs = l->op->outputs;
    require(l, keeps_size(l), "its first input and its first output differ in size");
    for (size_t i = 1; i < outputs.count; i++)
        require(l, outputs.items[i] == NPR_ABSENT || l->attempt->tensors[outputs.items[i]].last_read < 0,
                "another of its outputs is read");
    nestings all = {0};
    if (npr_bytes_of(l->graph, outputs.items[0]) > 0)
        *NPR_PUSH(l->call, all) = (nesting){.part = outputs.items[0], .whole = l->op->inputs.items[0]};
    return all;
}

static bool is_view(const npr_lowering *l, nesting n) {
    return l->graph->infos[n.part].writer == l->index;
}

/* Where a layout puts an element is known only to the rules, and may depend on every extent. */
static bool reshapes_a_layout(const npr_lowering *l, nesting n) {
    const npr_tensor *part = &l->graph->tensors[n.part];
    const npr_tensor *whole = &l->graph->tensors[n.whole];
    bool same = part->rank == whole->rank;
    for (size_t axis = 0; same && axis < part->rank; axis++)
        same = part->shape[axis] == whole->shape[axis];
    return !same && strcmp(goal_of(l, n.part)->layout, "dense") != 0;
}

/* Narrows the spaces that are left by this nesting, and gives those that it has. `input` is NULL if it is unplaced. */
static uint64_t narrow_spaces(const npr_lowering *l, nesting n, npr_storage *input, spaces_left *left) {
    uint64_t offered = input ? npr_outermost(input)->spaces : 0;
    if (!l->attempt->tensors[n.whole].constant)
        return left->others &= offered & goal_of(l, is_view(l, n) ? n.part : n.whole)->spaces;
    /* A view of a constant is a constant too, so the rules are asked again. One that needs no space suits any. */
    npr_record *facts = npr_tensor_facts(&l->attempt->context, n.part);
    npr_override(l->call, facts, "constant", npr_boolean_value(true));
    uint64_t wanted = npr_allowed_spaces(&l->attempt->context, facts, true);
    return wanted ? left->constants &= offered & wanted : left->constants;
}

static void claim_input(const npr_lowering *l, size_t tensor) {
    npr_storage *storage = npr_storage_of(l->attempt, tensor);
    bool is_free = storage && !l->attempt->tensors[tensor].constant && !storage->graph_input && !storage->parent &&
                   !storage->continuous && !storage->atomic && storage->claimed_by != l->index;
    require(l, is_free, "the address of one of its inputs is decided already");
    if (storage)
        storage->claimed_by = l->index;
}

static const char *veto_nesting(const npr_lowering *l, nesting n, spaces_left *left) {
    bool view = is_view(l, n);
    const npr_tensor_info *part = &l->graph->infos[n.part];
    const char *name = l->graph->tensors[n.part].name;
    npr_storage *input = npr_storage_of(l->attempt, view ? n.whole : n.part);
    if (!view)
        claim_input(l, n.part);
    require(l, input || !part->graph_output,
            "an output of the graph would then be a constant, with no place in the arena");

    const char *mismatch = npr_mismatch(l, n.part, n.whole, narrow_spaces(l, n, input, left));
    if (mismatch)
        return mismatch;
    if (reshapes_a_layout(l, n))
        return npr_format(l->call, "\"%.200s\" is not dense, and has another shape", name);
    int64_t offset = n.offset + (view && input ? npr_offset_in_outermost(input) : 0);
    if (offset % (view || !input ? goal_of(l, n.part)->alignment : input->alignment) != 0)
        return npr_format(l->call, "\"%.200s\" would lose its alignment", name);
    if (view && part->atomic && part->bytes < l->graph->infos[n.whole].bytes)
        return "an atomic output cannot be a part of another tensor";
    if (l->state->limit == NPR_COPY_TO_SAVE)
        return "a copy makes the plan smaller";
    if (l->state->limit == NPR_SHARE_NOTHING || (l->state->limit == NPR_SHARE_ONLY_VIEWS && !view))
        return "an output has to lie on the input that it shares with";
    return NULL;
}

static void make_in_place(const npr_lowering *l, nesting n) {
    if (!npr_storage_of(l->attempt, n.whole))
        npr_give_own_storage(l->attempt, n.whole, l->step);
    npr_nest_storage(l->call, npr_storage_of(l->attempt, n.part), npr_storage_of(l->attempt, n.whole), n.offset);
}

static void make_view(const npr_lowering *l, nesting n, spaces_left left) {
    npr_tensor_state *part = &l->attempt->tensors[n.part];
    const npr_tensor_state *whole = &l->attempt->tensors[n.whole];
    part->constant = whole->constant;
    part->shift = whole->shift + n.offset;
    part->root = whole->root;
    if (!whole->storage)
        return;
    if (whole->constant)
        npr_outermost(whole->storage)->spaces &= left.constants;
    if (l->graph->infos[n.part].bytes == l->graph->infos[n.whole].bytes) {
        npr_join_storage(l->attempt, n.part, whole->storage);
    } else {
        npr_give_own_storage(l->attempt, n.part, l->step);
        npr_nest_storage(l->call, part->storage, whole->storage, n.offset);
    }
}

const char *npr_share_operands(const npr_lowering *l) {
    const npr_op *op = l->op;
    if (l->plan->stripes)
        return "it runs in stripes";
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        size_t tensor = npr_operand_at(op, i);
        if (tensor != NPR_ABSENT && l->graph->tensors[tensor].bounded)
            return npr_format(l->call, "the size of \"%.200s\" is only a bound", l->graph->tensors[tensor].name);
    }
    bool as_view = l->plan->action == NPR_ACTION_VIEW;
    bool by_moves = !as_view || npr_ask(l->call, l->facts, "by_moves").integer || !keeps_size(l);
    if (by_moves)
        npr_find_moves(&l->attempt->context, l->index, l->facts);
    if (!as_view && !l->plan->family.name)
        return "no family of moves takes it";
    nestings all = by_moves && l->plan->family.name ? nest_by_moves(l) : nest_whole(l);

    spaces_left left = {UINT64_MAX, UINT64_MAX};
    for (size_t i = 0; i < all.count; i++) {
        const char *veto = veto_nesting(l, all.items[i], &left);
        if (veto)
            return veto;
    }
    for (size_t i = 0; i < all.count; i++) {
        if (is_view(l, all.items[i]))
            make_view(l, all.items[i], left);
        else
            make_in_place(l, all.items[i]);
    }
    for (size_t i = 0; i < op->outputs.count; i++)
        if (op->outputs.items[i] != NPR_ABSENT && npr_bytes_of(l->graph, op->outputs.items[i]) == 0)
            npr_give_own_storage(l->attempt, op->outputs.items[i], l->step);
    return NULL;
}
