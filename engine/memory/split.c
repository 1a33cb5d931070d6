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
    CUT = 128,
    UNKNOWN = 256,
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
static __attribute__((cold)) unsigned transition(npr_call *call, unsigned facts) {
    bool cut = npr_cell(call, "split_cut", facts)[0];
    int64_t group = npr_cell(call, "split_group", facts)[0];
    bool open = group == GROUP_OPENS || (group == GROUP_KEEP && (facts & GROUP_OPEN));
    bool closed = group == GROUP_CLOSES && (facts & (GROUP_OPEN | NPR_BLOCK_FIRST_CONTINUOUS));
    bool fixed = (facts & NPR_BLOCK_FIXED_ADDR) || (!cut && (facts & RUN_FIXED));
    return cut * CUT | open * GROUP_OPEN | closed * AFTER_GROUP | fixed * RUN_FIXED;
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

static __attribute__((cold)) void trace_block(npr_call *call, size_t index, const char *decision, unsigned facts) {
    npr_arena before = *call->arena;
    call->subject = npr_format(call, "blocks[%zu]", index);
    npr_trace_cell(call, decision, facts);
    call->subject = NULL;
    npr_arena_rewind(call->arena, before);
}

/* A walk along the blocks. */
typedef struct {
    cutting cuts;
    int64_t split_size;
    const npr_block *first, *next, *end;
    int64_t run_start; /* negative until a block has counted */
    int64_t previous;  /* the offset of the last that did */
    unsigned state;
} walk;

static bool is_plain(const npr_block *block, int64_t previous) {
    return (block->memory | block->flags) == 0 && block->offset >= previous;
}

/* Most blocks are of hbm, have no flags and leave the state as it is: they join the run, or cut it if it is full. This
 * passes those, as far as the transitions that are known allow. */
static void pass_plain_blocks(walk *w, const unsigned *transitions) {
    const bool joins = transitions[w->state] == w->state;
    const bool cuts_if_full = transitions[w->state | RUN_FULL] == (w->state | CUT);
    for (; w->next < w->end && is_plain(w->next, w->previous); w->previous = w->next++->offset) {
        int64_t offset = w->next->offset;
        bool full = offset - w->run_start >= w->split_size;
        if (!(full ? cuts_if_full : joins))
            return;
        if (full) {
            add_segment(&w->cuts, w->run_start, offset, w->state & RUN_FIXED);
            w->run_start = offset;
        }
    }
}

/* `counting` has a bit for each case of the scope "block". */
static void pass_block(npr_call *call, walk *w, unsigned counting, unsigned *transitions) {
    size_t index = (size_t)(w->next - w->first);
    const npr_block block = *w->next++;
    unsigned kind = block.memory << 2 | block.flags >> 3;
    if (block.offset < 0 || block.memory > NPR_MEMORY_HOST || block.flags > ALL_FLAGS)
        refuse_block(call, w->first + index, index, w->previous);
    if (call->listener.trace)
        trace_block(call, index, "split_counts", kind);
    if (!(counting >> kind & 1))
        return;
    if (block.offset < w->previous)
        refuse_block(call, w->first + index, index, w->previous);
    w->previous = block.offset;
    if (w->run_start < 0) /* so a cut before the first block makes an empty segment, which is dropped */
        w->run_start = block.offset;
    bool full = block.offset - w->run_start >= w->split_size;
    unsigned facts = w->state | (block.flags & BLOCK_FACTS) | full * RUN_FULL;
    if (call->listener.trace) {
        trace_block(call, index, "split_cut", facts);
        trace_block(call, index, "split_group", facts);
    }
    if (transitions[facts] == UNKNOWN)
        transitions[facts] = transition(call, facts);
    unsigned next = transitions[facts];
    if (next & CUT) {
        add_segment(&w->cuts, w->run_start, block.offset, w->state & RUN_FIXED);
        w->run_start = block.offset;
    }
    w->state = next & STATE;
}

static cutting cut_reuse_region(npr_call *call, const npr_split_request *request, int64_t split_size) {
    unsigned transitions[RUN_CASES]; /* most arenas come to few of them */
    for (unsigned facts = 0; facts < RUN_CASES; facts++)
        transitions[facts] = UNKNOWN;
    unsigned counting = 0;
    for (unsigned facts = 0; facts < BLOCK_CASES; facts++)
        counting |= (unsigned)npr_cell(call, "split_counts", facts)[0] << facts;
    const bool may_hurry = (counting & 1) && !call->listener.trace;

    static const npr_block none = {0}; /* C has no arithmetic on NULL */
    const npr_block *blocks = request->blocks ? request->blocks : &none;
    walk w = {.cuts.segments = NPR_NEW_RAW(call, npr_segment, request->block_count + 3),
              .split_size = split_size,
              .first = blocks,
              .next = blocks,
              .end = blocks + request->block_count,
              .run_start = -1};
    while (w.next < w.end) {
        pass_block(call, &w, counting, transitions);
        /* Testing the next block here too spares an arena with many flags the start of that loop. */
        if (w.next < w.end && is_plain(w.next, w.previous) && may_hurry && w.run_start >= 0)
            pass_plain_blocks(&w, transitions);
    }
    if (request->reuse_end < w.previous)
        npr_fail(call, NPR_BAD_INPUT, "reuse_end: %" PRId64 " is below the last block, at %" PRId64, request->reuse_end,
                 w.previous);
    add_segment(&w.cuts, frontier(&w.cuts), request->reuse_end, w.state & RUN_FIXED);
    return w.cuts;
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
    cutting cuts = cut_reuse_region(call, request, split_size);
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
