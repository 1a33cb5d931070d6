-- model.c. The run is a table too: a function with a call for each op would take a C compiler more than linear time.

local function is_c_name(text)
  for i = 1, #text do
    local c = string.sub(text, i, i)
    if not (c >= "a" and c <= "z" or c >= "A" and c <= "Z" or c == "_" or i > 1 and c >= "0" and c <= "9") then
      return false
    end
  end
  return #text > 0
end

-- The entries of a table of tensors, which are operands or placements.
local function tensors(list, indent)
  return "$for(x in " .. list .. ")\n" .. indent
    .. "{$(quoted(x.name)), $(quoted(x.dtype)), $(quoted(x.layout)), $(x.space_index), $(x.offset), $(x.size), "
    .. "$(x.rank), $if(x.rank > 0)(const int64_t[]){$(x.shape)}$else$()NULL$end},\n$end\n"
end

local function op_tensors(field, list)
  return "$if(#" .. list .. " > 0)\n"
    .. "        ." .. field .. "_count = $(#" .. list .. "), ." .. field .. "s = (const $(prefix)_tensor[]){\n"
    .. tensors(list, "            ") .. "        },\n$end\n"
end

return {
  declare = {
    params = {
      prefix = { type = "word", about = "What the names in model.h and model.c start with." },
    },
    decisions = {
      prefix_check = { scope = "graph", about = "Refuses a prefix that C cannot take." },
    },
  },
  params = { prefix = "model" },
  files = { ["model.h"] = "model_header", ["model.c"] = "model_source" },
  facts = {
    op = {
      -- A family's op with empty outputs has no moves, and so nothing to do.
      calls_kernel = "action == 'kernel' and function < 0 and (family == '' or #moves > 0)",
    },
  },
  decisions = {
    prefix_check = {
      rule "c_name" { when = function(f) return is_c_name(f.prefix) end },
      rule "other" { refuse = "the prefix $(quoted(prefix)) is not a C name" },
    },
  },
  templates = {
    model_op = [[
    [$index] = {
        .name = $(quoted(name)), .type = $(quoted(type)), .domain = $(quoted(domain)), $\
.calls_kernel = $(1 if calls_kernel else 0),
]] .. op_tensors("input", "inputs") .. op_tensors("output", "outputs") .. op_tensors("workspace", "placed_workspaces")
      .. [[
$if(calls_kernel and #attribute_names > 0)
        .attribute_count = $(#attribute_names), .attributes = (const $(prefix)_attribute[]){
$for(a in attribute_names)
$if(has(a, 0) or has(a, [0]))
$for(numbers in [ [attr(a, 0)] if has(a, 0) else attr(a, [0]) ])
            {$(quoted(a)), NULL, $(#numbers), $if(#numbers == 0)NULL$else(const int64_t[]){$\
$for(n in numbers)$if(n < -9223372036854775807)INT64_MIN$else$n$end,$end}$end},
$end
$else
            {$(quoted(a)), $(quoted(attr_text(a))), 0, NULL},
$end
$end
        },
$end
    },
]],
    model_source = [[
/* Written by npurules. */
#include "model.h"

#include <string.h>

#if $(max(s.size for s in spaces)) > PTRDIFF_MAX
#error "a space is too large for this machine"
#endif

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings" /* a graph's names have any length */
#endif

const $(prefix)_space $(prefix)_spaces[] = {
$for(s in spaces)
    {$(quoted(s.name)), $(s.size), $(s.alignment)},
$end
    {0},
};

const $(prefix)_tensor $(prefix)_inputs[] = {
]] .. tensors("inputs", "    ") .. [[
    {0},
};

const $(prefix)_tensor $(prefix)_outputs[] = {
]] .. tensors("outputs", "    ") .. [[
    {0},
};

const $(prefix)_tensor $(prefix)_constants[] = {
]] .. tensors("tensors if x.constant", "    ") .. [[
    {0},
};

const $(prefix)_op $(prefix)_ops[] = {
$for(o in ops)
$include(model_op, o)
$end
    [$(#ops)] = {0},
};

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

void *$(prefix)_address(void *const spaces[], const $(prefix)_tensor *tensor) {
    return tensor->space < 0 ? NULL : (unsigned char *)spaces[tensor->space] + tensor->offset;
}
$if(#functions > 0)

$include(copy_macros)
$end
$for(o in functions)

static void $(prefix)_move_$(o.function)$(o.code)$\
$end

void $(prefix)_run(void *const spaces[], void (*kernel)(void *user, int op), void *user) {
    static const struct step {
        int op;
        void (*move)(void *const spaces[], const $(prefix)_op *op);
    } steps[] = {
$for(o in ops if o.calls_kernel or o.function >= 0)
        {$(o.index), $if(o.calls_kernel)NULL$else$(prefix)_move_$(o.function)$end},
$end
        {-1, NULL},
    };
    for (const struct step *step = steps; step->op >= 0; step++) {
        if (step->move)
            step->move(spaces, &$(prefix)_ops[step->op]);
        else
            kernel(user, step->op);
    }
}
]],
  },
}
