#include "memory/planner/layout.h"

#include "core/checked.h"
#include "core/sort.h"

#include <string.h>

static npr_time_slice *slice_of(const npr_layout *layout, int32_t section) {
    return &layout->slices[section / layout->slice_width];
}

/* How many of the slice's pieces start at or below `low`. */
static size_t rank_in(const npr_time_slice *slice, int64_t low) {
    size_t from = 0;
    for (size_t to = slice->count; from < to;) {
        size_t middle = (from + to) / 2;
        if (slice->pieces[middle].low <= low)
            from = middle + 1;
        else
            to = middle;
    }
    return from;
}

static void put_piece(npr_layout *layout, npr_piece piece) {
    piece.low = npr_saturating_add(piece.low, layout->offsets[piece.item]);
    piece.high = npr_saturating_add(piece.high, layout->offsets[piece.item]);
    layout->top = npr_max(layout->top, piece.high);
    for (npr_time_slice *slice = slice_of(layout, piece.first), *last = slice_of(layout, piece.last - 1); slice <= last;
         slice++) {
        size_t at = rank_in(slice, piece.low);
        memmove(slice->pieces + at + 1, slice->pieces + at, (slice->count - at) * sizeof piece);
        slice->count++;
        slice->pieces[at] = piece;
        layout->search->budget->spent += 40 + (int64_t)(slice->count - at) / 2;
    }
}

void npr_put_in(npr_layout *layout, int32_t index, int64_t offset) {
    const npr_problem *p = layout->search->problem;
    layout->offsets[index] = offset;
    for (int32_t k = 0; k < p->items[index].piece_count; k++)
        put_piece(layout, p->pieces[p->items[index].first_piece + k]);
}

void npr_take_out(npr_layout *layout, int32_t index) {
    npr_open_cursors(layout, index);
    for (const npr_cursor *c = layout->cursors.items; c < layout->cursors.items + layout->cursors.count; c++) {
        npr_time_slice *slice = c->slice;
        size_t at = rank_in(slice, npr_saturating_add(layout->offsets[index], c->piece->low)) - 1;
        while (slice->pieces[at].item != index)
            at--;
        slice->count--;
        memmove(slice->pieces + at, slice->pieces + at + 1, (slice->count - at) * sizeof *slice->pieces);
        layout->search->budget->spent += 40 + (int64_t)(slice->count - at) / 2;
    }
    layout->offsets[index] = NPR_UNPLACED;
}

void npr_reset_layout(npr_layout *layout, const int64_t *offsets) {
    npr_search *search = layout->search;
    const npr_problem *p = search->problem;
    npr_arena before = *search->call->arena;
    npr_keyed *rising = NPR_NEW_RAW(search->call, npr_keyed, (size_t)p->piece_count);
    size_t count = 0;
    for (int32_t i = 0; i < p->item_count; i++)
        layout->offsets[i] = offsets ? offsets[i] : p->items[i].fixed;
    for (int32_t i = 0; i < p->piece_count; i++) {
        int64_t offset = layout->offsets[p->pieces[i].item];
        if (offset != NPR_UNPLACED)
            rising[count++] = (npr_keyed){.key = npr_saturating_add(offset, p->pieces[i].low), .index = (size_t)i};
    }
    npr_sort(search->call, rising, count);
    for (npr_time_slice *slice = layout->slices; slice <= slice_of(layout, p->section_count); slice++)
        slice->count = 0;
    layout->top = 0;
    for (size_t i = 0; i < count; i++)
        put_piece(layout, p->pieces[rising[i].index]);
    npr_arena_rewind(search->call->arena, before);
}

/* A slice is half as wide as the mean piece. So a piece is in about three, and a slice holds little more than what is
 * live at one time. */
npr_layout *npr_new_layout(npr_search *search) {
    const npr_problem *p = search->problem;
    int64_t lengths = 0;
    for (int32_t i = 0; i < p->piece_count; i++)
        lengths += p->pieces[i].last - p->pieces[i].first;
    npr_layout *layout = NPR_NEW(search->call, npr_layout, 1);
    layout->search = search;
    layout->offsets = NPR_NEW_RAW(search->call, int64_t, (size_t)p->item_count);
    layout->slice_width = (int32_t)(lengths / p->piece_count / 2 + 1);
    layout->slices = NPR_NEW(search->call, npr_time_slice, (size_t)(p->section_count / layout->slice_width) + 1);
    for (const npr_piece *piece = p->pieces; piece < p->pieces + p->piece_count; piece++)
        for (npr_time_slice *slice = slice_of(layout, piece->first); slice <= slice_of(layout, piece->last - 1);
             slice++)
            slice->count++;
    for (npr_time_slice *slice = layout->slices; slice <= slice_of(layout, p->section_count); slice++)
        slice->pieces = NPR_NEW_RAW(search->call, npr_piece, slice->count);
    npr_reset_layout(layout, NULL);
    return layout;
}

