/* Lays out the arena: the reuse region with its fixed end, both planned; then the atomic and I/O regions, in a row. */
#include "args/args.h"
#include "compile/compilation.h"
#include "core/checked.h"
#include "core/sort.h"
#include "memory/memory.h"
#include "memory/plan/plan.h"

static int64_t block_bytes(npr_call *call, int64_t bytes) {
    return npr_align(call, bytes, npr_settings_of(call)->block_alignment);
}

static void add_allocation(npr_compilation *c, npr_allocation allocation) {
    int64_t last_op = npr_max((int64_t)c->request->op_count - 1, 0);
    bool lasting = allocation.region == NPR_REGION_ATOMIC || allocation.region == NPR_REGION_IO;
    allocation.first_op = lasting ? 0 : allocation.first_op;
    allocation.last_op = lasting ? last_op : npr_min(allocation.last_op, last_op);
    *NPR_PUSH(c->call, c->allocations) = allocation;
}

/* One allocation for a storage that nothing contains, and for all that follow it in its group. */
static void allocate_chain(npr_compilation *c, size_t head) {
    npr_call *call = c->call;
    npr_allocation allocation = {.first_op = INT64_MAX, .workspace_of = NPR_ABSENT};
    size_t facts = 0; /* of the scope "storage" */
    for (size_t i = head; i != NPR_ABSENT; i = c->storages.items[i].next) {
        npr_storage *member = &c->storages.items[i];
        member->allocation = c->allocations.count;
        member->offset = allocation.size;
        allocation.size = npr_add(call, allocation.size, block_bytes(call, npr_padded_bytes(call, member->bytes)));
        allocation.first_op = npr_min(allocation.first_op, member->first_op);
        allocation.last_op = npr_max(allocation.last_op, member->last_op);
        facts |= (member->graph_input || member->graph_output) * 8U | member->atomic * 4U |
                 (member->next != NPR_ABSENT) * 2U | member->fixed_addr;
    }
    allocation.region = (npr_region)npr_look_up(call, NPR_STORAGE_REGION, facts)[0];
    add_allocation(c, allocation);
}

static void allocate_tensors(npr_compilation *c) {
    /* In the order of the tensors that opened them, so that the trace can name one. */
    bool *done = NPR_NEW(c->call, bool, c->storages.count);
    for (size_t t = 0; t < c->request->tensor_count; t++) {
        const npr_storage *storage = npr_storage_of(c, t);
        if (!storage || storage->container != NPR_ABSENT || storage->previous != NPR_ABSENT ||
            done[c->tensors[t].storage])
            continue;
        done[c->tensors[t].storage] = true;
        c->call->op = c->tensors[t].producer == NPR_ABSENT ? NULL : c->request->ops[c->tensors[t].producer].name;
        c->call->subject = c->request->tensors[t].name;
        allocate_chain(c, c->tensors[t].storage);
    }
    c->call->op = c->call->subject = NULL;
}

static void allocate_workspaces(npr_compilation *c) {
    for (size_t i = 0; i < c->request->op_count; i++) {
        const npr_op *op = &c->request->ops[i];
        c->call->op = op->name;
        for (size_t k = 0; k < op->workspace_count && c->ops[i].action == NPR_ACTION_KERNEL; k++)
            if (op->workspaces[k] > 0)
                add_allocation(c, (npr_allocation){.size = block_bytes(c->call, op->workspaces[k]),
                                                   .first_op = (int64_t)i,
                                                   .last_op = (int64_t)i,
                                                   .region = op->fixed_addr ? NPR_REGION_FIXED : NPR_REGION_REUSE,
                                                   .workspace_of = i});
    }
    c->call->op = NULL;
}

/* The allocations of the regions from `first` to `last`, as a planning problem. */
static npr_plan_request buffers_of(const npr_compilation *c, npr_region first, npr_region last) {
    npr_buffer *buffers = NPR_NEW_RAW(c->call, npr_buffer, c->allocations.count);
    npr_plan_request request = {.buffers = buffers, .time_limit = c->request->time_limit};
    for (size_t i = 0; i < c->allocations.count; i++) {
        const npr_allocation *a = &c->allocations.items[i];
        if (a->region >= first && a->region <= last) /* sizes are whole blocks, so offsets are too */
            buffers[request.buffer_count++] =
                (npr_buffer){.lower = a->first_op, .upper = a->last_op + 1, .size = a->size};
    }
    return request;
}

