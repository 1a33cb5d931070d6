/* How many bytes are live at each time. */
#include "compile/place/placing.h"

int64_t *npr_live_bytes(const npr_attempt *attempt, npr_indices blocks) {
    npr_call *call = attempt->context.call;
    int64_t duration = npr_duration(attempt);
    int64_t *live = NPR_NEW(call, int64_t, (size_t)duration + 1); /* at first, the changes */
    for (size_t i = 0; i < blocks.count; i++) {
        const npr_allocation *at = &attempt->blocks.items[blocks.items[i]].at;
        for (const npr_strip *strip = at->strips; strip < at->strips + at->strip_count; strip++) {
            live[strip->lower] = npr_add(call, live[strip->lower], strip->size);
            live[strip->upper] = npr_subtract(call, live[strip->upper], strip->size);
        }
    }
    for (int64_t time = 1; time <= duration; time++)
        live[time] = npr_add(call, live[time - 1], live[time]);
    return live;
}

npr_peak npr_most_live(const npr_attempt *attempt, npr_indices blocks) {
    const int64_t *live = npr_live_bytes(attempt, blocks);
    npr_peak peak = {0};
    for (int64_t time = 0; time < npr_duration(attempt); time++)
        if (live[time] > peak.bytes)
            peak = (npr_peak){live[time], time};
    return peak;
}

npr_indices npr_select_blocks(const npr_attempt *attempt, bool (*wanted)(const npr_planned_block *block, size_t space),
                              size_t space) {
    size_t *blocks = NPR_NEW_RAW(attempt->context.call, size_t, attempt->blocks.count);
    size_t count = 0;
    for (size_t b = 0; b < attempt->blocks.count; b++)
        if (wanted(&attempt->blocks.items[b], space))
            blocks[count++] = b;
    return (npr_indices){blocks, count};
}

static bool is_planned_in(const npr_planned_block *block, size_t space) {
    return block->at.space == space && npr_is_planned(block);
}

npr_peak npr_fullest(const npr_attempt *attempt, size_t space) {
    return npr_most_live(attempt, npr_select_blocks(attempt, is_planned_in, space));
}
