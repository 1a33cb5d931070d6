/* A format's entries and its canonical text. */
#include "codegen/binding.h"
#include "core/text.h"

static void print_arg(npr_call *call, npr_text *text, const npr_arg *arg) {
    npr_text_add_string(call, text, arg->sub_op >= 0 ? "{skn" : "{");
    if (arg->sub_op >= 0)
        npr_text_add_integer(call, text, arg->sub_op);
    npr_text_add_string(call, text, arg->word);
    if (arg->form != NPR_ARG_PLAIN && !arg->all)
        npr_text_add_unsigned(call, text, arg->form == NPR_ARG_VALUE ? arg->value : (uint64_t)arg->index);
    bool starred = arg->form == NPR_ARG_INDEXED || (arg->form == NPR_ARG_SLOT && !arg->folded);
    npr_text_add_string(call, text, starred ? "*}" : "}");
}

npr_args_result npr_args_of(npr_call *call, const npr_binding *binding) {
    npr_arg *args = NPR_NEW_RAW(call, npr_arg, binding->entries.count);
    npr_text text = {0};
    for (size_t i = 0; i < binding->entries.count; i++) {
        args[i] = binding->entries.items[i].arg;
        print_arg(call, &text, &args[i]);
    }
    return (npr_args_result){.format = npr_text_string(call, &text),
                             .args = args,
                             .arg_count = binding->entries.count,
                             .size = binding->size};
}

npr_args_result npr_run_args(npr_call *call, const npr_args_request *request) {
    npr_binding binding = npr_bind(call, request);
    return npr_args_of(call, &binding);
}
