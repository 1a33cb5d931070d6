/* cc embed.c $(pkg-config --cflags --libs npurules) */
#include <npurules.h>

#include <inttypes.h>
#include <stdio.h>

static void print_decision(void *user, const npr_trace_event *event) {
    (void)user;
    printf("%s: rule \"%s\"\n", event->decision, event->rule);
}

static npr_status plan_three_buffers(npr_engine *engine) {
    npr_rules rules = {.struct_size = sizeof rules, .target = "ascend910b"};
    npr_listener listener = {.struct_size = sizeof listener, .trace = print_decision};
    npr_buffer buffers[] = {{.id = "a", .lower = 0, .upper = 2, .size = 300},
                            {.id = "b", .lower = 1, .upper = 3, .size = 200},
                            {.id = "c", .lower = 2, .upper = 4, .size = 300}};
    npr_plan_request request = {.struct_size = sizeof request, .buffers = buffers, .buffer_count = 3};
    const npr_plan_result *plan;
    npr_status status = npr_engine_load(engine, &rules);
    if (status == NPR_OK)
        status = npr_engine_listen(engine, &listener);
    if (status == NPR_OK)
        status = npr_plan(engine, &request, &plan);
    if (status != NPR_OK)
        return status;
    for (size_t i = 0; i < request.buffer_count; i++)
        printf("%s at %" PRId64 "\n", buffers[i].id, plan->offsets[i]);
    printf("peak %" PRId64 "%s\n", plan->peak, plan->optimal ? ", optimal" : "");
    return NPR_OK;
}

int main(void) {
    npr_engine *engine = npr_engine_create(NULL);
    npr_status status = engine ? plan_three_buffers(engine) : NPR_NO_MEMORY;
    if (status != NPR_OK)
        fprintf(stderr, "%s: %s\n", npr_status_name(status), npr_engine_message(engine));
    npr_engine_destroy(engine);
    return status != NPR_OK;
}
