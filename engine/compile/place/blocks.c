/* A block is what is placed as one: a storage with all that it contains and all that follow it in its group, or a
 * workspace. It is cut into strips, so that each of its bytes is reserved only while something lies there. */
#include "compile/compilation.h"

#include "codegen/args.h"
#include "core/sort.h"

#include <stdlib.h>

NPR_SOURCE(storage, NPR_DIGIT(donated), NPR_DIGIT(may_reuse_input), NPR_DIGIT(graph_io), NPR_DIGIT(atomic),
           NPR_DIGIT(grouped), NPR_DIGIT(fixed_addr));
enum { FIXED_ADDR = 1, GROUPED = 2, ATOMIC = 4, GRAPH_IO = 8, MAY_REUSE_INPUT = 16, DONATED = 32 };

static int64_t block_bytes(npr_call *call, int64_t bytes) {
    return npr_align(call, bytes, npr_settings_of(call)->block_alignment);
}

static int64_t last_step(const npr_compilation *c) {
    return npr_max((int64_t)c->request->op_count - 1, 0);
}

static void add_block(npr_compilation *c, npr_allocation allocation, uint64_t spaces, npr_block_needs needs) {
    if (c->depth > 0)
        allocation.region = NPR_REGION_REUSE;
    if (allocation.region == NPR_REGION_FIXED || allocation.region == NPR_REGION_ATOMIC)
        spaces &= 1; /* the regions are the arena's */
    if (!spaces)
        npr_fail(c->call, NPR_BAD_RULES, "tensor_spaces leaves it no space that suits its group or its region");
    needs.alignment = npr_lcm(c->call, needs.alignment, npr_settings_of(c->call)->block_alignment);
    *NPR_PUSH(c->call, c->allocations) = allocation;
    *NPR_PUSH(c->call, c->blocks) = (npr_block_demand){.allowed = spaces};
    *NPR_PUSH(c->call, c->needs) = needs;
}

static void add_chain(npr_compilation *c, size_t head, bool any_donated) {
    npr_call *call = c->call;
    npr_allocation allocation = {.first_op = INT64_MAX, .workspace_of = NPR_ABSENT};
    int64_t alignment = 1;
    uint64_t spaces = UINT64_MAX;
    size_t facts = 0;
    for (size_t i = head; i != NPR_ABSENT; i = c->storages[i].next) {
        npr_storage *member = &c->storages[i];
        member->block = c->allocations.count;
        member->offset =
            npr_align(call, allocation.size, npr_lcm(call, member->alignment, npr_settings_of(call)->block_alignment));
        allocation.size = npr_add(call, member->offset, block_bytes(call, npr_padded_bytes(call, member->extent)));
        alignment = npr_lcm(call, alignment, member->alignment);
        spaces &= member->spaces;
        facts |= member->donated * DONATED | (member->graph_output && any_donated) * MAY_REUSE_INPUT |
                 (member->graph_input || member->graph_output) * GRAPH_IO | member->atomic * ATOMIC |
                 (member->next != NPR_ABSENT) * GROUPED | member->fixed_addr * FIXED_ADDR;
    }
    allocation.region = (npr_region)npr_look_up(call, "storage_region", facts)[0];
    add_block(c, allocation, spaces, (npr_block_needs){alignment, facts & GROUPED, facts & FIXED_ADDR});
}

/* In the order of the tensors that opened them, so that the trace can name one. */
static void add_tensor_blocks(npr_compilation *c) {
    bool *done = NPR_NEW(c->call, bool, c->storage_count);
    bool any_donated = false;
    for (size_t i = 0; i < c->request->inputs.count; i++)
        any_donated |= c->infos[c->request->inputs.items[i]].donated;
    for (size_t t = 0; t < c->request->tensor_count; t++) {
        const npr_storage *storage = npr_storage_of(c, t);
        if (!storage || storage->nested || storage->previous != NPR_ABSENT || done[c->tensors[t].storage])
            continue;
        done[c->tensors[t].storage] = true;
        c->call->op = c->infos[t].producer == NPR_ABSENT ? NULL : c->request->ops[c->infos[t].producer].name;
        c->call->subject = npr_tensor_name(c, t);
        add_chain(c, c->tensors[t].storage, any_donated);
    }
    c->call->op = c->call->subject = NULL;
}