/* Takes over a plan's offsets, from `start` on. Stretches that nothing uses are left out, which shrinks each part to
 * what it holds. Gives the end. */
static int64_t adopt(npr_compilation *c, npr_region region, const int64_t *offsets, int64_t start, int64_t part_size) {
    npr_keyed *order = NPR_NEW_RAW(c->call, npr_keyed, c->allocations.count);
    size_t count = 0;
    for (size_t i = 0; i < c->allocations.count; i++)
        if (c->allocations.items[i].region == region) {
            order[count] = (npr_keyed){offsets[count], i};
            count++;
        }
    npr_sort(c->call, order, count);
    int64_t reach = 0; /* of the plan so far, in its own addresses */
    int64_t end = start;
    for (size_t i = 0; i < count; i++) {
        npr_allocation *a = &c->allocations.items[order[i].index];
        int64_t offset = order[i].key;
        if (i == 0 || (offset >= reach && part_size > 0 && offset % part_size == 0))
            *NPR_PUSH(c->call, c->part_starts) = end;
        a->offset = end - npr_max(reach - offset, 0);
        reach = npr_max(reach, offset + a->size);
        end = npr_max(end, npr_add(c->call, a->offset, a->size));
    }
    return end;
}

static int64_t part_size_of(npr_compilation *c) {
    int64_t block = npr_settings_of(c->call)->block_alignment;
    npr_split_request arena = {.dynamic_parent = c->request->dynamic_parent, .reuse_end = c->result.lower_bound};
    int64_t wanted = npr_ask(c->call, npr_arena_facts(c->call, &arena), "part_size").integer;
    return wanted == 0 ? 0 : npr_max(wanted - wanted % block, block);
}

static int64_t bytes_in(const npr_compilation *c, npr_region region) {
    int64_t bytes = 0;
    for (size_t i = 0; i < c->allocations.count; i++)
        if (c->allocations.items[i].region == region)
            bytes = npr_add(c->call, bytes, c->allocations.items[i].size);
    return bytes;
}

static npr_plan_outcome search(npr_compilation *c, const npr_plan_request *request, int64_t part_size) {
    npr_plan_outcome outcome =
        npr_search_plan(c->call, request, (npr_plan_options){.compiling = true, .part_size = part_size});
    c->result.cancelled |= outcome.result.cancelled;
    return outcome;
}

static void plan_reuse_region(npr_compilation *c) {
    npr_call *call = c->call;
    int64_t device_memory = npr_settings_of(call)->device_memory ? npr_settings_of(call)->device_memory : INT64_MAX;
    int64_t capacity = npr_min(device_memory, npr_value_or(c->request->capacity, INT64_MAX));
    npr_plan_request everything = buffers_of(c, NPR_REGION_REUSE, NPR_REGION_FIXED);
    c->result.lower_bound = npr_plan_lower_bound(call, &everything);
    int64_t part_size = part_size_of(c);

    npr_plan_request fixed_request = buffers_of(c, NPR_REGION_FIXED, NPR_REGION_FIXED);
    npr_plan_outcome fixed = {0};
    fixed_request.time_limit /= 10;
    if (fixed_request.buffer_count > 0)
        fixed = search(c, &fixed_request, 0);
    int64_t lasting = npr_add(call, bytes_in(c, NPR_REGION_ATOMIC), bytes_in(c, NPR_REGION_IO));
    int64_t others = npr_add(call, lasting, fixed.result.peak);

    npr_plan_request request = buffers_of(c, NPR_REGION_REUSE, NPR_REGION_REUSE);
    npr_plan_outcome free = search(c, &request, part_size);
    int64_t free_end = adopt(c, NPR_REGION_REUSE, free.result.offsets, 0, part_size);
    if (free_end > capacity - others && free.least_peak <= capacity - others && !c->result.cancelled) {
        request.capacity = npr_given(capacity - others); /* the rules give more work to a search for any fit */
        free = search(c, &request, part_size);
        c->part_starts.count = 0;
        free_end = adopt(c, NPR_REGION_REUSE, free.result.offsets, 0, part_size);
    }
    c->result.reuse_end = adopt(c, NPR_REGION_FIXED, fixed.result.offsets, free_end, 0);

    /* With parts, what the search proved is about the addresses before they were closed up. */
    int64_t least = npr_add(call, part_size ? free.result.lower_bound : free.least_peak, fixed.least_peak);
    npr_plan_outcome whole = {{.peak = npr_add(call, c->result.reuse_end, lasting), .cancelled = c->result.cancelled},
                              npr_add(call, least, lasting)};
    call->subject = capacity == device_memory ? "the arena does not fit the target's device_memory"
                                              : "the arena does not fit the capacity";
    npr_require_fit(call, &whole, capacity);
    call->subject = NULL;
}

