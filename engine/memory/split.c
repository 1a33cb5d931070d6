/* Walks the blocks of an arena, and cuts where the rules say. */
#include "core/checked.h"
#include "core/text.h"
#include "memory/memory.h"

/* The facts of the scope "run", as the bits of an index. The three lowest are the block's own flags. */
enum {
    BLOCK_FACTS = NPR_BLOCK_FIXED_ADDR | NPR_BLOCK_LAST_CONTINUOUS | NPR_BLOCK_FIRST_CONTINUOUS,
    GROUP_OPEN = 8,
    AFTER_GROUP = 16,
    RUN_FIXED = 32,
    RUN_FULL = 64,
    RUN_CASES = 128,
};

NPR_SOURCE(run, NPR_DIGIT(run_full), NPR_DIGIT(run_fixed), NPR_DIGIT(after_group), NPR_DIGIT(group_open),
           NPR_DIGIT(first_continuous), NPR_DIGIT(last_continuous), NPR_DIGIT(fixed_addr));
NPR_SOURCE(block, NPR_DIGIT(memory), NPR_DIGIT(child), NPR_DIGIT(zero_copy));

/* A transition has the facts that hold for the next block, and these. */
enum {
    STATE = GROUP_OPEN | AFTER_GROUP | RUN_FIXED,
    CALM = 64, /* blocks of hbm with no flags now change nothing, until the run is full */
    CUT = 128,
    KNOWN = 256,
};

enum { GROUP_KEEP, GROUP_OPENS, GROUP_CLOSES };
enum { ALL_FLAGS = BLOCK_FACTS | NPR_BLOCK_ZERO_COPY | NPR_BLOCK_CHILD, BLOCK_CASES = 16 };

typedef struct {
    npr_segment *segments;
    size_t count;
} cutting;

static int64_t frontier(const cutting *cuts) {
    return cuts->count ? cuts->segments[cuts->count - 1].offset + cuts->segments[cuts->count - 1].size : 0;
}

static void add_segment(cutting *cuts, int64_t start, int64_t end, bool fixed) {
    if (end > start)
        cuts->segments[cuts->count++] = (npr_segment){.offset = start, .size = end - start, .fixed_addr = fixed};
}

/* Folds the two decisions about a block into one step of a state machine. */
static unsigned transition(npr_call *call, unsigned facts) {
    bool cut = npr_cell(call, "split_cut", facts)[0];
    int64_t group = npr_cell(call, "split_group", facts)[0];
    bool open = group == GROUP_OPENS || (group == GROUP_KEEP && (facts & GROUP_OPEN));
    bool closed = group == GROUP_CLOSES && (facts & (GROUP_OPEN | NPR_BLOCK_FIRST_CONTINUOUS));
    bool fixed = (facts & NPR_BLOCK_FIXED_ADDR) || (!cut && (facts & RUN_FIXED));
    return cut * CUT | open * GROUP_OPEN | closed * AFTER_GROUP | fixed * RUN_FIXED;
}

static __attribute__((noinline)) unsigned learn_transition(npr_call *call, unsigned facts, bool may_be_calm) {
    unsigned next = transition(call, facts);
    bool calm = may_be_calm && (transition(call, next & STATE) & (STATE | CUT)) == (next & STATE);
    return KNOWN | next | calm * CALM;
}

static _Noreturn void refuse_block(npr_call *call, const npr_block *block, size_t index, int64_t previous) {
    if (block->memory > NPR_MEMORY_HOST || block->flags > ALL_FLAGS)
        npr_fail(call, NPR_BAD_INPUT, "blocks[%zu]: unknown memory or flag", index);
    if (block->offset < 0)
        npr_fail(call, NPR_BAD_INPUT, "blocks[%zu].offset: must not be negative, but is %" PRId64, index,
                 block->offset);
    npr_fail(call, NPR_BAD_INPUT, "blocks[%zu].offset: %" PRId64 " is below that of the block before it, %" PRId64,
             index, block->offset, previous);
}

static void trace_block(npr_call *call, size_t index, const char *decision, unsigned facts) {
    npr_arena before = *call->arena;
    call->subject = npr_format(call, "blocks[%zu]", index);
    npr_trace_cell(call, decision, facts);
    call->subject = NULL;
    npr_arena_rewind(call->arena, before);
}

