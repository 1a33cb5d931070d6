/* The `compile` pipeline. */
#pragma once

#include "policy/policy.h"

/* The result is a member of the compilation, which lasts as long. */
const npr_compile_result *npr_run_compile(npr_call *call, const npr_compile_request *request);