void npr_open_cursors(npr_layout *layout, int32_t index) {
    const npr_problem *p = layout->search->problem;
    const npr_piece *pieces = p->pieces + p->items[index].first_piece;
    layout->cursors.count = 0;
    for (const npr_piece *piece = pieces; piece < pieces + p->items[index].piece_count; piece++)
        for (npr_time_slice *slice = slice_of(layout, piece->first), *last = slice_of(layout, piece->last - 1);
             slice <= last; slice++)
            *NPR_PUSH(layout->search->call, layout->cursors) =
                (npr_cursor){.piece = piece, .next = slice->pieces, .slice = slice};
}

int64_t npr_lowest_legal(const npr_problem *problem, const npr_item *item, int64_t floor) {
    int64_t offset = item->alignment > 1 ? npr_saturating_add(floor, npr_padding(floor, item->alignment)) : floor;
    int64_t room_in_part = problem->part_size ? npr_padding(offset, problem->part_size) : 0;
    return item->size > room_in_part ? npr_saturating_add(offset, room_in_part) : offset;
}

/* The cursors take turns to push the offset up, until none of them does. */
int64_t npr_lowest_fit(npr_layout *layout, int32_t index, int64_t floor, int64_t work_ends) {
    const npr_problem *p = layout->search->problem;
    npr_budget *budget = layout->search->budget;
    int64_t offset = npr_lowest_legal(p, &p->items[index], floor);
    npr_open_cursors(layout, index);
    size_t satisfied = 0; /* cursors in a row that are clear at this offset */
    for (size_t at = 0; satisfied < layout->cursors.count; at = at + 1 < layout->cursors.count ? at + 1 : 0) {
        if (budget->spent >= work_ends)
            return npr_lowest_legal(p, &p->items[index], npr_max(offset, layout->top));
        npr_cursor *cursor = &layout->cursors.items[at];
        npr_piece piece = *cursor->piece;
        const npr_piece *other = cursor->next;
        const npr_piece *end = cursor->slice->pieces + cursor->slice->count;
        int64_t clear = offset;
        for (; other < end && other->low - piece.high < clear; other++) {
            bool shares_time = (other->first < piece.last) & (piece.first < other->last);
            clear = npr_max(clear, (other->high - piece.low) * shares_time);
        }
        budget->spent += 10 + 3 * (other - cursor->next) / 2;
        cursor->next = other;
        satisfied++;
        if (clear > offset) {
            offset = npr_lowest_legal(p, &p->items[index], clear);
            satisfied = offset == clear ? 1 : 0;
        }
    }
    return offset;
}

int64_t npr_lowest_clear(npr_search *search, int32_t item, int64_t floor, int64_t work_ends) {
    if (floor >= search->problem->fixed_top)
        return npr_lowest_legal(search->problem, &search->problem->items[item], floor);
    if (!search->indexes.fixed)
        search->indexes.fixed = npr_new_layout(search);
    return npr_lowest_fit(search->indexes.fixed, item, floor, work_ends);
}

bool npr_fill_first_fit(npr_layout *layout, const char *priority, int64_t too_high) {
    npr_search *search = layout->search;
    int64_t work_ends = search->budget->spent + (search->budget->limit - search->budget->spent) / 2;
    double seconds_end = (search->budget->progress.seconds + search->budget->time_limit) / 2;
    int32_t *order = NPR_NEW_RAW(search->call, int32_t, (size_t)search->problem->item_count);
    npr_order_by(search, priority, order);
    for (int32_t i = 0; i < search->problem->item_count; i++) {
        if (layout->offsets[order[i]] == NPR_UNPLACED)
            npr_put_in(layout, order[i], npr_lowest_fit(layout, order[i], 0, work_ends));
        bool late = search->budget->time_limit > 0 && search->budget->progress.seconds > seconds_end;
        if (layout->top >= too_high || !npr_spend(search->budget, 30) || search->budget->spent >= work_ends || late)
            return false;
    }
    return true;
}
