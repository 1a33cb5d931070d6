/* A mutation for text in the rule language. Random bytes seldom parse, so it puts a phrase in the place of an operand.
 */
#pragma once

#include "core/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In a phrase, @ is the operand that it replaces. */
/* clang-format off */
static const char *const number_phrases[] = {
    "0", "1", "2", "3", "4", "8", "24", "(-1)", "9223372036854775807", "(-9223372036854775807 - 1)", "(4 * GiB)",
    "#inputs", "(-@)", "(@ + 1)", "(@ - 1)", "(@ + @)", "(@ * @)", "(@ * 0)", "(@ / 2)", "(24 / @)", "(@ % 3)",
    "max(@, 2)", "min(@, 2)", "gcd(@, 6)", "align(@, 4)", "sum(range(@))", "product([@, @])", "position([1, @], @)",
    "[3, 0][@]", "attr('axis', @)", "max(@ for x in [])", "sum(@ for x in inputs if x.index > 0)",
    "starts(@ for x in inputs)[1]", "(1 if multiple(@, 2) else 0)", "(@ if constant(@) else 1)",
    "(1 if surely(@ < 2) else 0)", "(1 if possibly(@ == 2) else 0)", "#tiled('', 0, [@]).tiles",
    "concat_request(@, 2, false, false, false, false).rows",
};
static const char *const same_type_phrases[] = {
    "[@][0]", "[@, @][1]", "([@] + [])[0]", "([] + [[@]])[0][0]", "(@ if #inputs > 1 else @)", "(@ if @ == @ else @)",
    "(@ if @ in [@] else @)", "list(@ for x in range(2))[1]", "flatten([@] for x in inputs)[0]",
    "([] if #inputs == 0 else [@])[0]", "list(x for x in [@] if true)[0]",
};
static const char *const any_phrases[] = {
    "true", "''", "'int8'", "[]", "[[]]", "x", "inputs[0]", "outputs[0].shape", "@[0]", "@[-1]", "#@", "[@]", "[@, @]",
    "(not @)", "(@ and @)", "(@ + [])", "(@ + @)", "range(@)", "product(@)", "min(@)", "quoted(@)", "identifier(@)",
    "indented(@)", "has(@)", "attr('perm', @)", "attr(@, 0)", "list(-x for x in @)", "flatten([x, x] for x in @)",
    "starts(x for x in @)", "count(x for x in @)", "all(@ for x in inputs)", "tiled('', 0, @).tiles", "$(@)",
    "$for(x in inputs)@$end", "$if(true)@$else@$end", "$include(part, @)", "$include(t)",
};
static const char *const fact_names[] = {
    "index", "rank", "name", "type", "shape", "strides", "inputs", "outputs", "moves", "elements", "bytes", "width",
    "tensor", "readers", "writers", "family", "code", "action", "layout", "stored", "offset", "space", "function",
    "placed_workspaces", "workspace_bytes", "extents", "nested", "read_later", "spaces", "dtype", "entry", "rows",
};
/* clang-format on */

#define PICK(list, seed) (list)[(size_t)rand_r(seed) % NPR_COUNT(list)]

static const char word_letters[] = "abcdefghijklmnopqrstuvwxyz_0123456789";

/* Not a keyword, a loop's variable, a field's name or a word in quotes. */
static bool starts_operand(const char *text, const char *at) {
    size_t length = strspn(at, word_letters);
    char word[16];
    snprintf(word, sizeof word, " %.*s ", (int)length, at);
    if (length == 0 || (at > text && (strchr(word_letters, at[-1]) || strchr("$'", at[-1]))))
        return false;
    return !strstr(" and or not if else for in ", word) && !(length == 1 && strncmp(at + 1, " in ", 4) == 0) &&
           at[length] != '=' && at[length] != ':';
}

/* After the word, and all the members, indices and arguments that follow it. */
static const char *end_of_operand(const char *at) {
    for (int depth = 0; *at && (depth > 0 || strchr(word_letters, *at) || strchr(".[(", *at)); at++)
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    return at;
}

static size_t rephrase(uint8_t *data, size_t size, size_t room, unsigned seed) {
    enum { TRIES = 100 };
    char *text = strndup((const char *)data, size);
    const char *start = text;
    for (int i = 0; i < TRIES && (i == 0 || !starts_operand(text, start)); i++)
        start = text + (size_t)rand_r(&seed) % (strlen(text) + 1);
    int choice = rand_r(&seed) % 8;
    bool is_name = (start > text && start[-1] == '.') || choice == 0;
    const char *end = is_name ? start + strspn(start, word_letters) : end_of_operand(start);
    const char *phrase = is_name                                           ? PICK(fact_names, &seed)
                         : choice <= 2                                     ? PICK(same_type_phrases, &seed)
                         : choice <= 5 || (*start >= '0' && *start <= '9') ? PICK(number_phrases, &seed)
                                                                           : PICK(any_phrases, &seed);
    FILE *to = fmemopen(data, room, "w");
    fwrite(text, 1, (size_t)(start - text), to);
    for (; *phrase; phrase++)
        fwrite(*phrase == '@' ? start : phrase, 1, *phrase == '@' ? (size_t)(end - start) : 1, to);
    fputs(end, to);
    fflush(to);
    size = (size_t)ftell(to);
    fclose(to);
    free(text);
    return size < room ? size : room;
}
