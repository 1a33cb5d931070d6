/* The chips, and the commands that tell the host what to set up. */
#include "machine.h"

#include <string.h>

enum { KIB = 1024, MAX_OUTER_BYTES = 256 * KIB * KIB };

/* The sizes are the hardware's, so no stream can claim larger ones. */
static const chip GENERATIONS[] = {
    {
        .lanes = 8,
        .sizes = {[IMAGE] = 8 * KIB, [FILTERS] = 8 * KIB, [SCALES] = 2 * KIB, [SUMS] = 8 * KIB, [RESULTS] = 4 * KIB},
        .adder_reads = 1 << IMAGE | 1 << FILTERS,
    },
    {
        .lanes = 16,
        .sizes = {[IMAGE] = 16 * KIB,
                  [FILTERS] = 24 * KIB,
                  [SCALES] = 4 * KIB,
                  [SUMS] = 16 * KIB,
                  [RESULTS] = 8 * KIB,
                  [ADDEND] = 8 * KIB},
        .adder_reads = 1 << IMAGE | 1 << FILTERS | 1 << RESULTS | 1 << ADDEND,
    },
};

void power_up(machine *m, command *c) {
    int64_t generation = take_size(c, 8);
    if ((size_t)generation > sizeof GENERATIONS / sizeof *GENERATIONS)
        refuse(c, "there is no generation %d", (int)generation);
    m->chip = GENERATIONS[generation - 1];
    m->chip.sizes[ARENA] = take_number(c, 32);
    m->chip.sizes[ROM] = take_number(c, 32);
    for (int i = 0; i < MEMORY_COUNT; i++) {
        size_t size = (size_t)m->chip.sizes[i];
        if (size > MAX_OUTER_BYTES)
            refuse(c, "a memory has from 0 bytes to 256 MiB");
        m->memories[i] = memset(resized(NULL, size), m->rubbish, size);
    }
}

static span take_span(const machine *m, command *c, unsigned memories) {
    address at = take_address(c, memories);
    int64_t size = take_number(c, 32);
    return (span){reach(m, c, at, size), (size_t)size};
}

static void fill(const command *c, span place, span *source, const char *source_name) {
    if (place.size > source->size)
        refuse(c, "it takes %zu bytes, but only %zu are left of %s", place.size, source->size, source_name);
    memcpy(place.bytes, source->bytes, place.size);
    *source = (span){source->bytes + place.size, source->size - place.size};
}

void place_input(machine *m, command *c) {
    fill(c, take_span(m, c, 1 << ARENA), &m->inputs, "the input file");
}

void place_constant(machine *m, command *c) {
    fill(c, take_span(m, c, 1 << ROM), &m->constants, "the stream");
}

void note_output(machine *m, command *c) {
    m->outputs = resized(m->outputs, (m->output_count + 1) * sizeof *m->outputs);
    m->outputs[m->output_count++] = take_span(m, c, OUTER);
}
