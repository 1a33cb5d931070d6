/* The MAC array and the stage behind it. They reach only the buffers, where a pixel is always a whole block of lanes.
 */
#include "fixed_point.h"
#include "machine.h"

#include <string.h>

enum { SCALE_BYTES = 9 }; /* a channel's bias, multiplier and shift */

/* The outputs that a command works on, in the order block, row, column, lane. */
typedef struct {
    int64_t blocks, rows, columns, lanes, count;
} tile;

typedef struct {
    int64_t block, y, x, lane;
} spot;

static tile take_tile(const machine *m, command *c) {
    int64_t sizes[3];
    take_sizes(c, 16, 3, sizes);
    return (tile){sizes[0], sizes[1], sizes[2], m->chip.lanes, times(volume(sizes, 3), m->chip.lanes)};
}

static spot spot_of(const tile *t, int64_t output) {
    int64_t pixel = output / t->lanes;
    return (spot){pixel / t->columns / t->rows, pixel / t->columns % t->rows, pixel % t->columns, output % t->lanes};
}

static uint32_t *take_sums(const machine *m, command *c, const tile *t) {
    address at = take_address(c, 1 << SUMS);
    if (at.offset % 4 != 0)
        refuse(c, "sums must start on a multiple of 4");
    return reach(m, c, at, 4 * t->count);
}

/* ---- Windows: each adds to the sums of a tile ---- */

typedef struct {
    tile tile;
    uint32_t *sums;
    address image;
    int64_t taps[2], strides[2], dilations[2];
    int64_t height, width; /* of the image in the buffer: the tile with its halo */
} window;

static window take_window(const machine *m, command *c) {
    window w = {.tile = take_tile(m, c)};
    w.sums = take_sums(m, c, &w.tile);
    if (take_number(c, 8))
        memset(w.sums, 0, 4 * (size_t)w.tile.count);
    w.image = take_address(c, 1 << IMAGE);
    take_sizes(c, 16, 2, w.taps);
    take_sizes(c, 24, 2, w.strides);
    take_sizes(c, 24, 2, w.dilations);
    w.height = (w.tile.rows - 1) * w.strides[0] + (w.taps[0] - 1) * w.dilations[0] + 1;
    w.width = (w.tile.columns - 1) * w.strides[1] + (w.taps[1] - 1) * w.dilations[1] + 1;
    return w;
}

static const int8_t *reach_image(const machine *m, const command *c, const window *w, int64_t blocks) {
    return reach(m, c, w->image, volume((int64_t[]){blocks, w->height, w->width, w->tile.lanes}, 4));
}

/* Where in the image an output's tap reads a block. */
static int64_t under_tap(const window *w, spot at, int64_t block, int64_t tap) {
    int64_t y = at.y * w->strides[0] + tap / w->taps[1] * w->dilations[0];
    int64_t x = at.x * w->strides[1] + tap % w->taps[1] * w->dilations[1];
    return ((block * w->height + y) * w->width + x) * w->tile.lanes;
}

/* Filters are in the order output block, input block, tap, input lane, output lane. */
void convolve(machine *m, command *c) {
    window w = take_window(m, c);
    int64_t lanes = w.tile.lanes, taps = volume(w.taps, 2), depth = take_size(c, 16), zeros[2];
    const int8_t *image = reach_image(m, c, &w, depth);
    int64_t filter_bytes = volume((int64_t[]){w.tile.blocks, depth, taps, lanes, lanes}, 5);
    const int8_t *filters = reach(m, c, take_address(c, 1 << FILTERS), filter_bytes);
    take_numbers(c, 8, 2, zeros);
    for (int64_t first = 0; first < w.tile.count; first += lanes) {
        spot at = spot_of(&w.tile, first);
        const int8_t *weight = filters + at.block * depth * taps * lanes * lanes;
        for (int64_t k = 0; k < depth * taps; k++) {
            const int8_t *pixel = image + under_tap(&w, at, k / taps, k % taps);
            for (int64_t in = 0; in < lanes; in++)
                for (int64_t out = 0; out < lanes; out++)
                    w.sums[first + out] += (uint32_t)((pixel[in] - zeros[0]) * (*weight++ - zeros[1]));
        }
    }
}

