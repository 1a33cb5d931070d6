/* Seeded pseudo-random numbers (SplitMix64), so that randomised searches repeat exactly. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t npr_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* In [0, bound), where `bound` is positive. */
static inline size_t npr_random_below(uint64_t *state, size_t bound) {
    return (size_t)(((unsigned __int128)npr_random(state) * bound) >> 64);
}

/* In [0, 1). */
static inline double npr_random_fraction(uint64_t *state) {
    return (double)(npr_random(state) >> 11) * 0x1p-53;
}
