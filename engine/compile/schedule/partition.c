/* Cuts an order of ops into groups that run in stripes, and ops that run whole. The cost of either is the most bytes
 * that are live during it, which for a group takes a dry run. Positions here count ops in that order. */
#include "compile/place/placing.h"
#include "compile/schedule/stripes.h"

#include "core/names.h"

#include <math.h>
#include <string.h>

enum { WORK_FOR_A_CALL = 30, ROOM_EXPONENT = 8 };

/* The positions from a tensor's writer to its last reader, both included. A view's readers count for its root. */
typedef struct {
    int64_t bytes; /* 0 for a view and a constant */
    int64_t first, last;
} presence;

/* The most bytes that are live during a group: in all, and of what the group itself makes. */
typedef struct {
    int64_t all, own;
} load;

struct npr_partitions {
    npr_context context; /* with no attempt: that may be gone before these are */
    const npr_schedule *whole;
    npr_windows windows;
    bool fed;
    size_t longest; /* group */
    presence *tensors;
    size_t *root;          /* by tensor */
    int64_t *scratch;      /* by op */
    int64_t *crossing;     /* by position, and for the end: the bytes that are live just before it */
    int64_t *whole_cost;   /* by position */
    load **group_loads;    /* by position and length; NULL or 0 until it is known */
    int64_t *calls_before; /* by position, and for the end */
    npr_live_range range;
    npr_sequencer dry;
    size_t dry_runs;
    npr_index_list operands; /* of the group in a dry run, each once */
    size_t *listed_in;       /* by tensor: the latest dry run that had it among those */
    NPR_LIST(load) changes;  /* by time in a dry run, of the live bytes */
    npr_watcher watcher;
    npr_names given; /* the partitions that have been made into schedules */
};

static size_t op_count_of(const npr_partitions *p) {
    return p->context.graph->op_count;
}

static bool is_fed(const npr_partitions *p, size_t tensor) {
    return p->fed && p->context.graph->infos[tensor].graph_input;
}

/* ---- Whole ops ---- */

static presence presence_of(const npr_partitions *p, const npr_attempt *attempt, size_t tensor,
                            const int64_t *position_of) {
    const npr_tensor_info *info = &p->context.graph->infos[tensor];
    int64_t end = (int64_t)op_count_of(p);
    int64_t first_read = end;
    presence seen = {.first = info->writer == NPR_ABSENT ? -1 : position_of[info->writer]};
    seen.last = seen.first;
    for (size_t i = 0; i < info->readers.count; i++) {
        first_read = npr_min(first_read, position_of[info->readers.items[i]]);
        seen.last = npr_max(seen.last, position_of[info->readers.items[i]]);
    }
    if (is_fed(p, tensor))
        seen.first = first_read;
    if (info->graph_output || (npr_survives(info) && !is_fed(p, tensor)))
        seen.last = end;
    if (p->root[tensor] == tensor && !attempt->tensors[tensor].constant && npr_storage_of(attempt, tensor))
        seen.bytes = npr_block_bytes(p->context.call,
                                     npr_padded_bytes(p->context.call, p->context.goal->tensors[tensor].stored));
    return seen;
}

static void find_presences(npr_partitions *p, const npr_attempt *attempt) {
    npr_call *call = p->context.call;
    size_t count = p->context.graph->tensor_count;
    p->tensors = NPR_NEW_RAW(call, presence, count);
    p->root = NPR_NEW_RAW(call, size_t, count);
    for (size_t t = 0; t < count; t++) {
        p->root[t] = attempt->tensors[t].root;
        p->tensors[t] = presence_of(p, attempt, t, p->whole->step_of);
    }
    for (size_t t = 0; t < count; t++)
        p->tensors[p->root[t]].last = npr_max(p->tensors[p->root[t]].last, p->tensors[t].last);
}

/* The bytes of an op's outputs that take the places of its inputs. */
static int64_t bytes_reused(const npr_partitions *p, const npr_attempt *attempt, size_t op) {
    const npr_op_plan *plan = &attempt->plans[op];
    npr_indices outputs = p->context.graph->ops[op].outputs;
    int64_t bytes = 0;
    for (size_t i = 0; i < plan->overwrite_count; i++)
        bytes += p->tensors[outputs.items[plan->overwrites[i].output]].bytes;
    for (size_t i = 0; plan->action == NPR_ACTION_IN_PLACE && i < outputs.count; i++)
        bytes += outputs.items[i] == NPR_ABSENT ? 0 : p->tensors[outputs.items[i]].bytes;
    return bytes;
}

