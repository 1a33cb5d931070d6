/* One fuzz target for each parser; NPURULES_FUZZ names the one to run. Besides not crashing, a parser must refuse with
 * a message, and what it accepts must hold up in the ways that each target checks. */
#include "api/engine.h"
#include "core/words.h"
#include "io/csv.h"
#include "io/eval.h"
#include "memory/plan/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static npr_engine *engine;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "fuzz: %s (%s)\n", what, npr_engine_message(engine));
    abort();
}

static bool accepted(npr_status status) {
    require(status == NPR_OK || npr_engine_message(engine)[0], "a refusal has no message");
    require(status != NPR_MISUSE && status != NPR_NO_MEMORY, "input caused misuse or exhausted memory");
    return status == NPR_OK;
}

static npr_status load(const char *text) {
    return npr_engine_load(engine,
                           &(npr_rules){.struct_size = sizeof(npr_rules), .text = text, .text_size = strlen(text)});
}

static void evaluate(const char *request, size_t size, uint32_t flags) {
    const char *result;
    accepted(npr_eval(engine, request, size, flags, &result));
    json_t *parsed = json_loads(result, JSON_ALLOW_NUL, NULL);
    require(parsed != NULL, "a result is not JSON");
    json_decref(parsed);
}

static void fuzz_request(const char *text, size_t size) {
    evaluate(text, size, size % 8 == 0 ? NPR_EVAL_EXPLAIN : 0);
}

static void fuzz_graph(const char *text, size_t size) {
    char *request = NULL;
    (void)size;
    require(asprintf(&request, "{\"op\":\"compile\",\"graph\":%s}", text) > 0, "out of memory");
    evaluate(request, strlen(request), 0);
    free(request);
}

static void fuzz_format(const char *text, size_t size) {
    static const npr_operand tensors[] = {{8, 1}, {16, NPR_UNKNOWN_RANK}};
    static const npr_port ports[] = {
        {NPR_PORT_REQUIRED, tensors, 1}, {NPR_PORT_DYNAMIC, tensors, 2}, {NPR_PORT_OPTIONAL, NULL, 0}};
    static const npr_operator op = {ports, 3, ports, 1, 7};
    npr_args_request request = {sizeof request, text, size % 2 ? &op : NULL, &op, size % 2};
    const npr_args_result *result;
    accepted(
        npr_memcheck(engine, &(npr_memcheck_request){sizeof(npr_memcheck_request), text, &op, .tiling_size = 4}, NULL));
    if (!accepted(npr_args(engine, &request, &result)))
        return;
    char *canonical = strdup(result->format);
    request.format = canonical;
    require(npr_args(engine, &request, &result) == NPR_OK && strcmp(result->format, canonical) == 0,
            "the canonical format does not read back as itself");
    free(canonical);
}

static void concat_with(const char *width) {
    npr_extent shapes[][2] = {
        {{.value = 4}, {.formula = width}}, {{.value = 4}, {.value = 6}}, {{.value = 4}, {.formula = "w"}}};
    npr_concat_tensor inputs[] = {{.shape = shapes[0], .rank = 2, .padded = true}, {.shape = shapes[1], .rank = 2}};
    accepted(npr_concat(
        engine,
        &(npr_concat_request){sizeof(npr_concat_request), "int8", inputs, 2, .output = {.shape = shapes[2], .rank = 2}},
        NULL));
}

static void fuzz_size(const char *text, size_t size) {
    (void)size;
    concat_with(text);
}

/* What passes the type check must not then fail as Lua. */
static void fuzz_rules(const char *pattern, const char *text) {
    static const char *const type_errors[] = {"attempt to", "bad argument", "too complex", "without a message"};
    char *rules = NULL;
    require(asprintf(&rules, pattern, text) > 0, "out of memory");
    bool loaded = !strstr(text, "]=]") && text[0] && text[strlen(text) - 1] != '=' && accepted(load(rules));
    for (int round = 0; loaded && round < 2; round++) {
        concat_with(round ? "2*s" : "3");
        for (size_t i = 0; i < NPR_COUNT(type_errors); i++)
            require(!strstr(npr_engine_message(engine), type_errors[i]) || strstr(text, type_errors[i]),
                    "a type error got through");
    }
    free(rules);
}

static void fuzz_condition(const char *text, size_t size) {
    (void)size;
    fuzz_rules("return { extends = 'ascend950', decisions = { concat_variant = { replace = true,"
               "rule 'a' { when = [=[%s]=], refuse = 'yes' }, rule 'b' { refuse = 'no' } } } }",
               text);
}

static void fuzz_template(const char *text, size_t size) {
    (void)size;
    fuzz_rules("return { extends = 'ascend950', templates = { t = [=[%s]=] }, decisions = {"
               "concat_variant = { replace = true, rule 'a' { use = 't' } } } }",
               text);
}

static void fuzz_pool(const char *text, size_t size) {
    void *exact = memcpy(malloc(size + !size), text, size); /* with no terminator, so that an overrun shows */
    npr_bytes image = {exact, size};
    npr_bytes buffer;
    size_t count;
    bool sound = accepted(npr_unpool(engine, image, &count));
    size_t total = 3 * (size_t)NPR_WORD_BYTES;
    for (size_t id = 0; id <= size / NPR_WORD_BYTES; id++) {
        bool found = npr_pool_find(image, (int64_t)id, &buffer);
        require(!sound || found == (id < count), "a sound image lacks a buffer");
        total += found ? NPR_WORD_BYTES + buffer.size : 0;
    }
    require(!sound || total == size, "the buffers do not add up to the image");
    free(exact);
}

static void plan_csv(npr_call *call, void *text) {
    npr_csv_problem problem = npr_read_csv(call, "fuzz.csv", *(npr_bytes *)text);
    npr_plan_request request = {.buffers = problem.buffers, .buffer_count = problem.count};
    npr_plan_result plan = npr_run_plan(call, &request);
    require(!npr_plan_fault(call, &request, plan.offsets), "the plan is invalid");
    npr_csv_problem again = npr_read_csv(call, "out.csv", npr_text_bytes(npr_write_csv(call, &problem, plan.offsets)));
    require(again.count == problem.count, "rows were lost");
    for (size_t i = 0; i < again.count; i++)
        require(strcmp(again.buffers[i].id, problem.buffers[i].id) == 0, "an id changed");
}

static void fuzz_csv(const char *text, size_t size) {
    accepted(npr_engine_run(engine, plan_csv, &(npr_bytes){text, size}));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct {
        const char *name;
        void (*run)(const char *text, size_t size);
    } targets[] = {
        {"request", fuzz_request},     {"graph", fuzz_graph},       {"format", fuzz_format}, {"size", fuzz_size},
        {"condition", fuzz_condition}, {"template", fuzz_template}, {"pool", fuzz_pool},     {"csv", fuzz_csv}};
    if (!engine) {
        engine = npr_engine_create(NULL);
        require(load("return { extends = 'ascend950', decisions = { plan_budget = { replace = true,"
                     "rule 'brief' { work = 300000, priorities = { 'slim', 'load' } } } } }") == NPR_OK,
                "no rules");
    }
    const char *name = getenv("NPURULES_FUZZ");
    size_t chosen = 0;
    while (chosen < NPR_COUNT(targets) && (!name || strcmp(name, targets[chosen].name) != 0))
        chosen++;
    require(chosen < NPR_COUNT(targets), "NPURULES_FUZZ must name a folder of tests/fuzz/corpus");
    char *text = memcpy(calloc(size + 1, 1), data, size);
    targets[chosen].run(text, size);
    free(text);
    return 0;
}
