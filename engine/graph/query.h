/* Questions about a graph. */
#pragma once

#include "policy/policy.h"

npr_graph_result npr_run_graph(npr_call *call, const npr_graph_request *request);

/* Fails unless each index is below `count`, or is NPR_ABSENT where that is allowed. */
void npr_check_indices(npr_call *call, npr_indices indices, size_t count, bool may_be_absent, const char *what);