/* No sum here overflows: the attempt has added up the same bytes. */
static void measure_whole_ops(npr_partitions *p, const npr_attempt *attempt) {
    npr_call *call = p->context.call;
    size_t count = op_count_of(p);
    int64_t *born = NPR_NEW(call, int64_t, count + 2); /* these three are by position + 1 */
    int64_t *dying = NPR_NEW(call, int64_t, count + 2);
    int64_t *fed_change = NPR_NEW(call, int64_t, count + 3);
    for (size_t t = 0; t < p->context.graph->tensor_count; t++) {
        presence seen = p->tensors[t];
        if (seen.last < seen.first)
            continue;
        born[seen.first + 1] = npr_add(call, born[seen.first + 1], seen.bytes);
        dying[seen.last + 1] = npr_add(call, dying[seen.last + 1], seen.bytes);
        fed_change[seen.first + 1] += is_fed(p, t) ? seen.bytes : 0;
        fed_change[seen.last + 2] -= is_fed(p, t) ? seen.bytes : 0;
    }
    p->crossing = NPR_NEW_RAW(call, int64_t, count + 1);
    p->whole_cost = NPR_NEW_RAW(call, int64_t, count);
    p->scratch = NPR_NEW_RAW(call, int64_t, count);
    p->crossing[0] = born[0] - dying[0];
    int64_t fed = 0;
    for (size_t at = 0; at < count; at++) {
        size_t op = p->whole->order[at];
        int64_t live = npr_add(call, p->crossing[at], born[at + 1]);
        p->scratch[op] = npr_scratch_bytes(attempt, op);
        p->whole_cost[at] = npr_add(call, live - bytes_reused(p, attempt, op), p->scratch[op]);
        p->crossing[at + 1] = live - dying[at + 1];
        fed += fed_change[at + 1];
        p->range.whole = npr_max(p->range.whole, p->whole_cost[at]);
        p->range.without_inputs = npr_max(p->range.without_inputs, p->whole_cost[at] - fed);
    }
}

/* ---- Groups ---- */

/* The ops at the positions [first, end). */
typedef struct {
    size_t first, end;
} span;

static void list_operands(npr_partitions *p, span group) {
    p->operands.count = 0;
    p->dry_runs++;
    for (size_t at = group.first; at < group.end; at++) {
        const npr_op *op = &p->context.graph->ops[p->whole->order[at]];
        for (size_t i = 0; i < npr_operand_count(op); i++) {
            size_t tensor = npr_operand_at(op, i);
            if (tensor == NPR_ABSENT || p->context.graph->infos[tensor].constant || p->listed_in[tensor] == p->dry_runs)
                continue;
            p->listed_in[tensor] = p->dry_runs;
            *NPR_PUSH(p->context.call, p->operands) = tensor;
        }
    }
}

static bool is_made_in(const npr_partitions *p, size_t tensor, span group) {
    return p->tensors[tensor].first >= (int64_t)group.first;
}

/* Bytes that were live before the group die row by row, if the group is the last to read them and none other does. */
static void add_changes(npr_partitions *p, size_t tensor, span group) {
    const npr_rows *rows = &p->windows.tensors[tensor];
    const npr_strip *lifetimes = &p->dry.lifetimes[p->windows.first_row[tensor]];
    const presence *root = &p->tensors[p->root[tensor]];
    bool is_new = is_made_in(p, tensor, group);
    bool dies = root->last < (int64_t)group.end && root->last == p->tensors[tensor].last && (is_new || root->bytes > 0);
    int64_t bytes = rows->planes * rows->bytes;
    if (is_new && dies) /* each row is a block */
        bytes = npr_block_bytes(p->context.call, npr_padded_bytes(p->context.call, bytes));
    for (int64_t row = 0; row < rows->count; row++) {
        if (is_new) {
            p->changes.items[lifetimes[row].lower].all += bytes;
            p->changes.items[lifetimes[row].lower].own += bytes;
        }
        if (dies) {
            p->changes.items[lifetimes[row].upper].all -= bytes;
            p->changes.items[lifetimes[row].upper].own -= is_new ? bytes : 0;
        }
    }
}

