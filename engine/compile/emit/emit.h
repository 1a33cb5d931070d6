/* What the files of this folder share. */
#pragma once

#include "compile/facts/facts.h"
#include "core/names.h"

/* definitions.c: from now on the plan's ops can define texts and arrays, which are kept in the call's present arena. */
void npr_open_definitions(npr_graph_plan *plan);

/* decided.c: those of one record, which outlast a brief run. */
npr_decided_list npr_ask_decided(npr_call *call, npr_record *facts);

/* concats.c: notes the op's tiles, if the rules take it for a concat. New routines and their keys go to `home`. */
void npr_plan_concat(npr_graph_plan *plan, size_t op, npr_record *facts, npr_arena *home, npr_names *kernel_keys);
