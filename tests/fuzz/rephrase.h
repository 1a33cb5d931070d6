/* A mutation for text in the rule language. */
#pragma once

#include "core/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Random bytes seldom parse, so most mutations put a phrase in the place of a word. In a phrase, @ is that word. */
static size_t rephrase(char *text, size_t size, size_t room, unsigned seed) {
    /* clang-format off */
    static const char *const phrases[] = {
        "0", "1", "2", "-1", "24", "9223372036854775807", "(-9223372036854775807 - 1)", "4 * GiB", "true", "''",
        "'int8'", "[]", "[[]]", "x", "index", "rank", "name", "shape", "strides", "inputs", "outputs", "moves",
        "elements", "bytes", "width", "tensor", "readers", "family", "code", "action", "layout", "offset", "space",
        "function", "placed_workspaces", "inputs[0]", "outputs[0].shape", "@.shape", "@[0]", "@[-1]", "#@", "[@]",
        "[@, @]", "(-@)", "(not @)", "(@ + 1)", "(@ - 1)", "(@ + @)", "(@ * @)", "(@ * 0)", "(@ / 2)", "(24 / @)",
        "(@ % 3)", "(@ == @)", "(@ < 2)", "(@ in [@])", "(@ and @)", "(@ if #inputs > 1 else @)",
        "([] if @ == @ else @)", "(@ + [])", "range(@)", "product(@)", "sum(@)", "min(@)", "max(@, 2)", "gcd(@, 6)",
        "align(@, 4)", "multiple(@, 2)", "constant(@)", "surely(@)", "possibly(@)", "position(@, 1)", "quoted(@)",
        "identifier(@)", "indented(@)", "has(@)", "attr('perm', @)", "attr(@, 0)", "list(x for x in @)",
        "list(@ for x in range(2))", "flatten([x, x] for x in @)", "flatten(@ for x in inputs)", "starts(x for x in @)",
        "sum(@ for x in inputs if x.index > 0)", "max(@ for x in [])", "count(x for x in @)",
        "all(@ == @ for x in inputs)", "[@][0]", "tiled('', 0, @).tiles",
        "concat_request(@, 2, false, false, false, false)", "$(@)", "$for(x in inputs)@$end", "$if(true)@$else@$end",
        "$include(part, @)", "$include(t)",
    };
    /* clang-format on */
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz_0123456789";
    size_t start = size ? (size_t)rand_r(&seed) % size : 0;
    while (start + 1 < size && !strchr(letters, text[start]))
        start++;
    while (start > 0 && strchr(letters, text[start - 1]))
        start--;
    size_t end = start;
    while (end < size && strchr(letters, text[end]))
        end++;
    char changed[1 << 16];
    FILE *to = fmemopen(changed, room < sizeof changed ? room : sizeof changed, "w");
    fwrite(text, 1, start, to);
    for (const char *at = phrases[(size_t)rand_r(&seed) % NPR_COUNT(phrases)]; *at; at++)
        fwrite(*at == '@' ? text + start : at, 1, *at == '@' ? end - start : 1, to);
    fwrite(text + end, 1, size - end, to);
    fflush(to);
    size = (size_t)ftell(to);
    fclose(to);
    memcpy(text, changed, size);
    return size;
}