static int64_t scratch_of(const npr_partitions *p, span group) {
    int64_t shared = 0;
    int64_t sums = 0;
    for (size_t at = group.first; at < group.end; at++) {
        size_t op = p->whole->order[at];
        if (p->windows.ops[op]->sums > 0)
            sums = npr_saturating_add(sums, npr_max(p->windows.ops[op]->sums, p->scratch[op]));
        else
            shared = npr_max(shared, p->scratch[op]);
    }
    return npr_saturating_add(shared, sums);
}

static load dry_run(npr_partitions *p, span group) {
    list_operands(p, group);
    for (size_t i = 0; i < p->operands.count; i++) {
        size_t tensor = p->operands.items[i];
        int64_t rows = p->windows.tensors[tensor].count;
        memset(&p->dry.lifetimes[p->windows.first_row[tensor]], 0, (size_t)rows * sizeof(npr_strip));
        p->dry.missing[tensor] = is_made_in(p, tensor, group) ? rows : 0;
    }
    p->dry.calls.count = 0;
    npr_add_group(&p->dry, (npr_indices){&p->whole->order[group.first], group.end - group.first});
    for (p->changes.count = 0; p->changes.count <= p->dry.calls.count;)
        *NPR_PUSH(p->context.call, p->changes) = (load){0};
    for (size_t i = 0; i < p->operands.count; i++)
        add_changes(p, p->operands.items[i], group);
    load live = {.all = p->crossing[group.first]};
    load peak = live;
    for (size_t time = 0; time < p->dry.calls.count; time++) {
        live.all = npr_add(p->context.call, live.all, p->changes.items[time].all);
        live.own = npr_add(p->context.call, live.own, p->changes.items[time].own);
        peak = (load){npr_max(peak.all, live.all), npr_max(peak.own, live.own)};
    }
    int64_t scratch = scratch_of(p, group);
    return (load){npr_max(npr_saturating_add(peak.all, scratch), 1), npr_saturating_add(peak.own, scratch)};
}

/* A group that starts earlier has those rows of its own and more, which bounds the search for a start. */
static load load_of(npr_partitions *p, span group) {
    if (!p->group_loads[group.first])
        p->group_loads[group.first] = NPR_NEW(p->context.call, load, p->longest);
    load *known = &p->group_loads[group.first][group.end - group.first - 1];
    if (known->all == 0)
        *known = dry_run(p, group);
    return *known;
}

/* Whether the ops from `first` on can be a group, given that those after it can. */
static bool may_start(const npr_partitions *p, size_t first, size_t end) {
    return end - first <= p->longest && p->windows.ops[p->whole->order[first]];
}

/* No partition is below its widest op or cut, so a group is tried only where it may lower the peak so far. */
static int64_t least_peak(npr_partitions *p) {
    int64_t *least = NPR_NEW(p->context.call, int64_t, op_count_of(p) + 1); /* of the ops before each position */
    for (size_t end = 1; end <= op_count_of(p); end++) {
        least[end] = npr_max(least[end - 1], p->whole_cost[end - 1]);
        load last = {0};
        bool may_go_on = p->watcher.may_go_on(p->watcher.data);
        for (size_t first = end; may_go_on && last.own < least[end] && first-- > 0 && may_start(p, first, end);) {
            if (npr_max(least[first], npr_max(p->crossing[first], p->crossing[end])) >= least[end])
                continue;
            last = load_of(p, (span){first, end});
            least[end] = npr_min(least[end], npr_max(least[first], last.all));
        }
    }
    return least[op_count_of(p)];
}

/* Each op is in about half the square of this many groups. */
static size_t longest_group(const npr_partitions *p) {
    double calls = (double)p->calls_before[op_count_of(p)];
    return (size_t)fmin(sqrt(2 * (double)p->context.goal->stripe_work / (WORK_FOR_A_CALL * calls)), NPR_MAX_GROUP);
}

static npr_partitions *study(const npr_attempt *attempt, npr_windows windows, bool fed, npr_watcher watcher) {
    npr_call *call = attempt->context.call;
    const npr_dag *graph = attempt->context.graph;
    npr_partitions *p = NPR_NEW(call, npr_partitions, 1);
    *p = (npr_partitions){.context = {.call = call, .graph = graph, .goal = attempt->context.goal},
                          .whole = attempt->choices.schedule,
                          .windows = windows,
                          .fed = fed,
                          .watcher = watcher,
                          .calls_before = NPR_NEW(call, int64_t, graph->op_count + 1)};
    for (size_t at = 0; at < graph->op_count; at++) {
        size_t op = p->whole->order[at];
        p->calls_before[at + 1] = p->calls_before[at] + (windows.ops[op] ? npr_call_count(graph, &windows, op) : 0);
    }
    if (p->calls_before[graph->op_count] == 0)
        return NULL;
    p->longest = longest_group(p);
    if (p->longest == 0)
        return NULL;
    p->group_loads = NPR_NEW(call, load *, graph->op_count);
    p->listed_in = NPR_NEW(call, size_t, graph->tensor_count);
    p->dry = npr_new_sequencer(call, graph, &p->windows);
    find_presences(p, attempt);
    measure_whole_ops(p, attempt);
    p->range.least = least_peak(p);
    return p;
}

