/* Tensor sizes, and what a kernel is handed at launch. */
#pragma once

#include "policy/policy.h"

/* Bytes of a row-major tensor, and of it with its padding. */
int64_t npr_tensor_bytes(npr_call *call, const npr_dtype *dtype, const int64_t *shape, size_t rank);
int64_t npr_padded_bytes(npr_call *call, int64_t bytes);

npr_args_result npr_run_args(npr_call *call, const npr_args_request *request);
npr_memcheck_result npr_run_memcheck(npr_call *call, const npr_memcheck_request *request);
