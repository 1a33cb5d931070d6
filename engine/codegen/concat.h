/* Kernel source for a concatenation. C works out the layout; the rules choose the routine and write the text. */
#pragma once

#include "policy/policy.h"

enum { NPR_MAX_CONCAT_INPUTS = 4096 };

/* Checks the request, and gives it as a record of the scope "concat" with these labels. */
npr_record *npr_concat_facts(npr_call *call, const npr_concat_request *request, const char *op, const char *about);
const npr_concat_request *npr_request_of(const npr_record *facts);

/* What the rules make of those facts. */
npr_concat_result npr_decide_concat(npr_call *call, npr_record *facts);

npr_concat_result npr_run_concat(npr_call *call, const npr_concat_request *request);
