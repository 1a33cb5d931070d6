/* What the searches share: a budget, the best plan so far, and each other's entry points. */
#pragma once

#include "memory/planner/problem.h"

/* ---- budget.c ---- */

/* Work is counted in rough nanoseconds, so that a search ends at the same point on every machine. */
typedef struct npr_budget {
    npr_call *call;
    int64_t spent, limit;
    int64_t work;               /* that there was to spend */
    double started, time_limit; /* the limit is 0 if there is none */
    npr_progress progress;
    int64_t next_poll;
    bool cancelled;
} npr_budget;

/* Tells whether the search may go on. */
bool npr_spend(npr_budget *budget, int64_t work);

/* Of the work or of the time, whichever is less. */
double npr_share_left(const npr_budget *budget);

/* ---- The search of one problem ---- */

/* Each is made when it is first needed, and lasts for one turn. */
typedef struct npr_indexes {
    struct npr_layout *fixed;
    struct npr_skyline *skyline;
} npr_indexes;

typedef struct npr_search {
    npr_call *call;
    const npr_problem *problem;
    const struct npr_planner *planner;
    npr_budget *budget;
    const npr_list *priorities; /* names */
    uint64_t random;
    int64_t *offsets; /* the best plan so far */
    int64_t peak;     /* its peak, or INT64_MAX */
    int64_t bound;    /* no plan is lower */
    int64_t goal;     /* a lower peak than this would be of no use */
    bool fitting;     /* and so would a higher one */
    bool nested;      /* in npr_plan_within() */
    bool upside_down; /* skylines hang from the peak, which suits items that are widest at the top */
    size_t built;     /* plans so far, out of one for each priority and then one by first fit */
    npr_indexes indexes;
} npr_search;

/* Keeps the plan if it is the best so far. Gives its peak. */
int64_t npr_offer(npr_search *search, const int64_t *offsets);

/* Whether the best plan is far above what is wanted. */
bool npr_is_poor(const npr_search *search);

/* Offsets for another form of the search's problem, from at most `work` of its budget. That proves nothing. */
int64_t *npr_plan_within(npr_search *search, const npr_plan_request *request, int64_t work);

/* ---- priorities.c ---- */

/* Puts the items in `order`, the one to place first at the front. */
void npr_order_by(npr_search *search, const char *priority, int32_t *order);

/* Each item's merit under a priority. */
double npr_merit(const npr_item *item, const char *priority);

/* A key that sorts merits, which are not negative, from large to small. */
int64_t npr_descending(double merit);

/* ---- layout.c ---- */

/* The least offset from `floor` up that alignment and parts allow. It saturates. */
int64_t npr_lowest_legal(const npr_problem *problem, const npr_item *item, int64_t floor);

/* The same, and clear of every fixed item. For a free item. `work_ends` is as for npr_lowest_fit(). */
int64_t npr_lowest_clear(npr_search *search, int32_t item, int64_t floor, int64_t work_ends);

/* ---- skyline.c ---- */

/* An order of the items becomes a plan, whatever is left of the budget. */
void npr_build_skyline(npr_search *search, const int32_t *order, int64_t *offsets);

/* ---- Searches. Each takes one short step at a call, and tells whether it has more to try. It keeps its state in
 * `*state`, which is NULL at first. ---- */

typedef bool npr_step(npr_search *search, void **state);

npr_step npr_press_skyline;    /* pressure.c */
npr_step npr_evict;            /* evict.c */
npr_step npr_search_valleys;   /* targets.c, over valley.c */
npr_step npr_search_stackings; /* stacking.c */
npr_step npr_fuse;             /* fuse.c */

/* ---- valley.c ---- */

typedef struct npr_valley npr_valley;
typedef enum { NPR_FOUND, NPR_EXHAUSTED, NPR_GAVE_UP } npr_valley_outcome;

/* `flush_weight` is how much a flush fit counts against an item's priority. */
npr_valley *npr_new_valley(npr_search *search, double flush_weight);

/* One run for a plan of the items' hulls within `capacity`. What it learns guides the next. */
npr_valley_outcome npr_run_valley(npr_valley *valley, int64_t capacity, int64_t max_nodes);
