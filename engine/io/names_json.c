/* JSON refers to tensors, ops and buffers by name; the passes, by position. */
#include "core/suggest.h"
#include "io/eval.h"

void npr_declare_name(npr_names *names, npr_node name) {
    if (!npr_names_add_new(name.call, names, npr_key(npr_string(name))))
        npr_refuse(name, NPR_BAD_INPUT, "\"%.200s\" is used twice", npr_string(name));
}

size_t npr_index_of(const npr_names *names, npr_node name, const char *what) {
    npr_suggestion suggestion = {.wrong = npr_string(name)};
    size_t index = npr_names_find(names, npr_key(suggestion.wrong));
    if (index != NPR_ABSENT)
        return index;
    for (size_t i = 0; i < names->keys.count; i++)
        npr_suggestion_offer(&suggestion, npr_name_at(names, i));
    npr_refuse(name, NPR_BAD_INPUT, "the %s \"%.200s\" is not declared%s", what, suggestion.wrong,
               npr_suggestion_text(name.call, &suggestion));
}

npr_indices npr_indices_of(const npr_names *names, npr_node list, const char *what, bool may_be_absent) {
    size_t count = npr_length(list);
    size_t *indices = NPR_NEW_RAW(list.call, size_t, count);
    for (size_t i = 0; i < count; i++) {
        npr_node name = npr_item(&list, i);
        indices[i] = may_be_absent && !npr_string(name)[0] ? NPR_ABSENT : npr_index_of(names, name, what);
    }
    return (npr_indices){indices, count};
}
