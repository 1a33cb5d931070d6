/* What both the summary and report.html say of a plan, beyond what its result holds. */
#pragma once

#include "compile/compile.h"

typedef struct npr_tally {
    int64_t ops, bytes;
} npr_tally;

typedef struct npr_overview {
    /* Ops that need no memory of their own, and the bytes of their outputs. */
    npr_tally views, in_place_concats, overwrites;

    bool is_network; /* it has quantised weights, or the rules have counted work or derived constants */
    int64_t macs, weight_bytes;
    const bool *is_read_only; /* by space: it holds nothing but constants */
    int64_t unplaced;         /* constants without an address, which the ops left to the caller read */
    int64_t flash;            /* those spaces and constants, and the constants that the rules have derived */
    int64_t ram;              /* the other spaces */
    size_t fastest;           /* the space of the least cost; NPR_ABSENT if the spaces in use cost the same */

    /* Advice. `compile` would accept each of these, on top of the flags that it was given. */
    int64_t feeding_saves;
    const char *shares; /* "--share OUTPUT=INPUT ..." as a shell takes it, or NULL */
    size_t share_count;
    int64_t sharing_saves;
} npr_overview;

/* A saving of less than one part in so many of the arena is not worth a word, or a trial. */
enum { NPR_MUCH_SAVING = 20 };

/* Without the advice. */
npr_overview npr_overview_of(npr_call *call, const npr_compile_result *result);

/* advice.c: adds the advice. It may compile the result's graph again, to see that the advice holds. */
void npr_add_advice(npr_call *call, npr_overview *overview, const npr_compile_result *result);

/* A capacity that is only the reach of an address says nothing about a memory. */
static inline npr_optional npr_memory_size(const npr_space *space) {
    bool is_range = space->addresses.given && space->addresses.value == space->capacity.value;
    return is_range ? (npr_optional){0} : space->capacity;
}

/* What follows rules/ in a shipped file's path, or else the file's name. So nothing depends on where rules lie. */
const char *npr_short_path(npr_call *call, const char *path);
