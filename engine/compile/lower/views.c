/* Views and ops in place: which operand lies in which follows from the op's moves.
 *
 * An action that the op can never have is the rule's fault. One that only layouts, spaces or the variant forbid is
 * vetoed, which leaves a kernel. */
#include "compile/lowering.h"

#include "tiling/moves.h"

#include <string.h>

const char *npr_mismatch(const npr_compilation *c, size_t a, size_t b, uint64_t spaces) {
    const npr_tensor_info *x = &c->infos[a];
    const npr_tensor_info *y = &c->infos[b];
    const char *problem = x->bounded || y->bounded ? "the size of one is only a bound"
                          : x->layout != y->layout || (x->bytes == y->bytes && x->stored != y->stored)
                              ? "their layouts differ"
                          : !spaces ? "they have no space in common"
                                    : NULL;
    return problem ? npr_format(c->call, "\"%.200s\" and \"%.200s\" cannot share bytes: %s", npr_tensor_name(c, a),
                                npr_tensor_name(c, b), problem)
                   : NULL;
}

static void require(const npr_lowering *l, bool holds, const char *otherwise) {
    if (!holds)
        npr_fail(l->c->call, NPR_BAD_RULES, "%s:%" PRId64 ": rule \"%s\" chose %s, but %s", l->rule.file, l->rule.line,
                 l->rule.name, l->action, otherwise);
}

static void nest_by_moves(npr_lowering *l, bool as_view) {
    npr_compilation *c = l->c;
    const npr_op_detail *detail = &c->details[l->index];
    for (const npr_move *m = detail->moves; m && m < detail->moves + detail->move_count; m++) {
        require(l, npr_is_stretch(m), "its inputs are interleaved");
        size_t input = l->op->inputs.items[m->input];
        size_t output = l->op->outputs.items[m->output];
        npr_nesting n =
            as_view ? (npr_nesting){output, input, m->source_offset} : (npr_nesting){input, output, m->offset};
        require(l, m->extents[0] == c->infos[n.part].elements,
                as_view ? "an output is not one stretch of an input" : "an input is not one stretch of an output");
        int64_t bits = c->infos[input].dtype->bits;
        bool fills = c->infos[input].elements == c->infos[output].elements;
        require(l, fills || (!c->infos[n.part].ragged && n.offset % 8 * (bits % 8) % 8 == 0),
                "one of its inputs ends inside a byte");
        n.offset = n.offset / 8 * bits + n.offset % 8 * bits / 8;
        *NPR_PUSH(c->call, l->nestings) = fills ? (npr_nesting){output, input, 0} : n;
    }
}

/* A view that does not follow moves is of its first input as a whole. */
static void nest_whole(npr_lowering *l) {
    const npr_op *op = l->op;
    size_t source = op->inputs.count ? op->inputs.items[0] : NPR_ABSENT;
    size_t result = op->outputs.count ? op->outputs.items[0] : NPR_ABSENT;
    require(l, source != NPR_ABSENT && result != NPR_ABSENT && npr_bytes_of(l->c, source) == npr_bytes_of(l->c, result),
            "its first input and its first output differ in size");
    for (size_t i = 1; i < op->outputs.count; i++)
        require(l, op->outputs.items[i] == NPR_ABSENT || l->c->tensors[op->outputs.items[i]].last_read < 0,
                "another of its outputs is read");
    if (npr_bytes_of(l->c, result) > 0)
        *NPR_PUSH(l->c->call, l->nestings) = (npr_nesting){result, source, 0};
}

/* Where a layout puts an element is known only to the rules, and may depend on every extent. */
static bool reshapes_a_layout(const npr_compilation *c, const npr_nesting *n) {
    const npr_tensor *part = &c->request->tensors[n->part];
    const npr_tensor *whole = &c->request->tensors[n->whole];
    bool same = part->rank == whole->rank;
    for (size_t axis = 0; same && axis < part->rank; axis++)
        same = part->shape[axis] == whole->shape[axis];
    return !same && strcmp(c->infos[n->part].layout, "dense") != 0;
}

/* A view of a constant is a constant too, so the rules are asked again where it may live. */
static uint64_t spaces_as_constant(npr_compilation *c, size_t tensor) {
    npr_record *facts = npr_tensor_facts(c, tensor);
    npr_override(facts, "constant", npr_boolean_value(true));
    uint64_t spaces = npr_allowed_spaces(c, facts, true);
    return spaces ? spaces : UINT64_MAX;
}