/* ---- Strips ---- */

/* The bytes [low, high) of a block, which hold something during [lower, upper). */
typedef struct {
    int64_t low, high, lower, upper;
} piece;

static int compare_to_cut(const void *address, const void *cut) {
    int64_t a = *(const int64_t *)address;
    int64_t b = ((const npr_keyed *)cut)->key;
    return (a > b) - (a < b);
}

static size_t cut_at(const npr_keyed *cuts, size_t count, int64_t address) {
    return (size_t)((const npr_keyed *)bsearch(&address, cuts, count, sizeof *cuts, compare_to_cut) - cuts);
}

/* Gives each strip the earliest birth, or the latest death, of the pieces over it. Painted strips are skipped. */
static void paint(npr_call *call, const piece *pieces, size_t count, const npr_keyed *cuts, size_t cut_count,
                  npr_strip *strips, bool births) {
    npr_keyed *order = NPR_NEW_RAW(call, npr_keyed, count);
    size_t *next = NPR_NEW_RAW(call, size_t, cut_count);
    for (size_t i = 0; i < count; i++)
        order[i] = (npr_keyed){births ? pieces[i].lower : -pieces[i].upper, i};
    for (size_t i = 0; i < cut_count; i++)
        next[i] = i;
    npr_sort(call, order, count);
    for (size_t i = 0; i < count; i++) {
        piece p = pieces[order[i].index];
        for (size_t at = cut_at(cuts, cut_count, p.low), end = cut_at(cuts, cut_count, p.high); at < end;) {
            if (next[at] == at) {
                *(births ? &strips[at].lower : &strips[at].upper) = births ? p.lower : p.upper;
                next[at]++;
            }
            at = next[at] = next[next[at]];
        }
    }
}

