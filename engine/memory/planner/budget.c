#include "core/clock.h"
#include "memory/planner/search.h"

#include <math.h>

enum { WORK_PER_POLL = 500 * 1000 };

bool npr_spend(npr_budget *budget, int64_t work) {
    budget->spent += work;
    if (budget->spent >= budget->next_poll) {
        const npr_listener *listener = &budget->call->listener;
        budget->next_poll = budget->spent + WORK_PER_POLL;
        budget->progress.seconds = npr_seconds(CLOCK_MONOTONIC) - budget->started;
        if (listener->progress && !budget->cancelled)
            budget->cancelled = !listener->progress(listener->user, &budget->progress);
    }
    bool late = budget->time_limit > 0 && budget->progress.seconds >= budget->time_limit;
    return budget->spent < budget->limit && !late && !budget->cancelled;
}

double npr_share_left(const npr_budget *budget) {
    double time_left = budget->time_limit > 0 ? 1 - budget->progress.seconds / budget->time_limit : 1;
    return fmin((double)(budget->limit - budget->spent) / ((double)budget->work + 1), time_left);
}
