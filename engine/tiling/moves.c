#include "tiling/moves.h"

#include "core/checked.h"
#include "core/text.h"

/* As compiler/families.lua lists them. */
enum { PLACE, EXTENTS, INPUT, OUTPUT, SOURCE_OFFSET, OFFSET, SOURCE_STRIDES, STRIDES, ZEROS };

typedef struct {
    int64_t extent, source_stride, stride;
} axis;

typedef struct {
    npr_call *call;
    npr_rule family;
    const char *place; /* of the entry in hand */
} reader;

static _Noreturn void refuse(const reader *r, const char *problem) {
    r->call->place = NULL;
    npr_fail(r->call, NPR_BAD_RULES, "%s:%" PRId64 ": family \"%s\": %s%s", r->family.file, r->family.line,
             r->family.name, r->place ? npr_format(r->call, "the move at %s ", r->place) : "", problem);
}

/* Of a move that was read, and so cannot overflow. */
static int64_t elements_of(const npr_move *move) {
    int64_t elements = 1;
    for (size_t a = 0; a < move->rank; a++)
        elements *= move->extents[a];
    return elements;
}

bool npr_is_stretch(const npr_move *move) {
    return move->input != NPR_ABSENT && move->rank == 1 && move->source_strides[0] == 1 && move->strides[0] == 1;
}

static int64_t count_elements(const reader *r, const npr_list *extents) {
    int64_t elements = 1;
    for (size_t a = 0; a < extents->count; a++) {
        if (extents->items[a].integer < 0)
            refuse(r, npr_format(r->call, "has the extent %" PRId64, extents->items[a].integer));
        elements *= extents->items[a].integer > 0;
    }
    for (size_t a = 0; a < extents->count; a++)
        if (__builtin_mul_overflow(elements, extents->items[a].integer, &elements))
            refuse(r, "has more elements than fit 64 bits");
    return elements;
}

/* The strides of one side, after checking that the box lies within its operand. */
static const int64_t *strides_within(const reader *r, const npr_list *extents, npr_value given, int64_t offset,
                                     npr_extent_of_operand operand, const char *side) {
    if (given.type == NPR_VALUE_LIST && given.list->count != extents->count)
        refuse(r, npr_format(r->call, "has %zu extents, but %zu strides in its %s", extents->count, given.list->count,
                             side));
    int64_t *strides = NPR_NEW_RAW(r->call, int64_t, extents->count);
    int64_t lowest = offset;
    int64_t highest = offset;
    int64_t dense = 1;
    bool wraps = false;
    for (size_t a = extents->count; a-- > 0;) {
        strides[a] = given.type == NPR_VALUE_LIST ? given.list->items[a].integer : dense;
        dense *= extents->items[a].integer; /* count_elements() has checked the product */
        int64_t reach;
        wraps |= __builtin_mul_overflow(strides[a], extents->items[a].integer - 1, &reach);
        int64_t *end = reach > 0 ? &highest : &lowest;
        wraps |= __builtin_add_overflow(*end, reach, end);
    }
    if (wraps || lowest < 0 || highest >= operand.elements)
        refuse(r, npr_format(r->call, "leaves its %s, which has %" PRId64 " elements: it reaches %s", side,
                             operand.elements,
                             wraps ? "beyond 64 bits"
                                   : npr_format(r->call, "element %" PRId64, lowest < 0 ? lowest : highest)));
    return strides;
}

static bool continues(int64_t outer_stride, int64_t extent, int64_t stride) {
    int64_t span;
    return !__builtin_mul_overflow(extent, stride, &span) && span == outer_stride;
}

/* Nothing here can overflow, since the box lies within its operands. */
static void simplify(npr_call *call, npr_move *move) {
    axis *axes = NPR_NEW_RAW(call, axis, move->rank + 1);
    size_t count = 0;
    for (size_t a = 0; a < move->rank; a++) {
        axis next = {move->extents[a], move->source_strides[a], move->strides[a]};
        if (next.extent == 1)
            continue;
        if (next.stride < 0) { /* the output is always written upwards */
            move->offset += (next.extent - 1) * next.stride;
            move->source_offset += (next.extent - 1) * next.source_stride;
            next = (axis){next.extent, -next.source_stride, -next.stride};
        }
        size_t at = count++;
        for (; at > 0 && axes[at - 1].stride < next.stride; at--)
            axes[at] = axes[at - 1];
        axes[at] = next;
    }
    if (count == 0)
        axes[count++] = (axis){1, move->input != NPR_ABSENT, 1};
    int64_t *numbers = NPR_NEW_RAW(call, int64_t, 3 * count);
    int64_t *extents = numbers;
    int64_t *source_strides = numbers + count;
    int64_t *strides = numbers + 2 * count;
    size_t rank = 0;
    for (const axis *a = axes; a < axes + count; a++) {
        bool fuses = rank > 0 && continues(strides[rank - 1], a->extent, a->stride) &&
                     continues(source_strides[rank - 1], a->extent, a->source_stride);
        rank -= fuses;
        extents[rank] = fuses ? extents[rank] * a->extent : a->extent;
        source_strides[rank] = a->source_stride;
        strides[rank++] = a->stride;
    }
    move->extents = extents;
    move->source_strides = source_strides;
    move->strides = strides;
    move->rank = rank;
}

static size_t operand_at(const reader *r, npr_value position, size_t count, const char *side) {
    if ((uint64_t)position.integer >= count)
        refuse(r, npr_format(r->call, "names %s %" PRId64 ", but the op has %zu; the first is 0", side,
                             position.integer, count));
    return (size_t)position.integer;
}

