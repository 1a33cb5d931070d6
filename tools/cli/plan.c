#include "memory/planner/plan.h"
#include "cli/cli.h"
#include "csv/csv.h"
#include "report/report.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const cli_run *run;
    const char *input;
    npr_plan_request request;
    npr_plan_result result;
} planning;

static const char *verdict(const npr_plan_request *request, const npr_plan_result *plan) {
    if (plan->optimal)
        return "optimal";
    return request->capacity.given ? "fits" : "feasible";
}

static void print_summary(npr_call *call, FILE *to, const npr_plan_request *request, const npr_plan_result *plan) {
    fprintf(to, "%s: %zu buffer%s in %" PRId64 " bytes (%s)", verdict(request, plan), request->buffer_count,
            request->buffer_count == 1 ? "" : "s", plan->peak, cli_human_bytes(call, plan->peak));
    if (request->capacity.given)
        fprintf(to, " of %" PRId64 " available", request->capacity.value);
    if (plan->peak == plan->lower_bound)
        fputs(", which is the lower bound", to);
    else if (plan->lower_bound > 0)
        fprintf(to, ", %.2f%% above the lower bound of %" PRId64,
                100 * (double)(plan->peak - plan->lower_bound) / (double)plan->lower_bound, plan->lower_bound);
    fputs(plan->cancelled ? "; the search was stopped\n" : "\n", to);
}

static void search(npr_call *call, void *data) {
    planning *job = data;
    job->result = npr_run_plan(call, &job->request);
}

/* Other tools expect the header on the first line, so only a plan that replaces its problem keeps the title. */
static npr_bytes plan_file(npr_call *call, const planning *job, const npr_csv_problem *problem, const char *output) {
    npr_text table = npr_write_csv(call, problem, job->result.offsets);
    if (problem->title.size == 0 || !cli_is_same_file(job->input, output))
        return npr_text_bytes(table);
    npr_text text = {0};
    npr_text_add(call, &text, problem->title.data, problem->title.size);
    npr_text_add(call, &text, table.items, table.count);
    return npr_text_bytes(text);
}

static void plan(npr_call *call, void *data) {
    planning *job = data;
    const cli_run *run = job->run;
    const char *output = cli_value(run, OPT_OUTPUT);
    const char *report = cli_value(run, OPT_REPORT);
    cli_file files[] = {{.path = output ? output : report}, {.path = report}};
    size_t count = (output ? 1 : 0) + (report ? 1 : 0);
    cli_spare_input(call, job->input, report); /* but the plan may take its place, since it holds all of it */
    bool stdout_is_taken = cli_check_outputs(call, files, count);
    npr_csv_problem problem = npr_read_csv(call, job->input, cli_read_file(call, job->input, NPR_MAX_CSV_BYTES));
    job->request.buffers = problem.buffers;
    job->request.buffer_count = problem.count;
    cli_begin_search(call);
    if (npr_try(call, search, job) != NPR_OK)
        npr_fail(call, call->status, "%s: %s", job->input, call->message);
    cli_end_search();
    const npr_plan_result *result = &job->result;
    const char *fault = cli_value(run, OPT_VALIDATE) ? npr_plan_fault(call, &job->request, result->offsets) : NULL;
    if (fault)
        npr_fail(call, NPR_NOT_FOUND, "the planner made an invalid plan, which is a bug: %s", fault);

    if (output)
        files[0].content = plan_file(call, job, &problem, output);
    if (report)
        files[count - 1].content = npr_text_bytes(npr_plan_report(call, basename(job->input), &job->request, result));
    cli_write_files(call, files, count);
    if (cli_value(run, OPT_JSON) && !stdout_is_taken)
        printf("{\"status\":\"%s\",\"peak\":%" PRId64 ",\"lower_bound\":%" PRId64 ",\"stopped\":%s}\n",
               result->optimal ? "optimal" : "feasible", result->peak, result->lower_bound,
               result->cancelled ? "true" : "false");
    else
        print_summary(call, stdout_is_taken ? stderr : stdout, &job->request, result);
}

int cli_plan(cli_run *run) {
    planning job = {.run = run, .input = run->operands.count ? run->operands.items[0] : cli_value(run, OPT_INPUT)};
    if (run->operands.count + run->options[OPT_INPUT].count != 1)
        npr_fail(run->setup, NPR_MISUSE, "plan needs one input file");
    job.request.capacity = cli_bytes(run, OPT_CAPACITY);
    job.request.time_limit = cli_seconds(run, cli_value(run, OPT_TIME_LIMIT) ? OPT_TIME_LIMIT : OPT_TIMEOUT);
    job.request.minimize = cli_value(run, OPT_MINIMIZE) != NULL;
    return cli_call(run, plan, &job);
}
