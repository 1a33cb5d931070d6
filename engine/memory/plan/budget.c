#include "core/clock.h"
#include "memory/plan/search.h"

enum { WORK_PER_POLL = 500 * 1000 };

bool npr_spend(npr_budget *budget, int64_t work) {
    budget->spent += work;
    if (budget->spent >= budget->next_poll) {
        const npr_listener *listener = &budget->call->listener;
        double now = npr_seconds(CLOCK_MONOTONIC);
        budget->next_poll = budget->spent + WORK_PER_POLL;
        budget->late = budget->deadline > 0 && now >= budget->deadline;
        budget->progress.seconds = now - budget->started;
        if (listener->progress && !budget->cancelled)
            budget->cancelled = !listener->progress(listener->user, &budget->progress);
    }
    return budget->spent < budget->limit && !budget->late && !budget->cancelled;
}
