/* Runs an entry of the rules' `searches`. policy/compiler/searches.lua says what its record holds. */
#pragma once

#include "policy/facts.h"

/* Moves a new record to the best point, and gives that in `home`. If nothing fits, it gives NULL, and the record's
 * variables refuse to be read. */
const npr_search_result *npr_run_search(npr_call *call, npr_record *record, npr_arena *home);
