/* Dense arrays of numbers, such as weights: row-major, little-endian, and never changed once they are made.
 *
 * Elements that are narrower than a byte follow each other from its least significant bit. */
#pragma once

#include "core/call.h"

/* An opaque element can be moved, but has no value. A float is one of IEEE 754, of 16, 32 or 64 bits. */
typedef enum { NPR_ELEMENT_OPAQUE, NPR_ELEMENT_SIGNED, NPR_ELEMENT_UNSIGNED, NPR_ELEMENT_FLOAT } npr_element_kind;

typedef struct npr_element_type {
    const char *name;
    int64_t bits;
    npr_element_kind kind;
} npr_element_type;

typedef struct npr_array {
    npr_element_type dtype;
    const int64_t *shape;
    size_t rank;
    int64_t count; /* of elements */
    npr_bytes bytes;
} npr_array;

#define NPR_BYTE ((npr_element_type){.name = "uint8", .bits = 8, .kind = NPR_ELEMENT_UNSIGNED})

/* Fails if an extent is negative, or the product too large. */
int64_t npr_element_count(npr_call *call, const int64_t *shape, size_t rank);

/* All zero bits, and with its own copy of the shape. Its maker may set its elements. */
const npr_array *npr_new_array(npr_call *call, npr_element_type dtype, const int64_t *shape, size_t rank);

/* An array that borrows the shape and the bytes. Fails unless the bytes are as many as the shape needs. */
const npr_array *npr_array_over(npr_call *call, npr_element_type dtype, const int64_t *shape, size_t rank,
                                npr_bytes bytes);

/* Whether their dtypes, shapes and bytes are all the same. */
bool npr_array_equal(const npr_array *a, const npr_array *b);

/* ---- Elements, by their position in row-major order ---- */

/* Of an element of at most 64 bits. */
uint64_t npr_array_bits(const npr_array *array, int64_t index);
void npr_array_set_bits(const npr_array *array, int64_t index, uint64_t bits);

/* These fail if the dtype has no such values, or if the value does not fit. An integer can be read as a real. */
int64_t npr_array_integer(npr_call *call, const npr_array *array, int64_t index);
double npr_array_real(npr_call *call, const npr_array *array, int64_t index);
void npr_array_set_integer(npr_call *call, const npr_array *array, int64_t index, int64_t value);
void npr_array_set_real(npr_call *call, const npr_array *array, int64_t index, double value);
