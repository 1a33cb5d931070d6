/* A simulator of Kestrel. It knows the commands of ../README.md, and nothing of networks or of npurules. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first two are the outer memory. The rest are the buffers on the chip. */
typedef enum { ARENA, ROM, IMAGE, FILTERS, SCALES, SUMS, RESULTS, ADDEND, MEMORY_COUNT } memory;

/* Sets of memories. */
enum { OUTER = 1 << ARENA | 1 << ROM, LOADABLE = 1 << IMAGE | 1 << FILTERS | 1 << SCALES | 1 << ADDEND };

typedef struct {
    int64_t lanes;
    int64_t sizes[MEMORY_COUNT];
    unsigned adder_reads; /* the memories that are wired to the adder */
} chip;

typedef struct {
    uint8_t *bytes;
    size_t size;
} span;

typedef struct {
    chip chip;
    uint8_t *memories[MEMORY_COUNT];
    uint8_t rubbish;        /* what they hold at first */
    span inputs, constants; /* what is still to be put in place */
    span *outputs;
    size_t output_count;
    int64_t bytes_read, bytes_written; /* of the outer memory, besides the commands */
    int64_t command_bytes;
    int64_t bytes_beside; /* those read and written while the array had work */
} machine;

/* The fields of a command that are still to be read. */
typedef struct {
    const char *name;
    size_t position; /* of the command in the stream */
    const uint8_t *next, *end;
} command;

typedef struct {
    memory memory;
    int64_t offset;
} address;

/* ---- fields.c. Whatever is wrong with a command ends the program. ---- */

_Noreturn void refuse(const command *c, const char *format, ...) __attribute__((format(printf, 2, 3)));

void *resized(void *bytes, size_t size);

int64_t signed_at(const uint8_t *bytes, int bits);
int64_t take_number(command *c, int bits);
void take_numbers(command *c, int bits, int64_t count, int64_t *numbers);
/* A number that must be at least 1. */
int64_t take_size(command *c, int bits);
void take_sizes(command *c, int bits, int64_t count, int64_t *sizes);
address take_address(command *c, unsigned allowed_memories);

/* A product of sizes, or some number beyond any memory. */
int64_t times(int64_t a, int64_t b);
int64_t volume(const int64_t *sizes, int64_t count);

/* So many bytes from an address on, which must all lie in its memory. */
void *reach(const machine *m, const command *c, address at, int64_t bytes);

/* ---- The commands: a line each for host.c, dma.c, scalar.c and array.c ---- */

typedef void operation(machine *m, command *c);

operation power_up, place_input, place_constant, note_output;
operation load, store, copy, clear;
operation lookup, softmax;
operation convolve, depthwise, pool, rescale, average, add;

/* ---- stream.c ---- */

/* Between two waits, all of the DMA engine's commands run before the array's, or all after. */
typedef enum { DMA_EARLY, DMA_LATE } timing;

machine run_stream(span stream, span inputs, timing timing);
