#include "tiling/tiler.h"

#include "core/checked.h"
#include "core/text.h"
#include "tiling/search.h"

typedef struct {
    npr_value purpose, number, box;
    int64_t cut;
    /* What the decision tile_buffers gives. */
    const npr_list *widths, *most;
    int64_t room, alignment, spaced, sets;
    bool padded;
} tiling;

static int64_t aligned(const tiling *t, int64_t bytes) {
    return npr_saturating_add(bytes, npr_padding(bytes, t->alignment));
}

static int64_t rows_of(const int64_t *extents, size_t rank) {
    int64_t rows = 1;
    for (size_t a = 0; a + 1 < rank; a++)
        rows = npr_saturating_multiply(rows, extents[a]);
    return rows;
}

static int64_t buffer_size(const tiling *t, size_t buffer, int64_t rows, int64_t columns) {
    int64_t line = npr_saturating_multiply(t->widths->items[buffer].integer, columns);
    return aligned(t, npr_saturating_multiply(t->padded ? aligned(t, line) : line, rows));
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

NPR_SOURCE(tile, NPR_MEMBER(npr_tile, extents), NPR_MEMBER_AS(tile_rows, npr_tile, rows), NPR_MEMBER(npr_tile, columns),
           NPR_MEMBER(npr_tile, first), NPR_MEMBER(npr_tile, count), NPR_MEMBER(npr_tile, offsets),
           NPR_MEMBER(npr_tile, sizes), NPR_MEMBER(npr_tile, buffer_bytes), NPR_MEMBER(npr_tile, scratch_offset));

static npr_record *tile_facts(npr_call *call, npr_record *whole, const int64_t *extents) {
    const tiling *t = npr_subject_of(whole);
    size_t rank = t->box.list->count;
    npr_list *offsets = npr_new_list(call, t->widths->count);
    npr_list *sizes = npr_new_list(call, t->widths->count);
    int64_t bytes = lay_out(t, extents, offsets, sizes);
    npr_tile tile = {.extents = npr_integers_value(call, extents, rank),
                     .rows = rows_of(extents, rank),
                     .columns = extents[rank - 1],
                     .count = 1,
                     .offsets = npr_list_value(offsets),
                     .sizes = npr_list_value(sizes),
                     .buffer_bytes = bytes,
                     .scratch_offset = npr_multiply(call, bytes, t->sets)};
    npr_record *record = npr_new_record(call, &npr_tile_source, npr_copy(call, &tile, sizeof tile), whole);
    npr_label_record(record, call->op, npr_format(call, "tile of %" PRId64 " rows", tile.rows));
    return record;
}

/* ---- The search has one variable: a tile's number, from 1, among all tiles in the order of their sizes ---- */

/* What the decision tile_limits gives. */
typedef struct {
    int64_t scratch, most_rows;
} limits;

typedef struct {
    npr_call *call;
    npr_record *whole;
    const int64_t *largest; /* extents */
    int64_t *extents;       /* of the tile in hand */
    const limits *assumed;  /* for every tile; or NULL, if each is asked for its own */
    int64_t latest;         /* the number of the tile that was asked last, and what it gave */
    limits latest_limits;
} tile_search;

/* Sets the extents of the tile with this number, or else of the largest tile. Gives that tile's number, or 0 if
 * `most` allows none. */
static int64_t take_tile(const tile_search *s, int64_t number) {
    const npr_list *box = ((const tiling *)npr_subject_of(s->whole))->box.list;
    int64_t reached = 1;
    bool inner_are_whole = true;
    for (size_t a = box->count; a-- > 0;) {
        if (inner_are_whole && s->largest[a] < 1)
            return 0;
        s->extents[a] = inner_are_whole ? 1 + npr_min(s->largest[a] - 1, number - reached) : 1;
        reached += s->extents[a] - 1;
        inner_are_whole &= s->extents[a] == box->items[a].integer;
    }
    return reached;
}

static limits limits_of(npr_call *call, npr_record *whole, const int64_t *extents) {
    npr_record *tile = tile_facts(call, whole, extents);
    return (limits){npr_ask(call, tile, "scratch").integer, npr_ask(call, tile, "most_rows").integer};
}

/* Trials are not traced. */
static limits try_limits(npr_call *call, npr_record *whole, const int64_t *extents) {
    npr_listener listener = npr_stop_tracing(call);
    limits found = limits_of(call, whole, extents);
    call->listener = listener;
    return found;
}

static bool is_within(npr_call *call, const tiling *t, const int64_t *extents, limits given) {
    npr_charge(call, t->widths->count);
    return rows_of(extents, t->box.list->count) <= given.most_rows &&
           npr_saturating_multiply(lay_out(t, extents, NULL, NULL), t->sets) <= t->room - given.scratch;
}

static limits own_limits(tile_search *s, int64_t number) {
    take_tile(s, number);
    if (s->latest != number)
        s->latest_limits = try_limits(s->call, s->whole, s->extents);
    s->latest = number;
    return s->latest_limits;
}

static bool fits(tile_search *s, int64_t number) {
    limits given = s->assumed ? *s->assumed : own_limits(s, number);
    take_tile(s, number);
    return is_within(s->call, npr_subject_of(s->whole), s->extents, given);
}

static npr_optional bound_of_tiles(void *data, const npr_interval *numbers) {
    return (npr_optional){fits(data, numbers->least), -numbers->most};
}

static npr_optional cost_of_tile(void *data, const int64_t *number) {
    return (npr_optional){fits(data, *number), -*number};
}

/* The number of the largest tile that fits, after `known` and up to `last`; or else `known`. */
static int64_t largest_fitting(tile_search *s, const limits *assumed, int64_t known, int64_t last) {
    if (known == last)
        return known;
    npr_candidates numbers = {.first = known + 1, .step = 1, .count = last - known};
    s->assumed = assumed;
    npr_grid_problem problem = {.variables = &numbers,
                                .variable_count = 1,
                                .bound = bound_of_tiles,
                                .cost = cost_of_tile,
                                .data = s,
                                .budget = INT64_MAX};
    npr_grid_point best = npr_search_grid(&problem);
    return best.cost.given ? best.values[0] : known;
}

/* Asking for a tile's limits can take a whole concat request. So the search first takes there to be none, and then
 * takes those of the tile so found for all. Mostly that is right, and the last search ends at its first question. */
static bool find_tile(tile_search *s) {
    int64_t roomy = largest_fitting(s, &(limits){0, INT64_MAX}, 0, take_tile(s, INT64_MAX));
    if (roomy == 0)
        return false;
    limits of_roomy = own_limits(s, roomy);
    int64_t guess = largest_fitting(s, &of_roomy, 0, roomy);
    s->assumed = NULL;
    int64_t best = largest_fitting(s, NULL, guess > 0 && fits(s, guess) ? guess : 0, roomy);
    take_tile(s, npr_max(best, 1));
    if (best == 0 && s->call->listener.trace)
        limits_of(s->call, s->whole, s->extents); /* which shows why not even the smallest fits */
    return best > 0;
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
    /* `most` lines up with the box at the right, and allows 1 on the axes that it leaves out. */
    for (size_t inner = 1; inner <= rank && t->most->count > 0; inner++) {
        int64_t most = inner <= t->most->count ? t->most->items[t->most->count - inner].integer : 1;
        extents[rank - inner] = npr_min(extents[rank - inner], most);
    }
    return extents;
}

/* The whole tiles, and then the shorter last one if there is one. */
static npr_value tiles_of(const npr_question *q) {
    npr_call *call = q->call;
    tiling *t = q->subject;
    size_t rank = t->box.list->count;
    int64_t *extents = NPR_NEW_RAW(call, int64_t, rank);
    tile_search s = {call, q->record, largest_allowed(call, q->record, t), .extents = extents};
    npr_list *tiles = npr_new_list(call, 2);
    tiles->count = 0;
    if (!find_tile(&s))
        return npr_list_value(tiles);
    t->cut = (int64_t)rank - 1;
    while (t->cut > 0 && extents[t->cut] == t->box.list->items[t->cut].integer)
        t->cut--;
    int64_t length = t->box.list->items[t->cut].integer;
    int64_t *tail = npr_copy(call, extents, rank * sizeof *extents);
    int64_t rest = length % extents[t->cut];
    tail[t->cut] = rest;
    if (rest > 0 && !is_within(call, t, tail, try_limits(call, q->record, tail)))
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
