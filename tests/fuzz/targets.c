/* One fuzz target for each parser; NPURULES_FUZZ names the one to run. Besides not crashing, a parser must refuse with
 * a message, and what it accepts must hold up in the ways that each target checks. */
#include "api/engine.h"
#include "compile/compile.h"
#include "core/words.h"
#include "csv/csv.h"
#include "importers/tflite/tflite.h"
#include "memory/planner/plan.h"
#include "rephrase.h"
#include "json/eval.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
__attribute__((weak, visibility("default"))) size_t LLVMFuzzerMutate(uint8_t *data, size_t size,
                                                                     size_t room); /* a replay has none */

static npr_engine *engine;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "fuzz: %s (%s)\n", what, npr_engine_message(engine));
    abort();
}

static bool accepted(npr_status status) {
    require(status == NPR_OK || npr_engine_message(engine)[0], "a refusal has no message");
    if (status != NPR_OK && getenv("NPURULES_FUZZ_VERBOSE")) /* to see how far a new seed gets */
        fprintf(stderr, "%s\n", npr_engine_message(engine));
    require(status != NPR_MISUSE && status != NPR_NO_MEMORY, "input caused misuse or exhausted memory");
    return status == NPR_OK;
}

static npr_status load(const char *text) {
    return npr_engine_load(engine,
                           &(npr_rules){.struct_size = sizeof(npr_rules), .text = text, .text_size = strlen(text)});
}

/* A load makes thousands of small Lua objects, and ASan's malloc would be most of its time. So those are kept for
 * reuse, each for its exact size, which leaves ASan able to see an overrun. */
static void *resize_with_spares(void *user, void *block, size_t old_size, size_t new_size) {
    enum { LARGEST = 256 };
    static void *spares[LARGEST + 1];
    void *moved = new_size <= LARGEST ? spares[new_size] : NULL;
    (void)user;
    if (moved)
        spares[new_size] = *(void **)moved;
    else if (new_size > 0 && !(moved = malloc(new_size)))
        return NULL;
    if (block && moved)
        memcpy(moved, block, old_size < new_size ? old_size : new_size);
    if (block && old_size >= sizeof(void *) && old_size <= LARGEST) {
        *(void **)block = spares[old_size];
        spares[old_size] = block;
    } else {
        free(block);
    }
    return moved;
}

