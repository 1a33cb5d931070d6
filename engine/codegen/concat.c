#include "codegen/concat.h"

npr_concat_result npr_decide_concat(npr_call *call, npr_record *facts) {
    npr_concat_result result = {.rule = npr_ask_rule(call, facts, "#concat_variant")};
    result.variant = npr_ask(call, facts, "variant").text;
    npr_ask(call, facts, "@checks");
    result.tmp_buffer_size = npr_ask(call, facts, "tmp_buffer_size").integer;
    result.code = npr_ask(call, facts, "code").text;
    result.prefers_contiguous_inputs = npr_optional_of(npr_ask(call, facts, "?prefers_contiguous_inputs"));
    result.prefers_small_tail = npr_optional_of(npr_ask(call, facts, "?prefers_small_tail"));
    npr_value caution = npr_ask(call, facts, "?caution");
    result.caution = caution.type == NPR_VALUE_TEXT ? caution.text : NULL;
    return result;
}

npr_concat_result npr_run_concat(npr_call *call, const npr_concat_request *request) {
    return npr_decide_concat(call, npr_concat_facts(call, request, NULL, NULL));
}
