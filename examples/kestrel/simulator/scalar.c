/* A small scalar unit in the DMA engine's queue. It has no buffer, so a softmax reads each row three times. */
#include "fixed_point.h"
#include "machine.h"

void lookup(machine *m, command *c) {
    int64_t count = take_size(c, 32);
    uint8_t *out = reach(m, c, take_address(c, 1 << ARENA), count);
    const uint8_t *in = reach(m, c, take_address(c, OUTER), count);
    const uint8_t *table = reach(m, c, take_address(c, 1 << ROM), 256);
    for (int64_t i = 0; i < count; i++)
        out[i] = table[in[i]];
    m->bytes_read += 2 * count;
    m->bytes_written += count;
}

static int64_t saturated(int64_t value) {
    return clamped(value, INT32_MIN, INT32_MAX);
}

/* 1 / (1 + a) for a fraction a from 0 to 1, by three of Newton's steps. */
static int64_t reciprocal(int64_t a) {
    int64_t half = (a + ((int64_t)1 << 31)) >> 1;
    int64_t x = 1515870810 + high_product(half, -1010580540);
    for (int step = 0; step < 3; step++)
        x += saturated(4 * high_product(x, (1 << 29) - high_product(half, x)));
    return saturated(2 * x);
}

static void softmax_row(const int8_t *in, int8_t *out, int64_t length, const uint8_t *exponentials) {
    int8_t peak = INT8_MIN;
    for (int64_t i = 0; i < length; i++)
        if (in[i] > peak)
            peak = in[i];
    int64_t total = 0;
    for (int64_t i = 0; i < length; i++)
        total += rounded_shift(signed_at(exponentials + 4 * (peak - in[i]), 32), 12);
    total = clamped(total, 1, UINT32_MAX);
    int zeros = __builtin_clz((uint32_t)total);
    int64_t inverse = reciprocal((total << zeros) - ((int64_t)1 << 31));
    for (int64_t i = 0; i < length; i++) {
        int64_t share = high_product(inverse, signed_at(exponentials + 4 * (peak - in[i]), 32));
        out[i] = (int8_t)clamped(rounded_shift(share, 35 - zeros) - 128, INT8_MIN, INT8_MAX);
    }
}

void softmax(machine *m, command *c) {
    int64_t rows = take_size(c, 32);
    int64_t length = take_size(c, 32);
    int8_t *out = reach(m, c, take_address(c, 1 << ARENA), rows * length);
    const int8_t *in = reach(m, c, take_address(c, OUTER), rows * length);
    const uint8_t *exponentials = reach(m, c, take_address(c, 1 << ROM), 256 * 4);
    for (int64_t row = 0; row < rows; row++)
        softmax_row(in + row * length, out + row * length, length, exponentials);
    m->bytes_read += rows * length * (3 + 2 * 4); /* two of the passes also read an entry of the table */
    m->bytes_written += rows * length;
}
