/* Streams run side by side, so a kernel waits for those of other streams that touch its bytes, unless both only read
 * them. Since addresses tell all, the same test covers what it needs of them, and what it would destroy. */
#include "compile/place/placing.h"

#include "core/sort.h"

/* A kernel's use of the bytes [start, end) of a space. `low` and `high` are those among the ends of all uses. */
typedef struct {
    size_t op, space;
    int64_t start, end;
    bool writes;
    size_t low, high;
} access;

typedef NPR_LIST(access) accesses;

static void add_access(npr_call *call, accesses *all, size_t op, npr_workspace place, bool writes) {
    if (place.space != NPR_ABSENT && place.size > 0)
        *NPR_PUSH(call, *all) = (access){op, place.space, place.offset, place.offset + place.size, .writes = writes};
}

/* A kernel may spill into its output's padding, though a part of another tensor has none. */
static int64_t bytes_written(const npr_attempt *attempt, size_t tensor) {
    const npr_storage *storage = npr_storage_of(attempt, tensor);
    if (!storage)
        return 0;
    return storage->parent ? storage->bytes : npr_padded_bytes(attempt->context.call, storage->bytes);
}

static void add_accesses(const npr_graph_plan *plan, size_t index, accesses *all) {
    npr_call *call = plan->context.call;
    const npr_op *op = &plan->context.graph->ops[index];
    const npr_op_plan *kernel = &plan->ops[index];
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        if (npr_operand_at(op, i) == NPR_ABSENT)
            continue;
        const npr_placement *p = &plan->result.tensors[npr_operand_at(op, i)];
        bool writes = i >= op->inputs.count;
        int64_t bytes = writes ? bytes_written(plan->context.attempt, npr_operand_at(op, i)) : p->stored;
        add_access(call, all, index, (npr_workspace){p->space, p->offset, bytes}, writes);
    }
    for (size_t k = 0; k < kernel->workspace_count; k++)
        add_access(call, all, index, kernel->workspaces[k], true);
    if (kernel->body_allocation != NPR_ABSENT) {
        const npr_allocation *bodies = &plan->result.allocations[kernel->body_allocation];
        add_access(call, all, index, (npr_workspace){bodies->space, bodies->offset, bodies->size}, true);
    }
    if (plan->context.attempt->ops[index].has_effects) /* as if all of those wrote one byte of no space */
        add_access(call, all, index, (npr_workspace){.space = NPR_MAX_SPACES, .size = 1}, true);
}

/* Numbers the distinct ends by space and address, and gives how many there are. */
static size_t number_ends(npr_call *call, accesses all) {
    npr_keyed *ends = NPR_NEW_RAW(call, npr_keyed, 2 * all.count);
    for (size_t i = 0; i < all.count; i++) {
        ends[2 * i] = (npr_keyed){all.items[i].start, 2 * i};
        ends[2 * i + 1] = (npr_keyed){all.items[i].end, 2 * i + 1};
    }
    npr_sort(call, ends, 2 * all.count);
    for (size_t i = 0; i < 2 * all.count; i++)
        ends[i].key = (int64_t)all.items[ends[i].index / 2].space;
    npr_sort(call, ends, 2 * all.count);
    size_t count = 0;
    int64_t previous = -1;
    for (size_t i = 0; i < 2 * all.count; i++) {
        access *a = &all.items[ends[i].index / 2];
        bool is_end = ends[i].index % 2;
        int64_t address = is_end ? a->end : a->start;
        count += i == 0 || address != previous || ends[i].key != ends[i - 1].key;
        previous = address;
        if (is_end)
            a->high = count - 1;
        else
            a->low = count - 1;
    }
    return count;
}

/* The latest time at which each stretch was touched, as a tree over the stretches whose leaves come last. Times count
 * from 1, and only grow. */
typedef struct {
    int32_t *all, *some; /* by node: when all of its stretches last were at once, and when some were */
    size_t leaves;
} history;

static history new_history(npr_call *call, size_t leaves) {
    return (history){NPR_NEW(call, int32_t, 2 * leaves), NPR_NEW(call, int32_t, 2 * leaves), leaves};
}

static void touch(const history *h, const access *a, int32_t time) {
    for (size_t low = a->low + h->leaves, high = a->high + h->leaves; low < high; low /= 2, high /= 2) {
        if (low % 2)
            h->all[low++] = time;
        if (high % 2)
            h->all[--high] = time;
    }
    for (size_t node = a->low + h->leaves; node > 0; node /= 2)
        h->some[node] = time;
}