static void cut_into_strips(npr_call *call, const piece *pieces, size_t count, npr_block_demand *block) {
    npr_strip *strips = NPR_NEW(call, npr_strip, 2 * count - 1);
    npr_arena before = *call->arena;
    npr_keyed *cuts = NPR_NEW_RAW(call, npr_keyed, 2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        cuts[i] = (npr_keyed){i % 2 ? pieces[i / 2].high : pieces[i / 2].low, i};
    npr_sort(call, cuts, 2 * count);
    size_t cut_count = 1;
    for (size_t i = 1; i < 2 * count; i++)
        if (cuts[i].key != cuts[cut_count - 1].key)
            cuts[cut_count++] = cuts[i];
    paint(call, pieces, count, cuts, cut_count, strips, true);
    paint(call, pieces, count, cuts, cut_count, strips, false);
    size_t kept = 0;
    for (size_t i = 0; i + 1 < cut_count; i++) {
        npr_strip strip = {cuts[i + 1].key - cuts[i].key, strips[i].lower, strips[i].upper};
        if (kept > 0 &&
            (strip.upper == 0 || (strips[kept - 1].lower == strip.lower && strips[kept - 1].upper == strip.upper)))
            strips[kept - 1].size += strip.size;
        else
            strips[kept++] = strip;
    }
    block->strips = strips;
    block->strip_count = kept;
    npr_arena_rewind(call->arena, before);
}

/* Strips are whole blocks of `block_alignment`, so that whatever goes between them is aligned too. */
static piece piece_of(npr_compilation *c, npr_storage *storage) {
    npr_call *call = c->call;
    const npr_storage *whole = npr_outermost(c, storage);
    npr_region region = c->allocations.items[whole->block].region;
    bool lasting = region == NPR_REGION_ATOMIC || region == NPR_REGION_IO;
    int64_t start = whole->offset + npr_offset_in_outermost(c, storage);
    bool outermost = storage == whole || storage->bytes > whole->bytes;
    int64_t end = start + (outermost ? npr_padded_bytes(call, storage->bytes) : storage->bytes);
    return (piece){start - start % npr_settings_of(call)->block_alignment, block_bytes(call, end),
                   lasting ? 0 : storage->first_op,
                   1 + (lasting ? last_step(c) : npr_min(storage->last_op, last_step(c)))};
}

static void give_strips(npr_compilation *c) {
    npr_keyed *by_block = NPR_NEW_RAW(c->call, npr_keyed, c->storage_count);
    piece *pieces = NPR_NEW_RAW(c->call, piece, c->storage_count);
    for (size_t i = 0; i < c->storage_count; i++)
        by_block[i] = (npr_keyed){(int64_t)npr_outermost(c, &c->storages[i])->block, i};
    npr_sort(c->call, by_block, c->storage_count);
    for (size_t first = 0, end = 0; first < c->storage_count; first = end) {
        npr_allocation *allocation = &c->allocations.items[by_block[first].key];
        for (; end < c->storage_count && by_block[end].key == by_block[first].key; end++) {
            pieces[end] = piece_of(c, &c->storages[by_block[end].index]);
            allocation->first_op = npr_min(allocation->first_op, pieces[end].lower);
            allocation->last_op = npr_max(allocation->last_op, pieces[end].upper - 1);
        }
        cut_into_strips(c->call, pieces + first, end - first, &c->blocks.items[by_block[first].key]);
    }
}

/* ---- Workspaces and traffic ---- */

static void add_workspace(npr_compilation *c, size_t op, size_t number, int64_t bytes, int64_t alignment) {
    npr_call *call = c->call;
    npr_record *facts = npr_workspace_facts(c, op, number, bytes);
    alignment = npr_lcm(call, alignment, npr_ask(call, facts, "alignment").integer);
    npr_strip strip = {block_bytes(call, npr_max(bytes, npr_ask(call, facts, "stored").integer)), c->step_of[op],
                       c->step_of[op] + 1};
    add_block(c, (npr_allocation){0, strip.size, strip.lower, strip.lower, c->ops[op].workspace_region, op},
              npr_allowed_spaces(c, facts, false), (npr_block_needs){.alignment = alignment});
    npr_block_demand *block = &c->blocks.items[c->blocks.count - 1];
    *block = (npr_block_demand){npr_copy(call, &strip, sizeof strip), 1, block->allowed, bytes};
}

static void add_kernel(npr_compilation *c, size_t index, size_t *counted_by) {
    const npr_op *op = &c->request->ops[index];
    npr_op_detail *detail = &c->details[index];
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        size_t tensor = npr_operand_at(op, i);
        if (!npr_storage_of(c, tensor) || counted_by[tensor] == index + 1)
            continue;
        counted_by[tensor] = index + 1;
        npr_block_demand *block = &c->blocks.items[npr_outermost(c, npr_storage_of(c, tensor))->block];
        block->traffic = npr_saturating_add(block->traffic, c->infos[tensor].stored);
    }
    c->ops[index].first_block = c->allocations.count;
    for (size_t k = 0; k < detail->workspace_count; k++)
        if (detail->workspace_sizes[k] > 0)
            add_workspace(c, index, k, detail->workspace_sizes[k], 1);
    int64_t bytes = 0;
    int64_t alignment = 1;
    for (size_t i = 0; i < npr_extras_of(c, index)->body_count; i++) {
        bytes = npr_max(bytes, c->bodies[index][i]->spaces[0].size);
        alignment = npr_lcm(c->call, alignment, c->bodies[index][i]->spaces[0].alignment);
    }
    detail->bodies = c->bodies[index];
    detail->body_allocation = bytes > 0 ? c->allocations.count : NPR_ABSENT;
    if (bytes > 0)
        add_workspace(c, index, detail->workspace_count, bytes, alignment);
}

void npr_form_blocks(npr_compilation *c) {
    add_tensor_blocks(c);
    give_strips(c);
    size_t *counted_by = NPR_NEW(c->call, size_t, c->request->tensor_count);
    for (size_t op = 0; op < c->request->op_count; op++) {
        c->call->op = c->request->ops[op].name;
        if (c->plans[op].action == NPR_ACTION_KERNEL)
            add_kernel(c, op, counted_by);
    }
    c->call->op = NULL;
}