/* Filters are in the order block, tap, lane. */
void depthwise(machine *m, command *c) {
    window w = take_window(m, c);
    int64_t lanes = w.tile.lanes, taps = volume(w.taps, 2);
    const int8_t *image = reach_image(m, c, &w, w.tile.blocks);
    const int8_t *filters = reach(m, c, take_address(c, 1 << FILTERS), times(w.tile.blocks * lanes, taps));
    int64_t zero = take_number(c, 8);
    for (int64_t i = 0; i < w.tile.count; i++) {
        spot at = spot_of(&w.tile, i);
        for (int64_t tap = 0; tap < taps; tap++)
            w.sums[i] += (uint32_t)((image[under_tap(&w, at, at.block, tap) + at.lane] - zero) *
                                    filters[(at.block * taps + tap) * lanes + at.lane]);
    }
}

void pool(machine *m, command *c) {
    window w = take_window(m, c);
    const int8_t *image = reach_image(m, c, &w, w.tile.blocks);
    for (int64_t i = 0; i < w.tile.count; i++) {
        spot at = spot_of(&w.tile, i);
        for (int64_t tap = 0; tap < w.taps[0] * w.taps[1]; tap++)
            w.sums[i] += (uint32_t)image[under_tap(&w, at, at.block, tap) + at.lane];
    }
}

/* ---- The output stage: each makes the results of a tile ---- */

typedef struct {
    tile tile;
    int8_t *results;
    int64_t zero, bounds[2];
} stage;

static stage take_stage(const machine *m, command *c) {
    stage s = {.tile = take_tile(m, c)};
    s.results = reach(m, c, take_address(c, 1 << RESULTS), s.tile.count);
    s.zero = take_number(c, 8);
    take_numbers(c, 8, 2, s.bounds);
    return s;
}

static void put(const stage *s, int64_t output, int64_t value) {
    s->results[output] = (int8_t)clamped(value + s->zero, s->bounds[0], s->bounds[1]);
}

void rescale(machine *m, command *c) {
    stage s = take_stage(m, c);
    const uint32_t *sums = take_sums(m, c, &s.tile);
    const uint8_t *scales = reach(m, c, take_address(c, 1 << SCALES), s.tile.blocks * s.tile.lanes * SCALE_BYTES);
    for (int64_t i = 0; i < s.tile.count; i++) {
        spot at = spot_of(&s.tile, i);
        const uint8_t *scale = scales + (at.block * s.tile.lanes + at.lane) * SCALE_BYTES;
        put(&s, i, scaled(sums[i] + signed_at(scale, 32), signed_at(scale + 4, 32), signed_at(scale + 8, 8)));
    }
}

/* Divides each sum by the number of its taps that lay inside the image. */
void average(machine *m, command *c) {
    stage s = take_stage(m, c);
    const uint32_t *sums = take_sums(m, c, &s.tile);
    int64_t size[2], origin[2], kernel[2], strides[2];
    take_sizes(c, 24, 2, size);
    take_numbers(c, 24, 2, origin);
    take_sizes(c, 24, 2, kernel);
    take_sizes(c, 24, 2, strides);
    for (int64_t i = 0; i < s.tile.count; i++) {
        spot at = spot_of(&s.tile, i);
        int64_t sum = wrapped(sums[i]), inside = 1;
        for (int axis = 0; axis < 2; axis++) {
            int64_t first = origin[axis] + (axis == 0 ? at.y : at.x) * strides[axis];
            inside *= clamped(first + kernel[axis], 0, size[axis]) - clamped(first, 0, size[axis]);
        }
        put(&s, i, inside == 0 ? 0 : (sum + (sum > 0 ? inside : -inside) / 2) / inside);
    }
}

void add(machine *m, command *c) {
    stage s = take_stage(m, c);
    const int8_t *terms[2];
    int64_t zeros[2], multipliers[3], shifts[3];
    for (int k = 0; k < 2; k++)
        terms[k] = reach(m, c, take_address(c, m->chip.adder_reads), s.tile.count);
    take_numbers(c, 8, 2, zeros);
    take_numbers(c, 32, 3, multipliers);
    take_numbers(c, 8, 3, shifts);
    for (int64_t i = 0; i < s.tile.count; i++) {
        int64_t sum = 0;
        for (int k = 0; k < 2; k++)
            sum += scaled((terms[k][i] - zeros[k]) * (1 << 20), multipliers[k], shifts[k]);
        put(&s, i, scaled(sum, multipliers[2], shifts[2]));
    }
}
