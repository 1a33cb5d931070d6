/* Cutting an arena into segments, and pooling byte strings. The planner is in planner/. */
#pragma once

#include "policy/policy.h"

npr_split_result npr_run_split(npr_call *call, const npr_split_request *request);

/* An arena with these ends, as the rules see it. */
npr_record *npr_arena_facts(npr_call *call, const npr_split_request *arena);

/* A pool that is being filled. It keeps pointers to the buffers, not copies. A zeroed one is empty. */
typedef struct npr_pool_builder {
    npr_names shared;
    NPR_LIST(int64_t) shared_ids; /* in step with `shared` */
    NPR_LIST(npr_bytes) stored;
} npr_pool_builder;

int64_t npr_pool_add(npr_call *call, npr_pool_builder *pool, npr_bytes buffer);
npr_bytes npr_pool_image(npr_call *call, const npr_pool_builder *pool);

npr_pool_result npr_run_pool(npr_call *call, const npr_pool_request *request);
size_t npr_run_unpool(npr_call *call, npr_bytes image);
