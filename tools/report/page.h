/* Writing the page's data. It is in rows, not objects, to keep a page of 100,000 tensors small. */
#pragma once

#include "report/report.h"
#include "json/eval.h"

/* Starts an item of the list that is open, on a line of its own. Gives `data`. */
npr_text *npr_page_row(npr_call *call, npr_text *data);

/* traces.c: adds rows for some of these ops. A row is an op, the op that was traced for it, and if that is itself its
 * events. */
void npr_add_traces(npr_call *call, npr_text *data, npr_graph_plan *plan, npr_indices ops);

/* The whole page. Each "file" in the data loses what npr_short_path() leaves out. */
npr_text npr_fill_page(npr_call *call, npr_text *data);
