/* Cuts each block into strips, so that each of its bytes is reserved only while something lies there. */
#include "compile/place/placing.h"

#include "core/sort.h"

/* The bytes [low, high) of a block, which hold something during [lower, upper). */
typedef struct {
    int64_t low, high, lower, upper;
} piece;

typedef NPR_LIST(piece) pieces;

/* Pieces are whole multiples of `block_alignment`, so that whatever goes between them is aligned too. */
static void add_piece(npr_call *call, pieces *all, int64_t start, int64_t end, npr_strip lifetime) {
    *NPR_PUSH(call, *all) = (piece){.low = start - start % npr_settings_of(call)->block_alignment,
                                    .high = npr_block_bytes(call, end),
                                    .lower = lifetime.lower,
                                    .upper = lifetime.upper};
}

/* A tensor is one piece; or if its rows live and die one by one, so many. */
static void add_pieces(const npr_attempt *attempt, size_t tensor, pieces *all) {
    npr_call *call = attempt->context.call;
    npr_storage *storage = npr_storage_of(attempt, tensor);
    const npr_storage *whole = npr_outermost(storage);
    bool has_padding = storage == whole || storage->bytes > whole->bytes;
    int64_t start = npr_offset_in_block(attempt, tensor);
    int64_t end = start + (has_padding ? npr_padded_bytes(call, storage->bytes) : storage->bytes);
    npr_region region = attempt->blocks.items[whole->block].at.region;
    const npr_rows *rows = npr_rows_of(attempt->choices.schedule, tensor);
    if (region == NPR_REGION_ATOMIC || region == NPR_REGION_IO) {
        add_piece(call, all, start, end, (npr_strip){.upper = npr_duration(attempt)});
    } else if (!rows) {
        add_piece(call, all, start, end, npr_lifetime(attempt, tensor));
    } else {
        int64_t last = rows->planes * rows->count - 1; /* which takes the padding too */
        for (int64_t k = 0; k < last; k++)
            add_piece(call, all, start + k * rows->bytes, start + (k + 1) * rows->bytes,
                      rows->lifetimes[k % rows->count]);
        add_piece(call, all, start + last * rows->bytes, end, rows->lifetimes[rows->count - 1]);
    }
}

/* The addresses at which pieces start and end, ascending and each once. Strip k lies between the cuts k and k + 1. */
typedef struct {
    int64_t *addresses;
    size_t count;
    size_t *low_of, *high_of; /* by piece: the cuts at its ends */
} cuts;

static cuts cuts_of(npr_call *call, pieces all) {
    npr_keyed *ends = NPR_NEW_RAW(call, npr_keyed, 2 * all.count);
    for (size_t i = 0; i < all.count; i++) {
        ends[i] = (npr_keyed){all.items[i].low, i};
        ends[all.count + i] = (npr_keyed){all.items[i].high, all.count + i};
    }
    npr_sort(call, ends, 2 * all.count);
    size_t *cut_of_end = NPR_NEW_RAW(call, size_t, 2 * all.count);
    cuts c = {NPR_NEW_RAW(call, int64_t, 2 * all.count), .low_of = cut_of_end, .high_of = cut_of_end + all.count};
    for (size_t i = 0; i < 2 * all.count; i++) {
        if (i == 0 || ends[i].key != ends[i - 1].key)
            c.addresses[c.count++] = ends[i].key;
        cut_of_end[ends[i].index] = c.count - 1;
    }
    return c;
}

/* The first strip from this one on that has no value yet. `skip` leads there, and is shortened on the way. */
static size_t first_open(size_t *skip, size_t strip) {
    while (skip[strip] != strip) {
        skip[strip] = skip[skip[strip]];
        strip = skip[strip];
    }
    return strip;
}

/* For each strip, the least of the keys of the pieces over it; 0 if there are none. `keys` has one for each piece.
 * The pieces go from the least key up, and each gives its key to the strips that are still open. */
