/* The `compile` pipeline. */
#pragma once

#include "policy/policy.h"

npr_compile_result npr_run_compile(npr_call *call, const npr_compile_request *request);