static npr_move read_move(const reader *r, const npr_value *fields, npr_move_operands operands) {
    const npr_list *extents = fields[EXTENTS].list;
    npr_move move = {.input = NPR_ABSENT,
                     .output = operand_at(r, fields[OUTPUT], operands.output_count, "output"),
                     .extents = npr_integers_of(r->call, extents),
                     .rank = extents->count,
                     .offset = fields[OFFSET].integer};
    npr_extent_of_operand output = operands.outputs[move.output];
    move.strides = strides_within(r, extents, fields[STRIDES], move.offset, output, "output");
    move.source_strides = NPR_NEW(r->call, int64_t, move.rank);
    if (!fields[ZEROS].integer) {
        move.input = operand_at(r, fields[INPUT], operands.input_count, "input");
        move.source_offset = fields[SOURCE_OFFSET].integer;
        npr_extent_of_operand input = operands.inputs[move.input];
        move.source_strides = strides_within(r, extents, fields[SOURCE_STRIDES], move.source_offset, input, "input");
        if (input.bits != output.bits)
            refuse(r, npr_format(r->call, "copies elements of %" PRId64 " bits to ones of %" PRId64, input.bits,
                                 output.bits));
    }
    simplify(r->call, &move);
    for (size_t a = 0; a < move.rank; a++)
        if (move.strides[a] == 0)
            refuse(r, "writes an element more than once, with a stride of 0");
    return move;
}

static void add_move(npr_call *call, npr_moves *moves, npr_move move) {
    npr_move *last = moves->count ? &moves->items[moves->count - 1] : NULL;
    if (last && npr_is_stretch(last) && npr_is_stretch(&move) && last->input == move.input &&
        last->output == move.output && last->offset + last->extents[0] == move.offset &&
        last->source_offset + last->extents[0] == move.source_offset)
        *(int64_t *)last->extents += move.extents[0];
    else
        *NPR_PUSH(call, *moves) = move;
}

npr_moves npr_read_moves(npr_call *call, const npr_list *entries, npr_move_operands operands, npr_rule family) {
    reader r = {call, family, NULL};
    npr_moves moves = {0};
    int64_t *written = NPR_NEW(call, int64_t, operands.output_count);
    for (size_t e = 0; e < entries->count; e++) {
        for (size_t i = 0; i < entries->items[e].list->count; i++) {
            const npr_value *fields = entries->items[e].list->items[i].list->items;
            r.place = fields[PLACE].text;
            npr_charge(call, fields[EXTENTS].list->count);
            int64_t elements = count_elements(&r, fields[EXTENTS].list);
            if (elements == 0)
                continue;
            npr_move move = read_move(&r, fields, operands);
            written[move.output] = npr_saturating_add(written[move.output], elements);
            add_move(call, &moves, move);
        }
    }
    r.place = NULL;
    for (size_t o = 0; o < operands.output_count; o++)
        if (written[o] != operands.outputs[o].elements)
            refuse(&r, npr_format(call, "its moves write %" PRId64 " elements of output %zu, which has %" PRId64,
                                  written[o], o, operands.outputs[o].elements));
    size_t uncovered = npr_find_uncovered(call, moves, operands);
    if (uncovered != NPR_ABSENT)
        refuse(&r, npr_format(call, "its moves overlap: they write some elements of output %zu twice, and others never",
                              uncovered));
    return moves;
}

typedef struct {
    npr_move move;
    size_t index, input;
    int64_t elements, run;
    bool zeros, stretch;
    npr_value extents, source_strides, strides;
} move_facts;

NPR_SOURCE(move, NPR_MEMBER_AS(number, move_facts, index), NPR_MEMBER(move_facts, input),
           NPR_MEMBER_AS(output, move_facts, move.output), NPR_MEMBER(move_facts, zeros),
           NPR_MEMBER_AS(rank, move_facts, move.rank), NPR_MEMBER(move_facts, extents),
           NPR_MEMBER(move_facts, source_strides), NPR_MEMBER(move_facts, strides),
           NPR_MEMBER_AS(source_offset, move_facts, move.source_offset), NPR_MEMBER_AS(offset, move_facts, move.offset),
           NPR_MEMBER(move_facts, elements), NPR_MEMBER(move_facts, run), NPR_MEMBER(move_facts, stretch));

npr_value npr_move_facts(npr_call *call, const npr_move *moves, size_t count, npr_record *op) {
    npr_list *list = npr_new_list(call, count);
    move_facts *facts = NPR_NEW_RAW(call, move_facts, count);
    for (size_t i = 0; i < count; i++) {
        const npr_move *m = &moves[i];
        size_t last = m->rank - 1;
        bool zeros = m->input == NPR_ABSENT;
        facts[i] =
            (move_facts){.move = *m,
                         .index = i,
                         .input = zeros ? 0 : m->input,
                         .elements = elements_of(m),
                         .run = m->strides[last] == 1 && (zeros || m->source_strides[last] == 1) ? m->extents[last] : 1,
                         .zeros = zeros,
                         .stretch = npr_is_stretch(m),
                         .extents = npr_integers_value(call, m->extents, m->rank),
                         .source_strides = npr_integers_value(call, m->source_strides, m->rank),
                         .strides = npr_integers_value(call, m->strides, m->rank)};
        list->items[i] = npr_record_value(npr_new_record(call, &npr_move_source, &facts[i], op));
    }
    return npr_list_value(list);
}
