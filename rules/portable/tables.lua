-- The tables of model.c that describe the plan to the caller. The run reads none of them, so a linker can drop each.
-- All string literals of a file share a section, so only the table of ops has them; the others have arrays of char.
-- Each row is a template of its own, so that what it reads is let go at once.
return {
  templates = {
    tensor_numbers = "$(-1 if stripe.apart or stripe.fed and not graph_output else space_index), $offset, $size, "
      .. "$rank, $if(rank > 0)(const int64_t[]){$shape}$else$()NULL$end",
    tensor_entry = [[
    {(const char[]){$(quoted(name))}, (const char[]){$(quoted(dtype))}, (const char[]){$(quoted(layout))}, $\
$include(tensor_numbers)},
]],
    constant_entry = "$if(constant)$include(tensor_entry)$end",
    operand_entry = [[
            {$(quoted(x.name)), $(quoted(x.dtype)), $(quoted(x.layout)), $(-1 if x.stripe.apart else x.space_index), $\
$(x.offset), $(x.size), $(x.rank), $if(x.rank > 0)(const int64_t[]){$(x.shape)}$else$()NULL$end},
]],
    workspace_entry = [[
            {$(quoted(name)), $(quoted(dtype)), $(quoted(layout)), $include(tensor_numbers)},
]],
    model_op = [[
    [$index] = {
        .name = $(quoted(name)), .type = $(quoted(type)), .domain = $(quoted(domain)), $\
.calls_kernel = $(1 if calls_kernel else 0),
$if(#inputs > 0)
        .input_count = $(#inputs), .inputs = (const $(prefix)_tensor[]){
$for(x in inputs)$include(operand_entry, x)$end$\
        },
$end
$if(#outputs > 0)
        .output_count = $(#outputs), .outputs = (const $(prefix)_tensor[]){
$for(y in outputs)$include(operand_entry, y)$end$\
        },
$end
$if(#placed_workspaces > 0)
        .workspace_count = $(#placed_workspaces), .workspaces = (const $(prefix)_tensor[]){
$for(w in placed_workspaces)$include(workspace_entry, w)$end$\
        },
$end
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
    operands_entry = [[
$if(calls_kernel and #inputs + #outputs + #placed_workspaces > 0)
    [$index] = (const $(prefix)_place[]){$\
$for(x in inputs + outputs)$if(x.stripe.apart)$(prefix)_nowhere$else$include(operand_place, x)$end, $end$\
$for(w in placed_workspaces)$include(place, w), $end},
$end
]],
    model_tables = [[
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings" /* a graph's names have any length */
#endif

const $(prefix)_space $(prefix)_spaces[] = {
$for(s in spaces)
    {(const char[]){$(quoted(s.name))}, $(s.size), $(s.alignment)},
$end
    {0},
};

const $(prefix)_tensor $(prefix)_inputs[] = {
$for(x in inputs)$include(tensor_entry, x)$end$\
    {0},
};

const $(prefix)_tensor $(prefix)_outputs[] = {
$for(y in outputs)$include(tensor_entry, y)$end$\
    {0},
};

const $(prefix)_tensor $(prefix)_constants[] = {
$for(t in tensors)$include(constant_entry, t)$end$\
    {0},
};

const $(prefix)_op $(prefix)_ops[] = {
$for(o in ops)$include(model_op, o)$end$\
    [$(#ops)] = {0},
};

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

void *$(prefix)_address(void *const spaces[], const $(prefix)_tensor *tensor) {
    return tensor->space < 0 ? NULL : (unsigned char *)spaces[tensor->space] + tensor->offset;
}

static const $(prefix)_place *const $(prefix)_callers_places[] = {
$for(o in ops)$include(operands_entry, o)$end$\
    [$(#ops)] = NULL,
};

void *$(prefix)_operand(void *const spaces[], int op, int position) {
    const $(prefix)_place place = $(prefix)_callers_places[op][position];
    return place == $(prefix)_nowhere ? NULL : $(prefix)_locate(spaces, place);
}
]],
  },
}
