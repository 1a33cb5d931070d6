#include "tiling/tiler.h"

#include "core/checked.h"
#include "core/text.h"

#include <string.h>

enum { MAX_TRIALS = 100 };

typedef struct {
    npr_value purpose, number, box;
    int64_t cut;
    /* What the decision tile_buffers gives. */
    const npr_list *widths, *most;
    int64_t room, alignment, spaced, sets;
    bool padded;
} tiling;

static int64_t times(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static int64_t aligned(const tiling *t, int64_t bytes) {
    return npr_saturating_add(bytes, npr_padding(bytes, t->alignment));
}

static int64_t rows_of(const int64_t *extents, size_t rank) {
    int64_t rows = 1;
    for (size_t a = 0; a + 1 < rank; a++)
        rows = times(rows, extents[a]);
    return rows;
}

static int64_t buffer_size(const tiling *t, size_t buffer, int64_t rows, int64_t columns) {
    int64_t line = times(t->widths->items[buffer].integer, columns);
    return aligned(t, times(t->padded ? aligned(t, line) : line, rows));
}

/* The one calculation of a tile's layout, for the search and for what is emitted. Gives the bytes of a set of buffers,
 * which saturate, and notes each in the lists if there are any. */
static int64_t lay_out(const tiling *t, const int64_t *extents, npr_list *offsets, npr_list *sizes) {
    size_t rank = t->box.list->count;
    int64_t rows = rows_of(extents, rank);
    size_t spaced = (size_t)npr_min(t->spaced, (int64_t)t->widths->count);
    int64_t distance = 0;
    int64_t end = 0;
    for (size_t i = 0; i < spaced; i++)
        distance = npr_max(distance, buffer_size(t, i, rows, extents[rank - 1]));
    for (size_t i = 0; i < t->widths->count; i++) {
        int64_t size = buffer_size(t, i, rows, extents[rank - 1]);
        if (offsets) {
            offsets->items[i] = npr_integer_value(end);
            sizes->items[i] = npr_integer_value(size);
        }
        end = npr_saturating_add(end, i + 1 < spaced ? distance : size);
    }
    return end;
}

/* Shrinks `extents` to the largest tile within them that has room and rows enough. False if there is none. */
static bool shrink(npr_call *call, const tiling *t, int64_t *extents, int64_t room, int64_t most_rows) {
    size_t rank = t->box.list->count;
    int64_t *bounds = npr_copy(call, extents, rank * sizeof *extents);
    for (size_t a = 0; a < rank; a++)
        extents[a] = 1;
    for (size_t a = rank; a-- > 0;) {
        int64_t least = 0;
        for (int64_t most = bounds[a]; least < most;) {
            extents[a] = most - (most - least) / 2;
            npr_charge(call, t->widths->count);
            if (rows_of(extents, rank) <= most_rows && times(lay_out(t, extents, NULL, NULL), t->sets) <= room)
                least = extents[a];
            else
                most = extents[a] - 1;
        }
        extents[a] = least;
        if (least < t->box.list->items[a].integer)
            return least > 0;
    }
    return true;
}

NPR_SOURCE(tile, NPR_MEMBER(npr_tile, extents), NPR_MEMBER_AS(tile_rows, npr_tile, rows), NPR_MEMBER(npr_tile, columns),
           NPR_MEMBER(npr_tile, first), NPR_MEMBER(npr_tile, count), NPR_MEMBER(npr_tile, offsets),
           NPR_MEMBER(npr_tile, sizes), NPR_MEMBER(npr_tile, buffer_bytes), NPR_MEMBER(npr_tile, scratch_offset));

static npr_record *tile_facts(npr_call *call, npr_record *whole, const int64_t *extents) {
    const tiling *t = npr_subject_of(whole);
    size_t rank = t->box.list->count;
    npr_list *offsets = npr_new_list(call, t->widths->count);
    npr_list *sizes = npr_new_list(call, t->widths->count);
    int64_t bytes = lay_out(t, extents, offsets, sizes);
    npr_tile tile = {npr_integers_value(call, extents, rank),
                     rows_of(extents, rank),
                     extents[rank - 1],
                     .count = 1,
                     npr_list_value(offsets),
                     npr_list_value(sizes),
                     bytes,
                     bytes * t->sets};
    npr_record *record = npr_new_record(call, &npr_tile_source, npr_copy(call, &tile, sizeof tile), whole);
    npr_label_record(record, call->op, npr_format(call, "tile of %" PRId64 " rows", tile.rows));
    return record;
}

static bool obey_limits(npr_call *call, npr_record *whole, int64_t *extents) {
    const tiling *t = npr_subject_of(whole);
    npr_record *tile = tile_facts(call, whole, extents);
    int64_t room = t->room - npr_ask(call, tile, "scratch").integer;
    return shrink(call, t, extents, room, npr_ask(call, tile, "most_rows").integer);
}

/* Shrinks `extents` until the limits hold, which may change with the tile. Only a trial that leaves none is traced. */
static bool settle(npr_call *call, npr_record *whole, int64_t *extents) {
    const tiling *t = npr_subject_of(whole);
    size_t size = t->box.list->count * sizeof *extents;
    npr_listener listener = call->listener;
    for (int trials = 0; trials < MAX_TRIALS; trials++) {
        int64_t *tried = npr_copy(call, extents, size);
        call->listener.trace = NULL;
        bool found = obey_limits(call, whole, extents);
        call->listener = listener;
        if (!found && listener.trace)
            obey_limits(call, whole, tried);
        if (!found || memcmp(tried, extents, size) == 0)
            return found;
    }
    npr_fail(call, NPR_BAD_RULES, "the limits and the scratch size do not settle on a tile");
}

static int64_t *largest_allowed(npr_call *call, npr_record *whole, tiling *t) {
    t->room = npr_ask(call, whole, "room").integer;
    t->widths = npr_ask(call, whole, "widths").list;
    t->most = npr_ask(call, whole, "most").list;
    t->alignment = npr_ask(call, whole, "alignment").integer;
    t->spaced = npr_ask(call, whole, "spaced").integer;
    t->sets = npr_ask(call, whole, "sets").integer;
    t->padded = npr_ask(call, whole, "padded").integer;
    for (size_t i = 0; i < t->widths->count; i++)
        if (t->widths->items[i].integer < 0)
            npr_fail(call, NPR_BAD_RULES, "tile_buffers gives a negative width");
    size_t rank = t->box.list->count;
    int64_t *extents = npr_integers_of(call, t->box.list);
    for (size_t inner = 1; inner <= rank && t->most->count > 0; inner++)
        extents[rank - inner] = npr_min(extents[rank - inner],
                                        inner <= t->most->count ? t->most->items[t->most->count - inner].integer : 1);
    return extents;
}

/* The whole tiles, and then the shorter last one if there is one. */
static npr_value tiles_of(const npr_question *q) {
    npr_call *call = q->call;
    tiling *t = q->subject;
    size_t rank = t->box.list->count;
    int64_t *extents = largest_allowed(call, q->record, t);
    npr_list *tiles = npr_new_list(call, 2);
    tiles->count = 0;
    if (!shrink(call, t, extents, t->room, INT64_MAX) || !settle(call, q->record, extents))
        return npr_list_value(tiles);
    for (t->cut = (int64_t)rank - 1; t->cut > 0 && extents[t->cut] == t->box.list->items[t->cut].integer;)
        t->cut--;
    int64_t length = t->box.list->items[t->cut].integer;
    int64_t *tail = npr_copy(call, extents, rank * sizeof *extents);
    int64_t rest = tail[t->cut] = length % extents[t->cut];
    int64_t *settled = npr_copy(call, tail, rank * sizeof *tail);
    if (rest > 0 && (!settle(call, q->record, settled) || memcmp(settled, tail, rank * sizeof *tail) != 0))
        return npr_list_value(tiles);
    tiles->items[tiles->count++] = npr_record_value(tile_facts(call, q->record, extents));
    ((npr_tile *)npr_subject_of(tiles->items[0].record))->count = length / extents[t->cut];
    if (rest > 0) {
        tiles->items[tiles->count++] = npr_record_value(tile_facts(call, q->record, tail));
        ((npr_tile *)npr_subject_of(tiles->items[1].record))->first = length - rest;
    }
    return npr_list_value(tiles);
}

static npr_value cut_of(const npr_question *q) {
    npr_ask(q->call, q->record, "tiles");
    return npr_integer_value(((const tiling *)q->subject)->cut);
}

NPR_SOURCE(tiling, NPR_MEMBER(tiling, purpose), NPR_MEMBER(tiling, number), NPR_MEMBER(tiling, box),
           NPR_GETTER(tiles, tiles_of), NPR_GETTER(cut, cut_of));

npr_value npr_tile_box(const npr_question *q) {
    tiling t = {.purpose = q->arguments[0], .number = q->arguments[1], .box = q->arguments[2]};
    npr_limit(q->call, t.box.list->count, NPR_MAX_RANK, "axes in a box");
    bool empty = t.box.list->count == 0;
    for (size_t a = 0; a < t.box.list->count; a++)
        empty |= t.box.list->items[a].integer < 1;
    if (empty)
        npr_fail(q->call, NPR_BAD_RULES, "a box that is to be tiled needs an axis, and extents of at least 1");
    return npr_record_value(npr_new_record(q->call, &npr_tiling_source, npr_copy(q->call, &t, sizeof t), q->record));
}
