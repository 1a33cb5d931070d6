/* The known name that a misspelt one most likely meant. */
#pragma once

#include "core/call.h"

/* Start with only `wrong` set, and offer each known name. */
typedef struct npr_suggestion {
    const char *wrong;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
} npr_suggestion;

void npr_suggestion_offer(npr_suggestion *suggestion, const char *known);

/* `; did you mean "best"?`, or "" if there is no suggestion. */
const char *npr_suggestion_text(npr_call *call, const npr_suggestion *suggestion);

/* The same for a list of names that ends with NULL. Where none is near, it lists them all. */
const char *npr_suggest_among(npr_call *call, const char *wrong, const char *const *known);
