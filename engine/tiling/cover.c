/* Whether moves write each element of their outputs exactly once, in a time that does not grow with the elements.
 *
 * Let the element at position i stand for x^i. A move then stands for x^offset times a geometric series for each axis,
 * and the moves cover an output exactly if their sum is the series of all its positions. The two polynomials are
 * compared at one point, modulo a prime of 61 bits. So a sound family is never refused, and an unsound one passes with
 * a chance of about one in 2^61. */
#include "tiling/moves.h"

static const uint64_t prime = (UINT64_C(1) << 61) - 1;
static const uint64_t point = UINT64_C(0x12f3a9c57d4e6b85);

static uint64_t plus(uint64_t a, uint64_t b) {
    return a + b >= prime ? a + b - prime : a + b;
}

static uint64_t times(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return plus((uint64_t)product & prime, (uint64_t)(product >> 61));
}

static uint64_t power(int64_t exponent) {
    uint64_t result = 1;
    for (uint64_t square = point; exponent > 0; exponent /= 2, square = times(square, square))
        if (exponent % 2)
            result = times(result, square);
    return result;
}

/* 1 + ratio + ... + ratio^(count - 1). An even number of terms is (1 + ratio) times half as many in ratio^2. */
static uint64_t series(uint64_t ratio, int64_t count) {
    if (count <= 1)
        return (uint64_t)count;
    uint64_t pairs = times(plus(1, ratio), series(times(ratio, ratio), count / 2));
    return count % 2 ? plus(1, times(ratio, pairs)) : pairs;
}

size_t npr_find_uncovered(npr_call *call, npr_moves moves, npr_move_operands operands) {
    uint64_t *sums = NPR_NEW(call, uint64_t, operands.output_count);
    for (size_t i = 0; i < moves.count; i++) {
        const npr_move *move = &moves.items[i];
        uint64_t term = power(move->offset);
        for (size_t axis = 0; axis < move->rank; axis++)
            term = times(term, series(power(move->strides[axis]), move->extents[axis]));
        sums[move->output] = plus(sums[move->output], term);
    }
    for (size_t output = 0; output < operands.output_count; output++)
        if (sums[output] != series(point, operands.outputs[output].elements))
            return output;
    return NPR_ABSENT;
}
