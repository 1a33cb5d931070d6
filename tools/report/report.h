/* report.html: the page in page/, with a plan's data inside. */
#pragma once

#include "report/overview.h"

npr_text npr_compile_report(npr_call *call, const char *title, npr_graph_plan *plan, const npr_overview *overview);

npr_text npr_plan_report(npr_call *call, const char *title, const npr_plan_request *problem,
                         const npr_plan_result *plan);
