/* The DMA engine. It moves boxes between the outer memory and the buffers, and strided bytes within the outer memory.
 */
#include "machine.h"

#include <string.h>

enum { BOX_RANK = 4, MAX_RANK = 20 };

/* Steps an index through its extents, the last axis fastest. False after the end. */
static bool advance(int64_t *index, const int64_t *extents, int64_t rank) {
    while (rank-- > 0) {
        if (++index[rank] < extents[rank])
            return true;
        index[rank] = 0;
    }
    return false;
}

/* A box of a tensor's cells, which may hang over its edges. In the buffer the cells are `pitch` bytes apart. */
typedef struct {
    uint8_t *tensor, *buffer;
    int64_t shape[BOX_RANK], cell, origin[BOX_RANK], extents[BOX_RANK], pitch;
} box;

static box take_box(const machine *m, command *c, unsigned tensor_memories, unsigned buffer_memories) {
    box b;
    address buffer = take_address(c, buffer_memories);
    address tensor = take_address(c, tensor_memories);
    take_sizes(c, 24, BOX_RANK, b.shape);
    b.cell = take_size(c, 16);
    take_numbers(c, 24, BOX_RANK, b.origin);
    take_sizes(c, 16, BOX_RANK, b.extents);
    b.pitch = take_size(c, 16);
    if (b.cell > b.pitch || b.pitch % m->chip.lanes != 0)
        refuse(c, "the pitch must be a multiple of the lanes, and hold a cell");
    b.tensor = reach(m, c, tensor, times(volume(b.shape, BOX_RANK), b.cell));
    b.buffer = reach(m, c, buffer, times(volume(b.extents, BOX_RANK), b.pitch));
    return b;
}

/* NULL outside the tensor. */
static uint8_t *cell_at(const box *b, const int64_t *index) {
    int64_t number = 0;
    for (int axis = 0; axis < BOX_RANK; axis++) {
        int64_t place = b->origin[axis] + index[axis];
        if (place < 0 || place >= b->shape[axis])
            return NULL;
        number = number * b->shape[axis] + place;
    }
    return b->tensor + number * b->cell;
}

void load(machine *m, command *c) {
    box b = take_box(m, c, OUTER, LOADABLE);
    int fill = (int)take_number(c, 8);
    int64_t index[BOX_RANK] = {0};
    do {
        const uint8_t *cell = cell_at(&b, index);
        memset(b.buffer, fill, (size_t)b.pitch);
        if (cell) {
            memcpy(b.buffer, cell, (size_t)b.cell);
            m->bytes_read += b.cell;
        }
        b.buffer += b.pitch;
    } while (advance(index, b.extents, BOX_RANK));
}

void store(machine *m, command *c) {
    box b = take_box(m, c, 1 << ARENA, 1 << RESULTS);
    int64_t index[BOX_RANK] = {0};
    do {
        uint8_t *cell = cell_at(&b, index);
        if (cell) {
            memcpy(cell, b.buffer, (size_t)b.cell);
            m->bytes_written += b.cell;
        }
        b.buffer += b.pitch;
    } while (advance(index, b.extents, BOX_RANK));
}

typedef struct {
    int64_t rank, extents[MAX_RANK], index[MAX_RANK];
} walk;

typedef struct {
    address start;
    int64_t strides[MAX_RANK];
} side;

static walk take_walk(const machine *m, command *c) {
    walk w = {.rank = take_size(c, 8)};
    if (w.rank > MAX_RANK)
        refuse(c, "it has more than %d axes", MAX_RANK);
    take_sizes(c, 32, w.rank, w.extents);
    if (volume(w.extents, w.rank) > m->chip.sizes[ARENA])
        refuse(c, "it writes more bytes than the arena has");
    return w;
}

static side take_side(command *c, const walk *w, unsigned memories) {
    side s = {.start = take_address(c, memories)};
    take_numbers(c, 32, w->rank, s.strides);
    return s;
}

static uint8_t *byte_at(const machine *m, const command *c, const walk *w, const side *s) {
    address at = s->start;
    for (int64_t axis = 0; axis < w->rank; axis++)
        at.offset += w->index[axis] * s->strides[axis];
    return reach(m, c, at, 1);
}

void copy(machine *m, command *c) {
    walk w = take_walk(m, c);
    side to = take_side(c, &w, 1 << ARENA);
    side from = take_side(c, &w, OUTER);
    do {
        uint8_t byte = *byte_at(m, c, &w, &from);
        *byte_at(m, c, &w, &to) = byte;
        m->bytes_read++;
        m->bytes_written++;
    } while (advance(w.index, w.extents, w.rank));
}

void clear(machine *m, command *c) {
    walk w = take_walk(m, c);
    side to = take_side(c, &w, 1 << ARENA);
    do {
        *byte_at(m, c, &w, &to) = 0;
        m->bytes_written++;
    } while (advance(w.index, w.extents, w.rank));
}
