/* Reads the fields of a command, and checks the addresses in them. */
#include "machine.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { OFFSET_BITS = 28 };

static const char *const MEMORY_NAMES[] = {"arena", "rom", "image", "filters", "scales", "sums", "results", "addend"};

void refuse(const command *c, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("kestrel: ", stderr);
    if (c)
        fprintf(stderr, "%s at byte %zu: ", c->name, c->position);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void *resized(void *bytes, size_t size) {
    void *grown = realloc(bytes, size + 1);
    if (!grown)
        refuse(NULL, "out of memory");
    return grown;
}

int64_t signed_at(const uint8_t *bytes, int bits) {
    int64_t value = 0;
    for (int i = 0; i < bits / 8; i++)
        value |= (int64_t)bytes[i] << 8 * i;
    return value >> (bits - 1) ? value - ((int64_t)1 << bits) : value;
}

int64_t take_number(command *c, int bits) {
    if (c->end - c->next < bits / 8)
        refuse(c, "it is too short for its fields");
    c->next += bits / 8;
    return signed_at(c->next - bits / 8, bits);
}

void take_numbers(command *c, int bits, int64_t count, int64_t *numbers) {
    for (int64_t i = 0; i < count; i++)
        numbers[i] = take_number(c, bits);
}

int64_t take_size(command *c, int bits) {
    int64_t size = take_number(c, bits);
    if (size < 1)
        refuse(c, "a size is %" PRId64 ", but must be at least 1", size);
    return size;
}

void take_sizes(command *c, int bits, int64_t count, int64_t *sizes) {
    for (int64_t i = 0; i < count; i++)
        sizes[i] = take_size(c, bits);
}

address take_address(command *c, unsigned allowed_memories) {
    uint32_t word = (uint32_t)take_number(c, 32);
    uint32_t number = word >> OFFSET_BITS;
    if (!(allowed_memories >> number & 1))
        refuse(c, "it cannot use the memory %s there", number < MEMORY_COUNT ? MEMORY_NAMES[number] : "?");
    return (address){(memory)number, word & ((1 << OFFSET_BITS) - 1)};
}

int64_t times(int64_t a, int64_t b) {
    const int64_t beyond = (int64_t)1 << 48;
    return b > 0 && a > beyond / b ? beyond : a * b;
}

int64_t volume(const int64_t *sizes, int64_t count) {
    int64_t product = 1;
    for (int64_t i = 0; i < count; i++)
        product = times(product, sizes[i]);
    return product;
}

void *reach(const machine *m, const command *c, address at, int64_t bytes) {
    int64_t size = m->chip.sizes[at.memory];
    if (at.offset < 0 || bytes < 0 || at.offset + bytes > size)
        refuse(c, "it needs bytes %" PRId64 " to %" PRId64 " of %s, which has %" PRId64, at.offset, at.offset + bytes,
               MEMORY_NAMES[at.memory], size);
    return m->memories[at.memory] + at.offset;
}
