/* report.html: the page in page/, with a plan's data inside. */
#pragma once

#include "compile/compile.h"

typedef struct npr_tally {
    int64_t ops, bytes;
} npr_tally;

/* Ops that need no memory of their own, and the bytes of their outputs. */
typedef struct npr_savings {
    npr_tally views, in_place_concats, overwrites;
} npr_savings;

npr_savings npr_savings_of(const npr_compile_result *result);

npr_text npr_compile_report(npr_call *call, const char *title, npr_graph_plan *plan);

npr_text npr_plan_report(npr_call *call, const char *title, const npr_plan_request *problem,
                         const npr_plan_result *plan);
