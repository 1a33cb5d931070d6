#include "codegen/concat.h"

#include "core/checked.h"

static npr_optional optional_truth(npr_fact answer) {
    return answer.type == NPR_FACT_ABSENT ? (npr_optional){0} : npr_given(answer.truth);
}

npr_concat_result npr_run_concat(npr_call *call, const npr_concat_request *request) {
    enum { RULE, VARIANT, LIMITS, LAYOUT, SCRATCH, CODE, CONTIGUOUS, SMALL_TAIL, CAUTION, ANSWERS };
    npr_fact answers[ANSWERS] = {
        [RULE] = {.name = "#concat_variant"},
        [VARIANT] = {.name = "variant"},
        [LIMITS] = {.name = "#concat_limits"}, /* these two refuse, or let the rest go on */
        [LAYOUT] = {.name = "#concat_layout"},
        [SCRATCH] = {.name = "tmp_buffer_size"},
        [CODE] = {.name = "#code"},
        [CONTIGUOUS] = {.name = "?prefers_contiguous_inputs"},
        [SMALL_TAIL] = {.name = "?prefers_small_tail"},
        [CAUTION] = {.name = "?caution"},
    };
    npr_fact facts = npr_concat_facts(call, request);
    npr_ask(call, &facts, answers, ANSWERS);
    return (npr_concat_result){.variant = answers[VARIANT].text,
                               .rule = npr_rule_of(answers[RULE]),
                               .code = answers[CODE].text,
                               .tmp_buffer_size = answers[SCRATCH].size.value,
                               .prefers_contiguous_inputs = optional_truth(answers[CONTIGUOUS]),
                               .prefers_small_tail = optional_truth(answers[SMALL_TAIL]),
                               .caution = answers[CAUTION].type == NPR_FACT_TEXT ? answers[CAUTION].text : NULL};
}
