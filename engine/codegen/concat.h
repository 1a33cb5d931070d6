/* Kernel source for a concatenation. C works out the layout; the rules choose the routine and write the text. */
#pragma once

#include "policy/policy.h"

enum { NPR_MAX_CONCAT_INPUTS = 4096 };

/* Whether a dtype has a ctype, and whole elements fill a block. */
bool npr_has_routines(const npr_call *call, const npr_dtype *dtype);

/* Checks the request, and gives its raw facts as a record of the scope "concat". */
npr_record *npr_concat_facts(npr_call *call, const npr_concat_request *request);

/* What the rules make of those facts. */
npr_concat_result npr_decide_concat(npr_call *call, npr_record *facts);

npr_concat_result npr_run_concat(npr_call *call, const npr_concat_request *request);
