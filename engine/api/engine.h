/* What lies behind an npr_engine, and the one way in which a public function does its work. */
#pragma once

#include "policy/policy.h"

struct npr_engine {
    /* Calls take turns with these, so that the results of one last through the next. */
    npr_arena arenas[2];
    npr_arena emptied[2]; /* each holding only a first chunk, which spares small calls the allocator */
    int turn;
    npr_policy *policy;
    npr_listener listener;
    bool busy;
    char message[NPR_MESSAGE_SIZE];
};

/* Runs `body` as a call of the engine. */
npr_status npr_engine_run(npr_engine *engine, void (*body)(npr_call *call, void *data), void *data);

void npr_require_rules(npr_call *call);
