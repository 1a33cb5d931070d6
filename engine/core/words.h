/* The 64-bit little-endian words of pool images and memcheck trailers. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum { NPR_WORD_BYTES = 8 };

static inline void npr_store_word(uint8_t *words, size_t index, uint64_t value) {
    value = htole64(value);
    memcpy(words + index * NPR_WORD_BYTES, &value, NPR_WORD_BYTES);
}

static inline uint64_t npr_load_word(const uint8_t *words, size_t index) {
    uint64_t value;
    memcpy(&value, words + index * NPR_WORD_BYTES, NPR_WORD_BYTES);
    return le64toh(value);
}
