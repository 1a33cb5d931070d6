/* The page's data for a CSV. page/buffers.js names the columns. */
#include "report/page.h"

#include "memory/planner/plan.h"

static void add_pieces(npr_call *call, npr_text *data, const npr_buffer *buffer) {
    npr_holdings held = {0};
    npr_add_holdings(call, &held, buffer, 0);
    npr_add_json(call, data, ",[");
    for (size_t i = 0; i < held.count; i++)
        npr_add_json(call, data, i ? ",[%jd,%jd,%jd,%jd]" : "[%jd,%jd,%jd,%jd]", held.items[i].lower,
                     held.items[i].upper, held.items[i].low, held.items[i].high);
    npr_add_json(call, data, "]");
}

npr_text npr_plan_report(npr_call *call, const char *title, const npr_plan_request *problem,
                         const npr_plan_result *plan) {
    npr_text *data = &(npr_text){0};
    npr_add_json(call, data, "{\"title\":%s,\n\"plan\":{\"peak\":%jd,\"lower_bound\":%jd,\"optimal\":%d", title,
                 plan->peak, plan->lower_bound, plan->optimal);
    if (problem->capacity.given)
        npr_add_json(call, data, ",\"capacity\":%jd", problem->capacity.value);
    npr_add_json(call, data, "},\n\"buffers\":[");
    for (size_t i = 0; i < problem->buffer_count; i++) {
        const npr_buffer *b = &problem->buffers[i];
        npr_add_json(call, npr_page_row(call, data), "[%s,%jd,%jd,%jd,%jd", b->id, plan->offsets[i], b->size, b->lower,
                     b->upper);
        if (b->gap_count > 0)
            add_pieces(call, data, b);
        npr_add_json(call, data, "]");
    }
    npr_add_json(call, data, "]}\n");
    return npr_fill_page(call, data);
}