static int64_t *least_over(npr_call *call, const cuts *c, npr_keyed *keys, size_t piece_count) {
    int64_t *least = NPR_NEW(call, int64_t, c->count);
    size_t *skip = NPR_NEW_RAW(call, size_t, c->count);
    for (size_t strip = 0; strip < c->count; strip++)
        skip[strip] = strip;
    npr_sort(call, keys, piece_count);
    for (const npr_keyed *p = keys; p < keys + piece_count; p++) {
        size_t end = c->high_of[p->index];
        for (size_t strip = first_open(skip, c->low_of[p->index]); strip < end; strip = first_open(skip, strip)) {
            least[strip] = p->key;
            skip[strip] = strip + 1;
        }
    }
    return least;
}

typedef struct {
    pieces all;
    npr_allocation *block;
} cutting;

/* Each strip lives from the earliest birth to the latest death of the pieces over it. */
static void cut_block(npr_call *call, void *data) {
    const cutting *job = data;
    pieces all = job->all;
    cuts c = cuts_of(call, all);
    npr_keyed *births = NPR_NEW_RAW(call, npr_keyed, all.count);
    npr_keyed *deaths = NPR_NEW_RAW(call, npr_keyed, all.count); /* negated, so that the latest is least */
    for (size_t i = 0; i < all.count; i++) {
        births[i] = (npr_keyed){all.items[i].lower, i};
        deaths[i] = (npr_keyed){-all.items[i].upper, i};
    }
    const int64_t *lowers = least_over(call, &c, births, all.count);
    const int64_t *uppers = least_over(call, &c, deaths, all.count);
    NPR_LIST(npr_strip) strips = {0};
    for (size_t k = 0; k + 1 < c.count; k++) {
        npr_strip strip = {.size = c.addresses[k + 1] - c.addresses[k], .lower = lowers[k], .upper = -uppers[k]};
        npr_strip *last = strips.count > 0 ? &strips.items[strips.count - 1] : NULL;
        bool is_gap = strip.upper == 0;
        if (last && (is_gap || (last->lower == strip.lower && last->upper == strip.upper)))
            last->size += strip.size;
        else
            *NPR_PUSH(call, strips) = strip;
    }
    job->block->strips = npr_keep(call, strips.items, strips.count * sizeof *strips.items);
    job->block->strip_count = strips.count;
}

static void give_strips(npr_call *call, pieces all, npr_allocation *block) {
    piece hull = all.items[0];
    bool all_alike = true;
    for (const piece *p = all.items; p < all.items + all.count; p++) {
        all_alike &= p->low == hull.low && p->high == hull.high;
        hull.lower = npr_min(hull.lower, p->lower);
        hull.upper = npr_max(hull.upper, p->upper);
    }
    block->first_op = hull.lower;
    block->last_op = hull.upper - 1;
    if (!all_alike) {
        npr_run_briefly(call, cut_block, &(cutting){all, block});
        return;
    }
    block->strips = npr_copy(call, &(npr_strip){hull.high - hull.low, hull.lower, hull.upper}, sizeof(npr_strip));
    block->strip_count = 1;
}

void npr_cut_strips(npr_attempt *attempt) {
    npr_call *call = attempt->context.call;
    NPR_LIST(npr_keyed) by_block = {0};
    for (size_t t = 0; t < attempt->context.graph->tensor_count; t++)
        if (npr_storage_of(attempt, t))
            *NPR_PUSH(call, by_block) = (npr_keyed){(int64_t)npr_block_of(attempt, t), t};
    npr_sort(call, by_block.items, by_block.count);
    pieces of_block = {0};
    for (size_t i = 0; i < by_block.count; i++) {
        int64_t block = by_block.items[i].key;
        add_pieces(attempt, by_block.items[i].index, &of_block);
        if (i + 1 == by_block.count || by_block.items[i + 1].key != block) {
            give_strips(call, of_block, &attempt->blocks.items[block].at);
            of_block.count = 0;
        }
    }
}