/* Two ranges meet if one holds the other's first stretch. */
static int32_t latest_touch(const history *h, const access *a) {
    int64_t latest = 0;
    for (size_t low = a->low + h->leaves, high = a->high + h->leaves; low < high; low /= 2, high /= 2) {
        if (low % 2)
            latest = npr_max(latest, h->some[low++]);
        if (high % 2)
            latest = npr_max(latest, h->some[--high]);
    }
    for (size_t node = a->low + h->leaves; node > 0; node /= 2)
        latest = npr_max(latest, h->all[node]);
    return (int32_t)latest;
}

typedef struct {
    history reads, writes;
    const int32_t *clock; /* that of its latest kernel */
} stream;

typedef struct {
    npr_graph_plan *plan;
    stream streams[NPR_MAX_LABELS];
    size_t stream_count;
    /* By time: for each stream, the latest kernel that has surely ended once this one has. */
    int32_t *clocks;
} ordering;

static int32_t *clock_at(const ordering *o, int32_t time) {
    return &o->clocks[(size_t)time * o->stream_count];
}

/* The latest kernel is waited for first, since its own waits may imply the others. */
static npr_indices wait_for(const ordering *o, const int32_t *needed, int32_t *clock) {
    npr_index_list waits = {0};
    for (;;) {
        int32_t latest = 0;
        for (size_t s = 0; s < o->stream_count; s++)
            if (needed[s] > clock[s] && needed[s] > latest)
                latest = needed[s];
        if (latest == 0)
            return npr_indices_of(waits);
        size_t op = o->plan->context.attempt->choices.schedule->order[latest - 1];
        *NPR_PUSH(o->plan->context.call, waits) = op;
        o->plan->waited_for[op] = true;
        for (size_t s = 0; s < o->stream_count; s++)
            clock[s] = (int32_t)npr_max(clock[s], clock_at(o, latest)[s]);
    }
}

static void order_kernel(ordering *o, size_t op, const access *own, size_t count) {
    const npr_context *context = &o->plan->context;
    size_t number = context->goal->streams.of_op[op];
    int32_t time = (int32_t)context->attempt->choices.schedule->step_of[op] + 1;
    int32_t needed[NPR_MAX_LABELS] = {0};
    int32_t *clock = clock_at(o, time);
    for (size_t s = 0; s < o->stream_count; s++) {
        clock[s] = o->streams[number].clock[s];
        for (const access *a = own; s != number && a < own + count; a++) {
            int32_t read = a->writes ? latest_touch(&o->streams[s].reads, a) : 0;
            needed[s] = (int32_t)npr_max(needed[s], npr_max(read, latest_touch(&o->streams[s].writes, a)));
        }
    }
    o->plan->ops[op].waits = wait_for(o, needed, clock);
    clock[number] = time;
    o->streams[number].clock = clock;
    for (const access *a = own; a < own + count; a++)
        touch(a->writes ? &o->streams[number].writes : &o->streams[number].reads, a, time);
}

void npr_find_waits(npr_graph_plan *plan) {
    npr_call *call = plan->context.call;
    size_t op_count = plan->context.graph->op_count;
    const size_t *order = plan->context.attempt->choices.schedule->order;
    accesses all = {.items = NPR_NEW(call, access, 1), .capacity = 1};
    for (size_t i = 0; i < op_count; i++)
        if (plan->ops[order[i]].action == NPR_ACTION_KERNEL)
            add_accesses(plan, order[i], &all);
    size_t stretches = number_ends(call, all);
    ordering o = {.plan = plan, .stream_count = plan->context.goal->streams.count};
    o.clocks = NPR_NEW(call, int32_t, (op_count + 1) * o.stream_count);
    for (size_t s = 0; s < o.stream_count; s++)
        o.streams[s] = (stream){new_history(call, stretches), new_history(call, stretches), clock_at(&o, 0)};
    plan->waited_for = NPR_NEW(call, bool, op_count);
    size_t next = 0;
    for (size_t i = 0; i < op_count; i++) {
        size_t first = next;
        while (next < all.count && all.items[next].op == order[i])
            next++;
        if (plan->ops[order[i]].action == NPR_ACTION_KERNEL)
            order_kernel(&o, order[i], &all.items[first], next - first);
    }
}