/* In the I/O region the inputs come last, by ascending size, so that one transfer can fill the small ones. */
static int64_t line_up(npr_compilation *c, npr_region region, int64_t end) {
    int64_t *input_bytes = NPR_NEW(c->call, int64_t, c->allocations.count);
    for (size_t i = 0; i < c->storages.count; i++)
        if (c->storages.items[i].graph_input)
            input_bytes[c->storages.items[i].allocation] = c->storages.items[i].bytes;
    npr_keyed *order = NPR_NEW_RAW(c->call, npr_keyed, c->allocations.count);
    size_t count = 0;
    for (size_t i = 0; i < c->allocations.count; i++)
        if (c->allocations.items[i].region == region)
            order[count++] = (npr_keyed){input_bytes[i], i};
    npr_sort(c->call, order, count);
    for (size_t i = 0; i < count; i++) {
        c->allocations.items[order[i].index].offset = end;
        end = npr_add(c->call, end, c->allocations.items[order[i].index].size);
    }
    return end;
}

static void place_tensors(npr_compilation *c) {
    for (size_t i = c->storages.count; i-- > 0;) {
        npr_storage *storage = &c->storages.items[i];
        const npr_storage *container = storage->container == NPR_ABSENT ? NULL : &c->storages.items[storage->container];
        storage->allocation = container ? container->allocation : storage->allocation;
        storage->offset += container ? container->offset : c->allocations.items[storage->allocation].offset;
    }
    npr_placement *placements = NPR_NEW_RAW(c->call, npr_placement, c->request->tensor_count);
    for (size_t t = 0; t < c->request->tensor_count; t++) {
        const npr_tensor_info *info = &c->tensors[t];
        const npr_storage *storage = npr_storage_of(c, t);
        placements[t] = (npr_placement){.allocation = NPR_ABSENT, .size = info->bytes};
        if (!storage)
            continue;
        int64_t end = c->allocations.items[storage->allocation].last_op;
        int64_t first_op = info->graph_input ? 0 : (int64_t)info->producer;
        int64_t last_op = info->graph_input ? end : npr_min(npr_max(first_op, info->last_read), end);
        placements[t] = (npr_placement){storage->allocation, storage->offset, info->bytes, first_op, last_op};
    }
    c->result.tensors = placements;
}

static void place_workspaces(npr_compilation *c, size_t next_allocation) {
    for (size_t i = 0; i < c->request->op_count; i++) {
        const npr_op *op = &c->request->ops[i];
        if (op->workspace_count == 0 || c->ops[i].action != NPR_ACTION_KERNEL)
            continue;
        int64_t *offsets = NPR_NEW(c->call, int64_t, op->workspace_count);
        for (size_t k = 0; k < op->workspace_count; k++)
            if (op->workspaces[k] > 0)
                offsets[k] = c->allocations.items[next_allocation++].offset;
        c->ops[i].workspaces = offsets;
    }
}

void npr_lay_out_arena(npr_compilation *c) {
    allocate_tensors(c);
    size_t first_workspace = c->allocations.count;
    allocate_workspaces(c);
    plan_reuse_region(c);
    c->result.atomic_end = line_up(c, NPR_REGION_ATOMIC, c->result.reuse_end);
    c->result.io_end = line_up(c, NPR_REGION_IO, c->result.atomic_end);
    place_tensors(c);
    place_workspaces(c, first_workspace);
}