/* Inlined twice, so that the usual loop has no trace of tracing. */
static inline __attribute__((always_inline)) cutting cut_reuse_region(npr_call *call, const npr_split_request *request,
                                                                      int64_t split_size, bool traced) {
    uint16_t transitions[RUN_CASES] = {0}; /* most arenas come to few of them */
    unsigned counting = 0;                 /* a bit for each case of the scope "block" */
    for (unsigned facts = 0; facts < BLOCK_CASES; facts++)
        counting |= (unsigned)npr_cell(call, "split_counts", facts)[0] << facts;

    const npr_block *blocks = request->blocks;
    const size_t count = request->block_count;
    cutting cuts = {.segments = NPR_NEW_RAW(call, npr_segment, count + 3)};
    int64_t run_start = -1;
    int64_t previous = 0;
    unsigned state = 0;
    unsigned next = 0;
    for (size_t i = 0; i < count; i++) {
        const npr_block block = blocks[i];
        bool plain = (block.memory | block.flags) == 0 && block.offset >= previous; /* and so it is valid */
        if (plain && (next & CALM) && block.offset - run_start < split_size) {
            previous = block.offset;
            continue;
        }
        if (__builtin_expect(!plain || !(counting & 1) || traced, false)) {
            unsigned kind = block.memory << 2 | block.flags >> 3;
            if (block.offset < 0 || block.memory > NPR_MEMORY_HOST || block.flags > ALL_FLAGS)
                refuse_block(call, &blocks[i], i, previous);
            if (traced)
                trace_block(call, i, "split_counts", kind);
            if (!(counting >> kind & 1))
                continue;
            if (block.offset < previous)
                refuse_block(call, &blocks[i], i, previous);
        }
        previous = block.offset;
        if (__builtin_expect(run_start < 0, false))
            run_start = block.offset; /* so a cut before the first block makes an empty segment, which is dropped */
        unsigned facts = state | (block.flags & BLOCK_FACTS) | (block.offset - run_start >= split_size ? RUN_FULL : 0);
        if (traced) {
            trace_block(call, i, "split_cut", facts);
            trace_block(call, i, "split_group", facts);
        }
        if (__builtin_expect(!transitions[facts], false))
            transitions[facts] = (uint16_t)learn_transition(call, facts, !traced && (counting & 1));
        next = transitions[facts];
        if (next & CUT) {
            add_segment(&cuts, run_start, block.offset, state & RUN_FIXED);
            run_start = block.offset;
        }
        if (__builtin_expect((next & STATE) != state, false)) {
            __asm__ volatile(""); /* keeps this a branch, so that the next block need not wait for this one's look-up */
            state = next & STATE;
        }
    }
    if (request->reuse_end < previous)
        npr_fail(call, NPR_BAD_INPUT, "reuse_end: %" PRId64 " is below the last block, at %" PRId64, request->reuse_end,
                 previous);
    add_segment(&cuts, frontier(&cuts), request->reuse_end, state & RUN_FIXED);
    return cuts;
}

static void merge(cutting *cuts) {
    npr_segment whole = {0};
    for (size_t i = 0; i < cuts->count; i++) {
        whole.size += cuts->segments[i].size; /* they are disjoint, so this is at most the arena's end */
        whole.fixed_addr |= cuts->segments[i].fixed_addr;
    }
    cuts->count = 0;
    add_segment(cuts, 0, whole.size, whole.fixed_addr);
}

typedef struct {
    bool dynamic_parent;
    int64_t reuse_end, io_end;
} arena_facts;

NPR_SOURCE(arena, NPR_MEMBER(arena_facts, dynamic_parent), NPR_MEMBER(arena_facts, reuse_end),
           NPR_MEMBER(arena_facts, io_end));

npr_record *npr_arena_facts(npr_call *call, const npr_split_request *arena) {
    arena_facts facts = {.dynamic_parent = arena->dynamic_parent,
                         .reuse_end = arena->reuse_end,
                         .io_end = npr_value_or(arena->io_end, npr_value_or(arena->atomic_end, arena->reuse_end))};
    npr_record *record = npr_new_record(call, &npr_arena_source, npr_copy(call, &facts, sizeof facts), NULL);
    npr_override(call, record, "split_size", npr_optional_value(arena->split_size));
    return record;
}

npr_split_result npr_run_split(npr_call *call, const npr_split_request *request) {
    int64_t atomic_end = npr_value_or(request->atomic_end, request->reuse_end);
    int64_t io_end = npr_value_or(request->io_end, atomic_end);
    npr_require_nonnegative(call, request->reuse_end, "reuse_end");
    npr_require_nonnegative(call, npr_value_or(request->split_size, 0), "split_size");
    if (atomic_end < request->reuse_end)
        npr_fail(call, NPR_BAD_INPUT, "atomic_end: %" PRId64 " is below reuse_end", atomic_end);
    if (io_end < atomic_end)
        npr_fail(call, NPR_BAD_INPUT, "io_end: %" PRId64 " is below the end of the atomic region", io_end);

    npr_record *facts = npr_arena_facts(call, request);
    int64_t split_size = npr_ask(call, facts, "split_size").integer;
    cutting cuts = call->listener.trace ? cut_reuse_region(call, request, split_size, true)
                                        : cut_reuse_region(call, request, split_size, false);
    add_segment(&cuts, frontier(&cuts), atomic_end, false);
    if (request->io_end.given) {
        if (npr_ask(call, facts, "merge").integer)
            merge(&cuts);
        npr_segment io = {.offset = frontier(&cuts), .size = io_end - frontier(&cuts)};
        if (io.size > 0 || cuts.count > 0) /* an empty I/O segment is kept, for the runtime counts on a last one */
            cuts.segments[cuts.count++] = io;
    }
    return (npr_split_result){.segments = cuts.segments, .segment_count = cuts.count};
}
