-- model.h and model.c.
return {
  declare = {
    params = { prefix = { type = "word", about = "What the names in model.h start with." } },
  },
  params = { prefix = "model" },
  files = { ["model.h"] = "model_header", ["model.c"] = "model_source" },
  templates = {
    model_header = [[
#pragma once
void $(prefix)_run(void *const spaces[], void (*kernel)(void *user, int op), void *user);
]],
    model_source = [[
#include "model.h"

#include <stddef.h>
#include <string.h>
$for(o in functions)

static void move_$(o.function)$(o.code)
$end

void $(prefix)_run(void *const spaces[], void (*kernel)(void *user, int op), void *user) {
    (void)spaces, (void)kernel, (void)user;
$for(o in ops if o.action == 'kernel')
$if(o.function < 0)
    kernel(user, $(o.index));
$else
    move_$(o.function)($for(x in o.written_outputs + o.read_inputs)$if(x.name != o.written_outputs[0].name), $end$\
(unsigned char *)spaces[$(x.space_index)] + $(x.offset)$end);
$end
$end
}
]],
  },
}
