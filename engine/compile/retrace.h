/* The trace of one op, after the fact. Listening to a whole compile plans it twice, and pays for every op's events. */
#pragma once

#include "core/text.h"

/* Takes the op's decisions again, and adds a comma and the JSON of each event to `events`. Gives their number.
 * If the rules fail, the trace ends there. `result` is the pointer that npr_run_compile() gave in this call. */
size_t npr_retrace_op(npr_call *call, const npr_compile_result *result, size_t op, npr_text *events);
