-- model.c. The run is a table: a function with a call for each op would take a C compiler more than linear time.

-- Strings are compared by the locale, so the letters are listed.
local FIRST = {}
local LETTERS = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
for i = 1, #LETTERS do
  FIRST[string.sub(LETTERS, i, i)] = true
end

local function is_c_name(text)
  for i = 1, #text do
    local c = string.sub(text, i, i)
    if not (FIRST[c] or i > 1 and tonumber(c)) then
      return false
    end
  end
  return #text > 0
end

return {
  declare = {
    params = {
      prefix = { type = "word", about = "What the names in model.h and model.c start with." },
      max_held_bytes = { about = "The largest space of constants that model.c holds for the caller's kernels." },
    },
    decisions = {
      prefix_check = { scope = "graph", about = "Refuses a prefix that C cannot take." },
    },
  },
  params = { prefix = "model", max_held_bytes = 2 * MiB },
  files = { ["model.h"] = "model_header", ["model.c"] = "model_source" },
  facts = {
    op = {
      -- A family's op with empty outputs has no moves, and so nothing to do.
      calls_kernel = "function < 0 and action == 'kernel' and (family == '' or #moves > 0)",
      -- What its function is given the places of.
      passed = "moved_operands if #moves > 0 else outputs + (tensor_inputs if is_int8 else inputs)",
      passed_workspaces = "[] if #moves > 0 else placed_workspaces",
      place_count = "#passed + #passed_workspaces",
    },
    file = {
      -- A power of two, so that finding a place needs no division.
      space_slots = "min(n for n in [2, 4, 8, 16, 32, 64] if n >= #spaces)",
      has_calls = "fed or #calls > 0",
      largest_in_step = "max([#ops] + list(o.place_count for o in functions))",
      constant_space = "position(list(s.name for s in spaces), 'constants')",
      has_constants = "constant_space >= 0 and spaces[constant_space].size > 0",
      knows_constants = [[all(t.has_data and t.space == 'constants' and t.layout == 'dense'
        for t in tensors if t.constant)]],
      stands_alone = [[not any(o.calls_kernel for o in ops) and knows_constants
        and all(s.size == 0 for s in spaces[1:] if s.name != 'constants')
        and all(t.space_index <= 0 for t in inputs + outputs)]],
      holds_constants = [[has_constants and knows_constants
        and (stands_alone or spaces[constant_space].size <= max_held_bytes)]],
    },
  },
  decisions = {
    prefix_check = {
      rule "c_name" { when = function(f) return is_c_name(f.prefix) end },
      rule "other" { refuse = "the prefix $(quoted(prefix)) is not a C name" },
    },
  },
  templates = {
    place = "$if(space_index < 0)$(prefix)_nowhere$else$(prefix)_at($space_index, $offset)$end",
    operand_place = "$if(x.space_index < 0)$(prefix)_nowhere$else$(prefix)_at($(x.space_index), $(x.offset))$end",
    step_entry = [[
$let(checked = not is_int8 or reaches_operands)
$if(function >= 0)
        {$(prefix)_code_$function, $index, $place_count},
$elseif(calls_kernel)
        {NULL, $index, 0},
$end
]],
    places_entry = [[
$if(function >= 0)
       $for(x in passed) $include(operand_place, x),$end$for(w in passed_workspaces) $include(place, w),$end$()
$end
]],
    constant_bytes = [[
$if(constant and bytes > 0)
    [$offset] = $(reinterpret(reshape(data, [-1]), 'uint8')),
$end
]],
    function_entry = "\nstatic void $(prefix)_code_$function(void *const spaces[], const $(prefix)_place places[]) {\n"
      .. "$code}\n",
    run_steps = [[
void $(prefix)_run(void *const spaces[], void (*kernel)(void *user, int op), void *user) {
    static const struct step {
        void (*code)(void *const spaces[], const $(prefix)_place places[]); /* or NULL for the caller's kernel */
        uint$(16 if largest_in_step < 65536 else 32)_t op, place_count;
    } steps[] = {
$for(o in ops)$include(step_entry, o)$end$\
        {NULL, $(prefix)_op_count, 0},
    };
    static const $(prefix)_place all_places[] = {
$for(o in ops)$include(places_entry, o)$end$\
        $(prefix)_nowhere,
    };
    const $(prefix)_place *places = all_places;
    for (const struct step *step = steps; step->op != $(prefix)_op_count; step++) {
        if (step->code)
            step->code(spaces, places);
        else
            kernel(user, (int)step->op);
        places += step->place_count;
        $(prefix)_after_op(spaces, (int)step->op);
    }
}
]],
    model_source = [[
/* Written by npurules. */
#include "model.h"

#include <string.h>

#if $(max(s.size for s in spaces)) >= SIZE_MAX / $space_slots
#error "a space is too large for this machine"
#endif

#ifdef __GNUC__
#define $(prefix)_aligned(alignment) __attribute__((aligned(alignment)))
#else
#define $(prefix)_aligned(alignment)
#endif

/* A space and an offset there, in one word. */
typedef size_t $(prefix)_place;
#define $(prefix)_at(space, offset) ((size_t)(offset) * $space_slots + (space))
#define $(prefix)_nowhere SIZE_MAX

static void *$(prefix)_locate(void *const spaces[], $(prefix)_place place) {
    return (unsigned char *)spaces[place % $space_slots] + place / $space_slots;
}
$if(has_calls)

$include(row_offsets)
$end

$include(model_tables)
$if(any(#o.moves > 0 for o in functions))

$include(copy_macros)
$end
$for(d in definitions if d.kind != 'kernel')$include(definition_entry, d)$end$\
$for(d in definitions if d.kind == 'kernel')$include(definition_entry, d)$end$\
$for(o in functions)$if(has_calls)$include(row_function_entry, o)$else$include(function_entry, o)$end$end$\

#ifndef $(prefix)_after_op
#define $(prefix)_after_op(spaces, op) ((void)0)
#endif

$if(has_calls)
$include(run_calls)
$else
$include(run_steps)
$end
$if(holds_constants)

const unsigned char $(prefix)_constants_data[$(prefix)_constants_size]
    $(prefix)_aligned($(prefix)_constants_alignment) = {
$for(t in tensors)$include(constant_bytes, t)$end$\
};
$end
$if(stands_alone)

$if(fed)
void $(prefix)_invoke_fed(void *arena, $(prefix)_feed *feed, void *user) {
$else
void $(prefix)_invoke(void *arena) {
$end
    void *spaces[$(prefix)_space_count] = {arena};
$if(holds_constants)
    spaces[$(prefix)_constants_space] = (void *)(uintptr_t)$(prefix)_constants_data; /* which nothing writes */
$end
$if(fed)
    $(prefix)_run_calls(spaces, NULL, NULL, feed, user);
$else
    $(prefix)_run(spaces, NULL, NULL);
$end
}
$end
]],
  },
}