/* Leaves in `*constants` the spaces that suit all of the op's views of constants. */
static const char *veto_nestings(const npr_lowering *l, uint64_t *constants) {
    npr_compilation *c = l->c;
    npr_restraint restraint = c->variant.restraints[l->index];
    uint64_t spaces = UINT64_MAX; /* of all the operands together, which is a little more than need be */
    for (const npr_nesting *n = l->nestings.items; n && n < l->nestings.items + l->nestings.count; n++) {
        bool is_view = c->infos[n->part].producer == l->index;
        npr_storage *known = npr_storage_of(c, is_view ? n->whole : n->part);
        require(l,
                is_view || (known && !c->tensors[n->part].constant && !known->graph_input && !known->nested &&
                            !known->grouped && !known->atomic && known->refused_by != l->index + 1),
                "the address of one of its inputs is decided already");
        bool of_constant = c->tensors[n->whole].constant;
        require(l, known || !c->infos[n->part].graph_output,
                "an output of the graph would then be a constant, with no place in the arena");
        if (!is_view)
            known->refused_by = l->index + 1;
        uint64_t offered = known ? npr_outermost(c, known)->spaces : 0;
        uint64_t wanted = of_constant ? spaces_as_constant(c, n->part) : c->infos[is_view ? n->part : n->whole].spaces;
        uint64_t *left = of_constant ? constants : &spaces;
        *left &= of_constant && wanted == UINT64_MAX ? wanted : offered & wanted;
        const char *problem = npr_mismatch(c, n->part, n->whole, *left);
        if (!problem && reshapes_a_layout(c, n))
            problem =
                npr_format(c->call, "\"%.200s\" is not dense, and has another shape", npr_tensor_name(c, n->part));
        int64_t offset = n->offset + (is_view && known ? npr_offset_in_outermost(c, known) : 0);
        if (!problem && offset % (is_view ? c->infos[n->part].alignment : known->alignment) != 0)
            problem = npr_format(c->call, "\"%.200s\" would lose its alignment", npr_tensor_name(c, n->part));
        if (!problem && is_view && c->infos[n->part].atomic && c->infos[n->part].bytes < c->infos[n->whole].bytes)
            problem = "an atomic output cannot be a part of another tensor";
        if (!problem && restraint == NPR_COPY_TO_SAVE)
            problem = "a copy makes the plan smaller";
        if (!problem && (restraint == NPR_SHARE_NOTHING || (restraint == NPR_SHARE_ONLY_VIEWS && !is_view)))
            problem = "an output has to lie on the input that it shares with";
        if (problem)
            return problem;
    }
    return NULL;
}

static void nest(const npr_lowering *l, npr_nesting n, uint64_t constants) {
    npr_compilation *c = l->c;
    npr_tensor_state *part = &c->tensors[n.part];
    const npr_tensor_state *whole = &c->tensors[n.whole];
    if (c->infos[n.part].producer != l->index) {
        if (whole->storage == NPR_ABSENT)
            npr_give_own_storage(c, n.whole, l->step);
        npr_nest_storage(c, npr_storage_of(c, n.part), npr_storage_of(c, n.whole), n.offset);
        return;
    }
    bool fills = c->infos[n.part].bytes == c->infos[n.whole].bytes;
    part->constant = whole->constant;
    part->shift = whole->shift + n.offset;
    part->root = whole->root;
    if (whole->storage != NPR_ABSENT && whole->constant)
        npr_outermost(c, npr_storage_of(c, n.whole))->spaces &= constants;
    if (whole->storage != NPR_ABSENT && fills) {
        npr_join_storage(c, n.part, npr_storage_of(c, n.whole));
    } else if (whole->storage != NPR_ABSENT) {
        npr_give_own_storage(c, n.part, l->step);
        npr_nest_storage(c, npr_storage_of(c, n.part), npr_storage_of(c, n.whole), n.offset);
    }
}

const char *npr_share_operands(npr_lowering *l, bool as_view) {
    npr_compilation *c = l->c;
    const npr_op *op = l->op;
    for (size_t i = 0; i < npr_operand_count(op); i++)
        if (npr_operand_at(op, i) != NPR_ABSENT && c->infos[npr_operand_at(op, i)].bounded)
            return npr_format(c->call, "the size of \"%.200s\" is only a bound",
                              npr_tensor_name(c, npr_operand_at(op, i)));
    bool by_moves = !as_view || npr_ask(c->call, l->facts, "by_moves").integer || op->inputs.count == 0 ||
                    op->outputs.count == 0 ||
                    npr_bytes_of(c, op->inputs.items[0]) != npr_bytes_of(c, op->outputs.items[0]);
    if (by_moves)
        npr_find_moves(c, l->index, l->facts);
    if (by_moves && c->details[l->index].family.name)
        nest_by_moves(l, as_view);
    else if (as_view)
        nest_whole(l);
    else
        return "no family of moves takes it";
    uint64_t constants = UINT64_MAX;
    const char *veto = veto_nestings(l, &constants);
    for (size_t i = 0; i < l->nestings.count && !veto; i++)
        nest(l, l->nestings.items[i], constants);
    for (size_t i = 0; i < op->outputs.count && !veto; i++)
        if (op->outputs.items[i] != NPR_ABSENT && npr_bytes_of(c, op->outputs.items[i]) == 0)
            npr_give_own_storage(c, op->outputs.items[i], l->step);
    return veto;
}
