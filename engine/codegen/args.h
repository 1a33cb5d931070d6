/* What a kernel is handed at launch. */
#pragma once

#include "graph/sizes.h"

npr_args_result npr_run_args(npr_call *call, const npr_args_request *request);
npr_memcheck_result npr_run_memcheck(npr_call *call, const npr_memcheck_request *request);