/* With little patience for searches. */
static void open_engine(const char *keys, const char *decisions) {
    char rules[1024];
    snprintf(rules, sizeof rules,
             "return { %s, decisions = {"
             "plan_budget = { replace = true, rule 'brief' { work = 300000, priorities = { 'slim', 'load' } } },"
             "compile_effort = { replace = true, rule 'brief' { space_work = 300000, order_work = 300000 } }, %s } }",
             keys, decisions);
    engine = npr_engine_create(NULL);
    require(load(rules) == NPR_OK, "no rules");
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

/* The text may go on with further members of the request. It is compiled for two targets that have little in common. */
static void fuzz_graph(const char *text, size_t size) {
    static npr_engine *other;
    char *request = NULL;
    (void)size;
    require(asprintf(&request, "{\"op\":\"compile\",\"graph\":%s}", text) > 0, "out of memory");
    for (int round = 0; round < 2; round++) {
        evaluate(request, strlen(request), 0);
        npr_engine *used = engine;
        engine = other;
        other = used;
        if (!engine)
            open_engine("extends = 'portable', spaces = { fast = { capacity = 96, cost = 0 } }",
                        "tensor_spaces = { rule 'arena' { spaces = { 'fast', 'arena' } } }");
    }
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

/* ---- The rule language. Each run loads a target, so that has no parent and only what `compile` cannot do without.
 * ---- */

#define RAW_NAME "\001*/"

static const char tiny_target[] =
    "local t = { params = { block_alignment = 4, block_bytes = 32, cube_tile = { 2, 3 } },"
    "dtypes = { int8 = { bits = 8, ctype = 'int8_t' }, int4 = { bits = 4 } }, spaces = { fast = { capacity = 32 } },"
    "families = { f = %s }, %s decisions = { %s } }"
    "for name, results in pairs { %s } do t.decisions[name] = t.decisions[name] or { rule 'a'(results) } end return t";

/* The only rule of each decision that the input is not about. */
static const char for_concat[] = "op_action = { action = 'kernel' }, op_overwrite = { overwrite = false },"
                                 "concat_scratch = { bytes = 0 }, concat_advice = {}, concat_caution = {}";
static const char for_compile[] =
    "op_action = { action = 'kernel' }, op_overwrite = { overwrite = false },"
    "storage_region = { region = 'reuse' }, plan_budget = { work = 0, priorities = { 'slim' } }, tensor_layout = {},"
    "tensor_spaces = { spaces = { 'fast', 'arena' } }, compile_effort = { space_work = 0, order_work = 0 },"
    "op_reuse = { may_overwrite = '[]' }, op_effects = { effects = false }, op_workspace = { bytes = 0 },"
    "op_workspace_region = { region = 'reuse' }, op_code = {}, op_entry = {}, plan_search = { pressure = 1 }";

static const char tiny_family[] =
    "{ when = 'index == 1', moves = { { extents = '[3, 2, 4]', source_strides = '[4, 12, 1]' } } }";

static const char tiny_graph[] =
    "{\"inputs\":[\"x\"],\"outputs\":[\"y\"],\"tensors\":["
    "{\"name\":\"x\",\"dtype\":\"int8\",\"shape\":[2,3,4]},"
    "{\"name\":\"w\",\"dtype\":\"int4\",\"shape\":[3],\"constant\":true},"
    "{\"name\":\"none\",\"dtype\":\"int8\",\"shape\":[0,4]},"
    "{\"name\":\"\\u0001*/\",\"dtype\":\"int8\",\"shape\":[2,3,4]},"
    "{\"name\":\"b\",\"dtype\":\"int8\",\"shape\":[3,2,4]},"
    "{\"name\":\"c\",\"dtype\":\"int8\",\"shape\":[48]},"
    "{\"name\":\"d\",\"dtype\":\"int8\",\"shape\":[40]},{\"name\":\"e\",\"dtype\":\"int8\",\"shape\":[8]},"
    "{\"name\":\"y\",\"dtype\":\"int8\",\"shape\":[]}],\"ops\":["
    "{\"name\":\"\\u0001*/\",\"type\":\"\\u0001*/\",\"domain\":\"\\u0001*/\",\"inputs\":[\"x\",\"\",\"w\"],"
    "\"outputs\":[\"\\u0001*/\",\"none\"],\"workspaces\":[5],\"attrs\":{\"mode\":\"\\u0001*/\",\"alpha\":0.5}},"
    "{\"name\":\"t\",\"type\":\"T\",\"inputs\":[\"\\u0001*/\"],\"outputs\":[\"b\"],\"attrs\":{\"perm\":[1,0,2]}},"
    "{\"name\":\"j\",\"type\":\"J\",\"inputs\":[\"b\",\"none\",\"x\"],\"outputs\":[\"c\"],\"attrs\":{\"axis\":-1}},"
    "{\"name\":\"s\",\"type\":\"S\",\"inputs\":[\"c\"],\"outputs\":[\"d\",\"e\"]},"
    "{\"name\":\"v\",\"type\":\"V\",\"inputs\":[\"e\",\"d\"],\"outputs\":[\"y\"]}]}";

/* One input: the text, and the parts of the tiny target that it becomes. */
typedef struct {
    const char *text;
    const char *family, *keys, *decisions;
} rule_parts;

static int64_t elements_of(const npr_compile_request *graph, npr_indices operands, size_t position) {
    require(position < operands.count && operands.items[position] != NPR_ABSENT, "a move has no such operand");
    const npr_tensor *tensor = &graph->tensors[operands.items[position]];
    int64_t elements = 1;
    for (size_t axis = 0; axis < tensor->rank; axis++)
        elements *= tensor->shape[axis];
    return elements;
}

/* Carries out the moves, element by element. */
static void check_moves(const npr_compile_request *graph, const npr_op *op, const npr_op_plan *detail) {
    for (const npr_move *move = detail->moves; move && move < detail->moves + detail->move_count; move++) {
        for (int64_t count = 0, rest = 0; rest == 0; count++) {
            int64_t from = move->source_offset;
            int64_t to = move->offset;
            rest = count;
            for (size_t axis = 0; axis < move->rank; rest /= move->extents[axis++]) {
                from += rest % move->extents[axis] * move->source_strides[axis];
                to += rest % move->extents[axis] * move->strides[axis];
            }
            require(to >= 0 && to < elements_of(graph, op->outputs, move->output), "a move leaves its output");
            require(move->input == NPR_ABSENT || (from >= 0 && from < elements_of(graph, op->inputs, move->input)),
                    "a move leaves its input");
        }
    }
}

static void compile_tiny_graph(npr_call *call, void *data) {
    const char *text = ((const rule_parts *)data)->text;
    npr_compile_request request = npr_read_graph(call, npr_key(tiny_graph));
    const npr_compile_result *result = npr_result_of(npr_plan_graph(call, &request));
    npr_compile_request graph = *result->graph;
    bool may_be_own = strchr(text, RAW_NAME[0]) != NULL;
    for (size_t i = 0; i < graph.op_count; i++) {
        const npr_op_plan *detail = &result->ops[i];
        check_moves(&graph, &graph.ops[i], detail);
        require(may_be_own || !detail->code || !strstr(detail->code, RAW_NAME), "a graph's text is in code unquoted");
    }
    for (size_t i = 0; i < result->file_count; i++) {
        const char *path = npr_format(call, "/%s/", result->files[i].name);
        require(!strstr(path, "//") && !strstr(path, "/../") && !strstr(path, "/./"), "a file may leave its folder");
        require(may_be_own || !strstr(result->files[i].content.data, RAW_NAME), "a graph's text is in a file unquoted");
    }
    npr_text plan = npr_plan_file(call, result, (npr_files){0}, NULL);
    json_t *parsed = json_loadb(plan.items, plan.count, 0, NULL);
    require(parsed != NULL, "a plan is not JSON");
    json_decref(parsed);
}

/* What passes the type check must not then fail as Lua. */
static void require_no_type_error(const char *text) {
    static const char *const type_errors[] = {"attempt to", "bad argument", "too complex", "without a message",
                                              "engine/policy"};
    for (size_t i = 0; i < NPR_COUNT(type_errors); i++)
        require(!strstr(npr_engine_message(engine), type_errors[i]) || strstr(text, type_errors[i]),
                "a type error got through");
}

static void fuzz_rules(npr_call *call, rule_parts parts) {
    bool of_concat = parts.decisions && strncmp(parts.decisions, "concat", strlen("concat")) == 0;
    const char *rules =
        npr_format(call, tiny_target, parts.family ? parts.family : tiny_family, parts.keys ? parts.keys : "",
                   parts.decisions ? parts.decisions : "", of_concat ? for_concat : for_compile);
    bool loaded = accepted(load(rules));
    require_no_type_error(parts.text);
    for (int round = 0; loaded && round < 2; round++) {
        if (of_concat)
            concat_with(round ? "2*s" : "3");
        else if (round == 0)
            accepted(npr_engine_run(engine, compile_tiny_graph, &parts));
        require_no_type_error(parts.text);
    }
}

/* As a Lua string, whatever it holds. */
static const char *literal(npr_call *call, const char *text, size_t size) {
    npr_text quoted = {0};
    for (size_t i = 0; i < size; i++)
        npr_text_format(call, &quoted, strchr("\\'\r\n", text[i]) ? "\\%03d" : "%c", text[i]);
    return npr_format(call, "'%s'", npr_text_string(call, &quoted));
}

/* Moves past `prefix` if the text starts with it. */
static bool skip(const char **text, const char *prefix) {
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

/* About a concat with symbolic sizes, unless a prefix names another scope. */
static void try_condition(npr_call *call, void *data) {
    const char *text = data;
    const char *pattern =
        skip(&text, "op:") ? "op_workspace = { rule 'a' { when = %s, bytes = 8 }, rule 'b' { bytes = 0 } }"
        : skip(&text, "placement:")
            ? "tensor_spaces = { rule 'a' { when = %s, spaces = { 'fast', 'arena' } }, rule 'b' { spaces = { 'arena' } "
              "} }"
            : "concat_variant = { rule 'a' { when = %s, refuse = 'yes' }, rule 'b' { refuse = 'no' } }";
    fuzz_rules(call, (rule_parts){text, .decisions = npr_format(call, pattern, literal(call, text, strlen(text)))});
}

/* Likewise. It can include the template `part`. */
static void try_template(npr_call *call, void *data) {
    const char *text = data;
    const char *decision = skip(&text, "op:") ? "op_code" : "concat_variant";
    fuzz_rules(call, (rule_parts){text,
                                  .keys = npr_format(call, "templates = { t = %s, part = '$(#inputs)' },",
                                                     literal(call, text, strlen(text))),
                                  .decisions = npr_format(call, "%s = { rule 'a' { use = 't' } }", decision)});
}

/* Lines of NAME=FORMULA. The first is the condition, whatever its name, and then come facts. An empty line starts a
 * move. */
static void try_family(npr_call *call, void *data) {
    npr_text family = {0};
    bool in_moves = false;
    for (const char *line = data, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        size_t name = strcspn(line, "=\n");
        const char *value = line + name + (line[name] == '=');
        const char *formula = literal(call, value, (size_t)(end - value));
        if (line == data)
            npr_text_format(call, &family, "when = %s, facts = {", formula);
        else if (line == end)
            npr_text_add_string(call, &family, in_moves ? "}, {" : "}, moves = { {");
        else
            npr_text_format(call, &family, "[%s] = %s,", literal(call, line, name), formula);
        in_moves |= line != data && line == end;
    }
    const char *table = npr_format(call, "{ %s %s }", npr_text_string(call, &family), in_moves ? "} }" : "}");
    fuzz_rules(call, (rule_parts){data, .family = table});
}

static void split_lines(npr_call *call, const char *line, const char **literals, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t size = strcspn(line, "\n");
        literals[i] = literal(call, line, size);
        line += size + (line[size] != '\0');
    }
}

/* A rewrite's pattern, and then on a line each its condition, its tensor's shape, and its op's inputs and outputs. */
static void try_rewrite(npr_call *call, void *data) {
    const char *fields[5];
    split_lines(call, data, fields, NPR_COUNT(fields));
    const char *keys = npr_format(call,
                                  "rewrites = { rule 'r' { match = %s, when = %s,"
                                  "tensors = { t = { dtype = 'int8', shape = %s } },"
                                  "ops = { { type = 'N', inputs = '[]', outputs = '[t]' },"
                                  "{ like = 'root', inputs = %s, outputs = %s } } } },",
                                  fields[0], fields[1], fields[2], fields[3], fields[4]);
    fuzz_rules(call, (rule_parts){data, .keys = keys});
}

/* On a line each: a search's fact `f`, its constraint, its footprint and its cost, over the variables `a` and `b`. */
static void try_search(npr_call *call, void *data) {
    const char *fields[4];
    split_lines(call, data, fields, NPR_COUNT(fields));
    const char *keys =
        npr_format(call,
                   "searches = { s = { variables = { { name = 'a', from = -2, to = 5 },"
                   "{ name = 'b', values = { 1, 4, 9 } } }, facts = { f = %s }, constraints = { c = %s },"
                   "footprints = { m = { bytes = %s, capacity = 20 } }, cost = %s } },"
                   "files = { found = 't' }, templates = { t = '$for(o in ops)$(o.s.cost)$end' },",
                   fields[0], fields[1], fields[2], fields[3]);
    fuzz_rules(call, (rule_parts){data, .keys = keys});
}

/* A file's name on the first line, and then its template. */
static void try_file(npr_call *call, void *data) {
    const char *text = data;
    size_t name = strcspn(text, "\n");
    const char *keys = npr_format(call, "files = { [%s] = 't' }, templates = { t = %s, part = '$index' },",
                                  literal(call, text, name), literal(call, text + name, strlen(text + name)));
    fuzz_rules(call, (rule_parts){text, .keys = keys});
}

/* The engine is busy loading, so the text of the rules is made in a call of its own. */
static void with_call(void (*body)(npr_call *call, void *data), const char *text) {
    char message[NPR_MESSAGE_SIZE];
    npr_arena arena = {.allocator = npr_system_allocator()};
    require(npr_try(&(npr_call){.arena = &arena, .message = message}, body, (void *)text) == NPR_OK, "out of memory");
    npr_arena_free(&arena);
}

/* ---- Stored files ---- */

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

static void read_model(npr_call *call, void *file) {
    npr_compile_request graph = npr_read_tflite(call, *(npr_bytes *)file);
    npr_run_compile(call, &graph);
}

static void fuzz_tflite(const char *text, size_t size) {
    void *exact = memcpy(malloc(size + !size), text, size);
    accepted(npr_engine_run(engine, read_model, &(npr_bytes){.data = exact, .size = size}));
    free(exact);
}

typedef struct {
    const char *name;
    void (*run)(const char *text, size_t size);
    void (*try_rules)(npr_call *call, void *text);
    const char *chip; /* keys of the rules that `run` has; by default an Ascend's */
} fuzz_target;

static const fuzz_target *chosen_target(void) {
    static const fuzz_target targets[] = {{"request", .run = fuzz_request},
                                          {"graph", .run = fuzz_graph},
                                          {"format", .run = fuzz_format},
                                          {"size", .run = fuzz_size},
                                          {"pool", .run = fuzz_pool},
                                          {"csv", .run = fuzz_csv},
                                          {"tflite", .run = fuzz_tflite, .chip = "extends = 'portable'"},
                                          {"condition", .try_rules = try_condition},
                                          {"template", .try_rules = try_template},
                                          {"family", .try_rules = try_family},
                                          {"rewrite", .try_rules = try_rewrite},
                                          {"search", .try_rules = try_search},
                                          {"file", .try_rules = try_file}};
    const char *name = getenv("NPURULES_FUZZ");
    for (size_t i = 0; name && i < NPR_COUNT(targets); i++)
        if (strcmp(name, targets[i].name) == 0)
            return &targets[i];
    fputs("fuzz: NPURULES_FUZZ must name a folder of tests/fuzz/corpus\n", stderr);
    abort();
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    if (chosen_target()->try_rules && seed % 8 != 0)
        return rephrase(data, size, room, seed);
    return LLVMFuzzerMutate(data, size, room);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const fuzz_target *target = chosen_target();
    if (!engine && target->try_rules)
        engine = npr_engine_create(&(npr_allocator){.resize = resize_with_spares});
    else if (!engine)
        open_engine(target->chip ? target->chip : "extends = 'ascend950'", "");
    char *text = memcpy(calloc(size + 1, 1), data, size);
    if (target->run)
        target->run(text, size);
    else
        with_call(target->try_rules, text);
    free(text);
    return 0;
}
