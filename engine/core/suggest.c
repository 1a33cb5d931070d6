#include "core/suggest.h"

#include "core/text.h"

#include <string.h>

enum { LONGEST_NAME = 64 };

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool same_letter(char a, char b) {
    return (a | 0x20) == (b | 0x20);
}

/* Edits from `a` to `b`, ignoring case. Swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = least(least(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void npr_suggestion_offer(npr_suggestion *suggestion, const char *known) {
    const char *wrong = suggestion->wrong;
    size_t wrong_length = strnlen(wrong, LONGEST_NAME + 1);
    size_t known_length = strnlen(known, LONGEST_NAME + 1);
    if (wrong_length > LONGEST_NAME || known_length > LONGEST_NAME || known_length == 0)
        return;
    size_t distance = edit_distance(wrong, wrong_length, known, known_length);
    bool shortened = least(wrong_length, known_length) >= 3 && (strstr(known, wrong) || strstr(wrong, known));
    if (distance > wrong_length / 3 + 1 && !shortened)
        return;
    /* Ties go by spelling, so that the order of the offers does not matter. */
    if (!suggestion->best || distance < suggestion->distance ||
        (distance == suggestion->distance && strcmp(known, suggestion->best) < 0)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}

const char *npr_suggestion_text(npr_call *call, const npr_suggestion *suggestion) {
    return suggestion->best ? npr_format(call, "; did you mean \"%s\"?", suggestion->best) : "";
}

const char *npr_suggest_among(npr_call *call, const char *wrong, const char *const *known) {
    npr_suggestion suggestion = {.wrong = wrong};
    npr_text all = {0};
    for (size_t i = 0; known[i]; i++) {
        npr_suggestion_offer(&suggestion, known[i]);
        npr_text_format(call, &all, i == 0 ? "; expected %s" : known[i + 1] ? ", %s" : " or %s", known[i]);
    }
    return suggestion.best ? npr_suggestion_text(call, &suggestion) : npr_text_string(call, &all);
}
