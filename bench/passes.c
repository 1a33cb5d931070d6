/* Times the passes through the typed API, with the shipped rules. Prints a name and seconds on each line, for
 * bench/run. With an argument it runs only the jobs whose names start with that, which suits a profiler. */
#include "baselines.h"
#include "core/clock.h"
#include "core/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MILLION = 1000 * 1000 };

static npr_engine *engine;
static const char *wanted = "";
static uint64_t seed = 1;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "bench: %s: %s\n", what, npr_engine_message(engine));
    exit(EXIT_FAILURE);
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory != NULL, "out of memory");
    return memory;
}

static bool is_wanted(const char *name) {
    return strncmp(name, wanted, strlen(wanted)) == 0;
}

static bool may_be_wanted(const char *prefix) {
    return is_wanted(prefix) || strncmp(wanted, prefix, strlen(prefix)) == 0;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

typedef void job(const void *data);

static double seconds_for(job *run, const void *data, int calls) {
    double start = npr_seconds(CLOCK_THREAD_CPUTIME_ID);
    for (int call = 0; call < calls; call++)
        run(data);
    return (npr_seconds(CLOCK_THREAD_CPUTIME_ID) - start) / calls;
}

static void print_median(const char *name, const char *suffix, double *times, size_t count) {
    qsort(times, count, sizeof *times, by_value);
    printf("%s%s %.9f\n", name, suffix, times[count / 2]);
}

/* The median over `rounds`, each the mean of `calls`. A baseline takes turns with the job, so both meet the same noise.
 */
static void compare(const char *name, size_t rounds, int calls, job *run, job *baseline, const void *data) {
    if (!is_wanted(name))
        return;
    double *times = allocate(2 * rounds, sizeof *times);
    for (size_t round = 0; round < rounds; round++) {
        times[rounds + round] = baseline ? seconds_for(baseline, data, calls) : 0;
        times[round] = seconds_for(run, data, calls);
    }
    print_median(name, "", times, rounds);
    if (baseline)
        print_median(name, "_baseline", times + rounds, rounds);
    free(times);
}

static void measure(const char *name, size_t rounds, int calls, job *run, const void *data) {
    compare(name, rounds, calls, run, NULL, data);
}

static void load(npr_engine *into, const char *target) {
    require(npr_engine_load(into, &(npr_rules){.struct_size = sizeof(npr_rules), .target = target}) == NPR_OK, target);
}

static void open_engine(const void *target) {
    npr_engine *fresh = npr_engine_create(NULL);
    load(fresh, target);
    npr_engine_destroy(fresh);
}

/* The first concat also compiles the shipped rules that it needs. */
static void open_and_concat(const void *target) {
    static const char request[] =
        "{\"op\":\"concat\",\"dtype\":\"int8\",\"inputs\":[{\"shape\":[4,32]},{\"shape\":[4,32]}],"
        "\"output\":{\"shape\":[4,64]}}";
    npr_engine *fresh = npr_engine_create(NULL);
    load(fresh, target);
    require(npr_eval(fresh, request, strlen(request), 0, NULL) == NPR_OK, "the first concat");
    npr_engine_destroy(fresh);
}

static size_t segments_expected;

static void split(const void *request) {
    const npr_split_result *result;
    require(npr_split(engine, request, &result) == NPR_OK, "split");
    require(result->segment_count == segments_expected, "split disagrees with the baseline");
}

static void split_hard_coded(const void *data) {
    const npr_split_request *request = data;
    npr_segment *segments = malloc((request->block_count + 1) * sizeof *segments);
    require(segments != NULL, "out of memory");
    int64_t split_size = request->dynamic_parent ? INT64_C(200) << 20 : 512;
    segments_expected = baseline_split(request->blocks, request->block_count, split_size, request->reuse_end, segments);
    free(segments);
}

/* Blocks of 512 bytes to 32 KiB. One in 1,000 starts a group of four, and one in 100 is fixed. */
static void bench_split(void) {
    npr_block *blocks = allocate(MILLION, sizeof *blocks);
    npr_split_request request = {.struct_size = sizeof request, .blocks = blocks, .block_count = MILLION};
    for (size_t i = 0; i < MILLION; i++) {
        uint32_t group = i % 1000 == 500 ? NPR_BLOCK_FIRST_CONTINUOUS : i % 1000 == 503 ? NPR_BLOCK_LAST_CONTINUOUS : 0;
        blocks[i] = (npr_block){request.reuse_end, NPR_MEMORY_HBM, group | (npr_random_below(&seed, 100) == 0)};
        request.reuse_end += 512 * (1 + (int64_t)npr_random_below(&seed, 64));
    }
    compare("split_static", 51, 1, split, split_hard_coded, &request);
    request.dynamic_parent = true;
    compare("split_dynamic", 101, 1, split, split_hard_coded, &request);
    free(blocks);
}

static void pool(const void *request) {
    const npr_pool_result *result;
    require(npr_pool(engine, request, &result) == NPR_OK && result->count == MILLION / 2, "pool");
}

/* Every second buffer is a copy, at another address, of an earlier one. */
static void bench_pool(void) {
    npr_bytes *buffers = allocate(MILLION, sizeof *buffers);
    uint64_t *words = allocate(MILLION, 256);
    for (size_t i = 0, used = 0; i < MILLION; used += (buffers[i++].size + 7) / 8) {
        npr_bytes original = i % 2 ? buffers[npr_random_below(&seed, i)] : (npr_bytes){0};
        buffers[i] = (npr_bytes){words + used, original.data ? original.size : 16 + npr_random_below(&seed, 241)};
        for (size_t k = 0; k * 8 < buffers[i].size; k++)
            words[used + k] = original.data ? ((const uint64_t *)original.data)[k] : npr_random(&seed);
    }
    measure("pool", 7, 1, pool, &(npr_pool_request){sizeof(npr_pool_request), buffers, MILLION});
    free(words);
    free(buffers);
}

static void regions(const void *request) {
    const npr_regions_result *result;
    require(npr_regions(engine, request, &result) == NPR_OK && result->continuous, "regions");
}

static void regions_by_pairs(const void *data) {
    const npr_regions_request *request = data;
    require(!baseline_overlap(request->offsets, request->shapes, request->region_count), "the tiles overlap");
}

/* A wall of `count` tiles. Bricks have uneven lengths, so that no seam runs through it, and come in no order. */
static void bench_regions(const char *name, size_t count, size_t columns, bool bricks) {
    if (!may_be_wanted(name))
        return;
    int64_t *offsets = allocate(2 * count, sizeof *offsets);
    int64_t *shapes = allocate(2 * count, sizeof *shapes);
    int64_t left = 0;
    for (size_t i = 0; i < count; i++) {
        bool ends_row = i % columns == columns - 1;
        int64_t right =
            16 * (int64_t)(i % columns + 1) + (bricks && !ends_row ? (int64_t)npr_random_below(&seed, 15) : 0);
        size_t at = bricks ? npr_random_below(&seed, i + 1) : i;
        memmove(offsets + 2 * i, offsets + 2 * at, 2 * sizeof *offsets);
        memmove(shapes + 2 * i, shapes + 2 * at, 2 * sizeof *shapes);
        memcpy(offsets + 2 * at, (int64_t[]){8 * (int64_t)(i / columns), left}, 2 * sizeof *offsets);
        memcpy(shapes + 2 * at, (int64_t[]){8, right - left}, 2 * sizeof *shapes);
        left = ends_row ? 0 : right;
    }
    npr_regions_request request = {sizeof request, offsets, shapes, 2, count};
    measure(name, 7, 1, regions, &request);
    if (!bricks && count < MILLION)
        measure("regions_grid_baseline", 1, 1, regions_by_pairs, &request);
    free(offsets);
    free(shapes);
}

static void memcheck(const void *request) {
    const npr_memcheck_result *result;
    require(npr_memcheck(engine, request, &result) == NPR_OK && result->size_count == 6, "memcheck");
}

static void bench_memcheck(void) {
    const npr_operand tensor = {4096, 2};
    const npr_port port = {NPR_PORT_REQUIRED, &tensor, 1};
    npr_operator op = {
        .inputs = (npr_port[]){port, port, port, port}, .input_count = 4, .outputs = &port, .output_count = 1};
    npr_memcheck_request request = {.struct_size = sizeof request,
                                    .format = "{i0*}{i1*}{i2*}{i3*}{o0*}{ws*}{t}",
                                    .op = &op,
                                    .workspaces = (int64_t[]){512},
                                    .workspace_count = 1,
                                    .tiling_size = 60};
    measure("memcheck", 21, 20000, memcheck, &request);
}

static const char *variant_expected;

static void concat(const void *request) {
    const npr_concat_result *result;
    require(npr_concat(engine, request, &result) == NPR_OK && strcmp(result->variant, variant_expected) == 0, "concat");
}

static void bench_concat(const char *target, const char *variant, int64_t width, int64_t step, bool padded) {
    char name[64];
    snprintf(name, sizeof name, "concat_%s_%s", target, variant);
    if (!is_wanted(name))
        return;
    npr_extent shapes[5][2] = {[4] = {{.value = 64}}};
    npr_concat_tensor inputs[4];
    for (int i = 0; i < 4; i++) {
        shapes[i][0] = shapes[4][0];
        shapes[i][1].value = width + i * step;
        shapes[4][1].value += shapes[i][1].value;
        inputs[i] = (npr_concat_tensor){.shape = shapes[i], .rank = 2, .padded = padded};
    }
    npr_concat_request request = {.struct_size = sizeof request,
                                  .dtype = "float16",
                                  .inputs = inputs,
                                  .input_count = 4,
                                  .output = {.shape = shapes[4], .rank = 2, .padded = padded},
                                  .contiguous_inputs = step == 0,
                                  .small_tail = strcmp(variant, "small_tail") == 0};
    load(engine, target);
    variant_expected = variant;
    measure(name, 21, 2000, concat, &request);
}

/* The search of docs/tiles.md. With "^ 0" in its formulas, the engine can bound nothing and tries every point. */
static npr_engine *open_search(int side, int channels, const char *blinding) {
    static const char format[] =
        "return { extends = 'core', formulas = { ['parts(a, b)'] = 'align(a, b) / b' }, searches = { s = {"
        "variables = { { name = 'rows', to = %1$d }, { name = 'columns', to = %1$d },"
        "{ name = 'outs', step = 16, to = %2$d }, { name = 'ins', step = 16, to = %2$d }, { name = 'buffers', to = 2 } "
        "},"
        "facts = { load = '((rows + 2) * (columns + 2) * ins + 9 * ins * outs) %3$s',"
        "loads = 'parts(%1$d, rows) * parts(%1$d, columns) * parts(%2$d, outs) * parts(%2$d, ins)' },"
        "footprints = { l1 = { bytes = 'buffers * load', capacity = 65536 },"
        "acc = { bytes = '4 * rows * columns * outs %3$s', capacity = 32768 } },"
        "constraints = { dma_rows = 'rows + 2 <= 32' }, cost = 'loads * (load + (0 if buffers == 2 else 2000))' } },"
        "decisions = { op_work = { rule 'all' { first = true, macs = 's.rows' } } } }";
    char text[2 * sizeof format];
    snprintf(text, sizeof text, format, side, channels, blinding);
    npr_engine *opened = npr_engine_create(NULL);
    npr_rules rules = {.struct_size = sizeof rules, .target = "search.lua", .text = text, .text_size = strlen(text)};
    require(npr_engine_load(opened, &rules) == NPR_OK, "the rules of a search");
    return opened;
}

static void compile_one_op(npr_engine *with) {
    static const size_t x = 0, y = 1;
    static const npr_tensor tensors[] = {{.name = "x", .dtype = "int8"}, {.name = "y", .dtype = "int8"}};
    static const npr_op op = {.name = "layer", .type = "Conv", .inputs = {&x, 1}, .outputs = {&y, 1}};
    npr_compile_request request = {sizeof request, tensors, 2, &op, 1, .inputs = {&x, 1}, .outputs = {&y, 1}};
    const npr_compile_result *result;
    require(npr_compile(with, &request, &result) == NPR_OK && !result->ops[0].searches[0].stopped_early, "a search");
}

static void search_by_bounds(const void *engines) {
    compile_one_op(((npr_engine *const *)engines)[0]);
}

static void search_every_point(const void *engines) {
    compile_one_op(((npr_engine *const *)engines)[1]);
}

static void bench_search(const char *name, int side, int channels, job *baseline) {
    npr_engine *engines[] = {open_search(side, channels, ""), open_search(side, channels, "^ 0")};
    compare(name, 41, 1, search_by_bounds, baseline, (const void *)engines);
    npr_engine_destroy(engines[0]);
    npr_engine_destroy(engines[1]);
}

int main(int argc, char **argv) {
    wanted = argc > 1 ? argv[1] : "";
    engine = npr_engine_create(NULL);
    require(engine != NULL, "out of memory");
    load(engine, "ascend950");
    measure("load_ascend950", 101, 1, open_engine, "ascend950");
    measure("load_ascend910b", 101, 1, open_engine, "ascend910b");
    measure("load_and_first_concat", 51, 1, open_and_concat, "ascend950");
    bench_memcheck();
    bench_concat("ascend950", "aligned", 16, 16, false);
    bench_concat("ascend950", "gather", 5, 0, false);
    bench_concat("ascend950", "scatter", 3, 2, false);
    bench_concat("ascend910b", "aligned", 16, 16, false);
    bench_concat("ascend910b", "generic", 3, 2, true);
    bench_concat("ascend910b", "small_tail", 3, 2, false);
    if (may_be_wanted("split"))
        bench_split();
    if (may_be_wanted("pool"))
        bench_pool();
    bench_regions("regions_grid", MILLION / 10, 400, false);
    bench_regions("regions_grid_large", MILLION, 1000, false);
    bench_regions("regions_bricks", MILLION / 10, 400, true);
    bench_regions("regions_bricks_large", MILLION, 1000, true);
    /* Last, because the heap that its engines leave behind makes `pool` a third slower. */
    if (may_be_wanted("search")) {
        bench_search("search_28x28x64", 28, 64, search_every_point);
        bench_search("search_56x56x128", 56, 128, NULL);
    }
    npr_engine_destroy(engine);
    return EXIT_SUCCESS;
}
