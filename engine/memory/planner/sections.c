/* Turns times into sections, and a request into problems that can be solved apart. */
#include "core/checked.h"
#include "core/sort.h"
#include "memory/planner/problem.h"

#include <math.h>

enum { MAX_PIECES = 64 * 1024 * 1024 };

typedef struct {
    npr_item *units;
    size_t unit_count;
    npr_piece *pieces; /* their `item` is a unit */
    size_t piece_count;
    int64_t *loads;
} timeline;

/* A section closes at the first death after a birth. */
static void sweep(npr_call *call, const npr_holdings *held, timeline *t) {
    npr_arena before = *call->arena;
    npr_keyed *births = NPR_NEW_RAW(call, npr_keyed, held->count);
    npr_keyed *deaths = NPR_NEW_RAW(call, npr_keyed, held->count);
    for (size_t i = 0; i < held->count; i++) {
        births[i] = (npr_keyed){.key = held->items[i].lower, .index = i};
        deaths[i] = (npr_keyed){.key = held->items[i].upper, .index = i};
    }
    npr_sort(call, births, held->count);
    npr_sort(call, deaths, held->count);
    int32_t closed = 0;
    int64_t load = 0;
    for (size_t born = 0, dead = 0; dead < held->count; dead++) {
        size_t born_before = born;
        for (; born < held->count && births[born].key < deaths[dead].key; born++) {
            npr_piece *piece = &t->pieces[births[born].index];
            piece->first = closed;
            if (__builtin_add_overflow(load, piece->high - piece->low, &load))
                npr_fail(call, NPR_OVERFLOW, "the bytes live at time %" PRId64 " do not fit 64 bits", births[born].key);
        }
        if (born > born_before)
            t->loads[closed++] = load;
        npr_piece *piece = &t->pieces[deaths[dead].index];
        piece->last = closed;
        load -= piece->high - piece->low;
    }
    npr_arena_rewind(call->arena, before);
}

static timeline read_timeline(npr_call *call, const npr_plan_request *request, size_t *unit_of, int64_t *shift_of) {
    timeline t = {.units = NPR_NEW_RAW(call, npr_item, request->buffer_count)};
    t.unit_count = npr_form_units(call, request, t.units, unit_of, shift_of);
    npr_holdings held = {0};
    held.items = npr_grow(call, NULL, &held.capacity, request->buffer_count, sizeof(npr_holding));
    for (size_t i = 0; i < request->buffer_count; i++)
        npr_add_holdings(call, &held, &request->buffers[i], i);
    npr_limit(call, held.count, MAX_PIECES, "buffers and gaps");
    t.piece_count = held.count;
    t.pieces = NPR_NEW_RAW(call, npr_piece, held.count);
    t.loads = NPR_NEW_RAW(call, int64_t, held.count);
    for (size_t i = 0; i < held.count; i++) {
        npr_holding holding = held.items[i];
        int64_t shift = shift_of[holding.buffer];
        t.pieces[i] = (npr_piece){
            .low = shift + holding.low, .high = shift + holding.high, .item = (int32_t)unit_of[holding.buffer]};
    }
    sweep(call, &held, &t);
    for (size_t i = 0; i < held.count; i++) {
        npr_piece piece = t.pieces[i];
        npr_item *unit = &t.units[piece.item];
        double share = (double)(piece.high - piece.low) / (double)unit->size;
        unit->first = unit->piece_count == 0 || piece.first < unit->first ? piece.first : unit->first;
        unit->last = piece.last > unit->last ? piece.last : unit->last;
        unit->lifetime += share * ((double)held.items[i].upper - (double)held.items[i].lower);
        unit->piece_count++;
    }
    return t;
}

/* Puts the units that hold something in the order of their shapes, each with its pieces together. */
static size_t order_items(npr_call *call, const timeline *t, npr_item *items, npr_piece *pieces, size_t *item_of_unit) {
    npr_arena before = *call->arena;
    npr_keyed *order = NPR_NEW_RAW(call, npr_keyed, t->unit_count);
    size_t count = 0;
    for (size_t i = 0; i < t->unit_count; i++) {
        item_of_unit[i] = NPR_ABSENT;
        if (t->units[i].piece_count > 0)
            order[count++].index = i;
    }
    for (int significance = 0; significance < 4; significance++) {
        for (size_t i = 0; i < count; i++) {
            const npr_item *unit = &t->units[order[i].index];
            int64_t keys[] = {(int64_t)fmin(unit->lifetime, 0x1p62), unit->alignment, unit->size,
                              (int64_t)unit->first << 32 | unit->last};
            order[i].key = keys[significance];
        }
        npr_sort(call, order, count);
    }
    int32_t next_piece = 0;
    for (size_t i = 0; i < count; i++) {
        item_of_unit[order[i].index] = i;
        items[i] = t->units[order[i].index];
        items[i].first_piece = next_piece;
        next_piece += items[i].piece_count;
        items[i].piece_count = 0;
    }
    for (size_t i = 0; i < t->piece_count; i++) {
        npr_item *item = &items[item_of_unit[t->pieces[i].item]];
        pieces[item->first_piece + item->piece_count++] = t->pieces[i];
    }
    npr_arena_rewind(call->arena, before);
    return count;
}