npr_partitions *npr_study_partitions(const npr_attempt *attempt, npr_watcher watcher) {
    const npr_goal *goal = attempt->context.goal;
    if (goal->stripe_work == 0 || goal->streams.of_op || !npr_has_rules(goal, "op_window"))
        return NULL;
    return study(attempt, npr_ask_windows(attempt), attempt->context.graph->request->feed, watcher);
}

npr_live_range npr_range_of(const npr_partitions *partitions) {
    return partitions->range;
}

typedef struct {
    const npr_partitions *unfed;
    const npr_attempt *attempt;
    int64_t least;
} feeding;

static void study_feeding(npr_call *call, void *data) {
    (void)call;
    feeding *job = data;
    job->least = study(job->attempt, job->unfed->windows, true, job->unfed->watcher)->range.least;
}

int64_t npr_least_if_fed(const npr_partitions *partitions, const npr_attempt *attempt) {
    feeding job = {.unfed = partitions, .attempt = attempt};
    npr_run_briefly(attempt->context.call, study_feeding, &job);
    return job.least;
}

/* ---- Choosing ---- */

/* The best partition of the ops before a position, and its last step. */
typedef struct {
    double score;
    size_t first;
    bool is_group;
} choice;

/* A high power makes steps near the limit count for most, and a call counts for next to nothing beside that. */
static double score_of(int64_t cost, int64_t limit, int64_t calls, npr_preference preference) {
    double tightness = pow((double)cost / (double)npr_max(limit, 1), ROOM_EXPONENT);
    return preference == NPR_MOST_ROOM ? tightness + 1e-5 * (double)calls : (double)calls + 1e-2 * tightness;
}

static const choice *choose(npr_partitions *p, int64_t limit, npr_preference preference) {
    choice *best = NPR_NEW(p->context.call, choice, op_count_of(p) + 1);
    for (size_t end = 1; end <= op_count_of(p); end++) {
        best[end] = (choice){.score = INFINITY, .first = end - 1};
        if (p->whole_cost[end - 1] <= limit)
            best[end].score = best[end - 1].score + score_of(p->whole_cost[end - 1], limit, 0, preference);
        load last = {.own = p->crossing[end]};
        bool may_go_on = p->watcher.may_go_on(p->watcher.data);
        for (size_t first = end; may_go_on && last.own <= limit && first-- > 0 && may_start(p, first, end);) {
            int64_t calls = p->calls_before[end] - p->calls_before[first];
            if (p->crossing[first] > limit ||
                best[first].score + score_of(p->crossing[first], limit, calls, preference) >= best[end].score)
                continue;
            last = load_of(p, (span){first, end});
            double score = best[first].score + score_of(last.all, limit, calls, preference);
            if (last.all <= limit && score < best[end].score)
                best[end] = (choice){.score = score, .first = first, .is_group = true};
        }
    }
    return best;
}

static bool fits_whole(const npr_partitions *p, span group, int64_t limit) {
    for (size_t at = group.first; at < group.end; at++)
        if (p->whole_cost[at] > limit)
            return false;
    return true;
}

const npr_schedule *npr_schedule_within(npr_partitions *p, int64_t bytes, npr_preference preference) {
    npr_call *call = p->context.call;
    const choice *best = choose(p, bytes, preference);
    size_t *group_ends = NPR_NEW(call, size_t, op_count_of(p));
    bool has_groups = false;
    for (size_t end = op_count_of(p); end > 0; end = best[end].first) {
        if (best[end].is_group && !fits_whole(p, (span){best[end].first, end}, bytes)) {
            group_ends[best[end].first] = end;
            has_groups = true;
        }
    }
    if (!has_groups ||
        !npr_names_add_new(call, &p->given, (npr_bytes){group_ends, op_count_of(p) * sizeof *group_ends}))
        return NULL;
    return npr_schedule_groups(&p->context, p->whole, &p->windows, group_ends);
}
