/* A trace event for people:
 *
 *     op "join": concat_variant: rule "aligned" at registers.lua:36 gives use = "aligned"
 *       when whole_blocks
 *       saw any_gapped = false, whole_blocks = true
 *       not "gapped" at registers.lua:35: `any_gapped` does not hold
 */
#include "cli/cli.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VALUE_BYTES = 200 };

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* A line break in a name from a graph must not pass for one of ours. The stream escapes other controls. */
static void print_text(FILE *to, const char *before, const char *text) {
    fputs(before, to);
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\\u000a", to);
        else
            fputc(*text, to);
    }
}

/* A list or a record can be a whole program, so only its start is shown. */
static void print_value(FILE *to, const json_t *value) {
    char *text = json_is_array(value) || json_is_object(value) ? json_dumps(value, 0) : NULL;
    if (text && strlen(text) > MAX_VALUE_BYTES) {
        int shown = MAX_VALUE_BYTES;
        while ((text[shown] & 0xC0) == 0x80) /* inside a character */
            shown--;
        fprintf(to, "%.*s...", shown, text);
    } else {
        json_dumpf(value, to, JSON_ENCODE_ANY);
    }
    free(text);
}

static void print_pairs(FILE *to, const char *before, json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        fprintf(to, "%s%s = ", before, key);
        print_value(to, value);
        before = ", ";
    }
}

static void print_rule(FILE *to, const json_t *rule) {
    print_value(to, json_object_get(rule, "rule"));
    fprintf(to, " at %s:%" JSON_INTEGER_FORMAT, text_of(rule, "file"),
            json_integer_value(json_object_get(rule, "line")));
}

void cli_print_event(FILE *to, const char *json) {
    json_t *event = json_loads(json, JSON_ALLOW_NUL, NULL);
    if (!event)
        return;
    if (text_of(event, "op")) {
        fputs("op ", to);
        print_value(to, json_object_get(event, "op"));
        fputs(": ", to);
    }
    if (text_of(event, "subject")) {
        print_text(to, "", text_of(event, "subject"));
        fputs(": ", to);
    }
    fprintf(to, "%s: rule ", text_of(event, "decision"));
    print_rule(to, event);
    if (text_of(event, "vetoed"))
        print_text(to, " is vetoed, so ", text_of(event, "vetoed"));
    print_pairs(to, " gives ", json_object_get(event, "result"));
    if (text_of(event, "when"))
        fprintf(to, "\n  when %s", text_of(event, "when"));
    print_pairs(to, "\n  saw ", json_object_get(event, "facts"));
    print_pairs(to, "\n  stopped by: ", json_object_get(event, "stopped_by"));
    if (json_object_get(event, "stopped_early"))
        fputs("\n  the search stopped early, so a better point may exist", to);
    const json_t *skipped = json_object_get(event, "skipped");
    for (size_t i = 0; i < json_array_size(skipped); i++) {
        const json_t *rule = json_array_get(skipped, i);
        const char *failed = text_of(rule, "failed");
        json_t *facts = json_object_get(rule, "facts");
        fputs("\n  not ", to);
        print_rule(to, rule);
        fprintf(to, ": `%s` does not hold", failed ? failed : "its condition");
        if (failed && !json_object_get(facts, failed))
            print_pairs(to, ", with ", facts);
    }
    fputc('\n', to);
    json_decref(event);
}