static void characterise(npr_problem *p) {
    int64_t common_alignment = 0;
    p->unit = p->part_size;
    for (int32_t s = 0; s < p->section_count; s++)
        p->lower_bound = npr_max(p->lower_bound, p->loads[s]);
    for (int32_t i = 0; i < p->item_count; i++) {
        const npr_item *item = &p->items[i];
        int64_t filled = 0; /* by pieces that last as long as the item */
        for (int32_t k = item->first_piece; k < item->first_piece + item->piece_count; k++) {
            const npr_piece *piece = &p->pieces[k];
            filled += piece->first == item->first && piece->last == item->last ? piece->high - piece->low : 0;
            p->unit = npr_gcd(npr_gcd(piece->high, p->unit), piece->low);
        }
        p->gaps |= filled != item->size;
        p->constrained |= item->fixed != NPR_UNPLACED;
        p->unit = npr_gcd(npr_gcd(item->size, p->unit), npr_max(item->fixed, 0));
        if (item->fixed != NPR_UNPLACED)
            p->fixed_top = npr_max(p->fixed_top, item->fixed + item->size);
        p->lower_bound = npr_max(p->lower_bound, npr_max(item->fixed, 0) + item->size);
        if (item->alignment > 1)
            common_alignment = npr_gcd(item->alignment, common_alignment);
    }
    bool aligning = false;
    for (int32_t i = 0; i < p->item_count; i++)
        aligning |= p->unit % p->items[i].alignment != 0;
    p->aligning = aligning || p->part_size > 0;
    p->constrained |= p->aligning;
    p->unit = aligning ? npr_gcd(p->unit, common_alignment) : p->unit;
}

/* The problem that starts at `items`. Its sections, items and pieces are renumbered from 0. */
static npr_problem next_problem(npr_item *items, size_t available, npr_piece *all_pieces, const int64_t *all_loads) {
    int32_t first_section = items[0].first;
    npr_piece *pieces = all_pieces + items[0].first_piece;
    npr_problem p = {.items = items, .pieces = pieces, .loads = all_loads + first_section};
    for (; (size_t)p.item_count < available; p.item_count++) {
        npr_item *item = &items[p.item_count];
        if (p.item_count > 0 && item->first - first_section >= p.section_count)
            break;
        item->first -= first_section;
        item->last -= first_section;
        item->first_piece = p.piece_count;
        for (; p.piece_count < item->first_piece + item->piece_count; p.piece_count++) {
            pieces[p.piece_count].first -= first_section;
            pieces[p.piece_count].last -= first_section;
            pieces[p.piece_count].item = p.item_count;
        }
        if (item->last > p.section_count)
            p.section_count = item->last;
    }
    return p;
}

npr_problems npr_form_problems(npr_call *call, const npr_plan_request *request, int64_t part_size) {
    npr_problems all = {.item_of = NPR_NEW_RAW(call, size_t, request->buffer_count),
                        .shift_of = NPR_NEW_RAW(call, int64_t, request->buffer_count)};
    timeline t = read_timeline(call, request, all.item_of, all.shift_of);
    npr_item *items = NPR_NEW_RAW(call, npr_item, t.unit_count);
    npr_piece *pieces = NPR_NEW_RAW(call, npr_piece, t.piece_count);
    size_t *item_of_unit = NPR_NEW_RAW(call, size_t, t.unit_count);
    all.item_count = order_items(call, &t, items, pieces, item_of_unit);
    for (size_t i = 0; i < request->buffer_count; i++) {
        size_t unit = all.item_of[i];
        all.item_of[i] = item_of_unit[unit];
        all.shift_of[i] += item_of_unit[unit] == NPR_ABSENT ? npr_max(t.units[unit].fixed, 0) : 0;
    }
    all.list = NPR_NEW_RAW(call, npr_problem, all.item_count);
    for (size_t done = 0; done < all.item_count; all.count++) {
        npr_problem *p = &all.list[all.count];
        *p = next_problem(items + done, all.item_count - done, pieces, t.loads);
        p->part_size = part_size;
        characterise(p);
        for (int32_t s = 0; s < p->section_count; s++)
            all.most_bytes = npr_max(all.most_bytes, p->loads[s]);
        done += (size_t)p->item_count;
    }
    return all;
}

int64_t npr_plan_lower_bound(npr_call *call, const npr_plan_request *request) {
    npr_arena before = *call->arena;
    int64_t most_bytes = npr_form_problems(call, request, 0).most_bytes;
    npr_arena_rewind(call->arena, before);
    return most_bytes;
}
