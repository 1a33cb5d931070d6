#include "graph/attributes.h"

#include "core/real.h"

#include <math.h>

static void add_real(npr_call *call, npr_text *text, double real) {
    char digits[NPR_REAL_TEXT_SIZE];
    if (isfinite(real))
        npr_text_add_string(call, text, npr_real_text(real, digits));
    else if (isnan(real))
        npr_text_add_string(call, text, "\"nan\"");
    else
        npr_text_add_string(call, text, real > 0 ? "\"inf\"" : "\"-inf\"");
}

void npr_add_numbers_of(npr_call *call, npr_text *text, const npr_attribute *attribute) {
    if (attribute->type == NPR_ATTRIBUTE_INTEGER)
        npr_text_add_integer(call, text, attribute->integer);
    if (attribute->type == NPR_ATTRIBUTE_REAL)
        add_real(call, text, attribute->real);
    if (attribute->type != NPR_ATTRIBUTE_INTEGERS && attribute->type != NPR_ATTRIBUTE_REALS)
        return;
    bool whole = attribute->type == NPR_ATTRIBUTE_INTEGERS;
    npr_text_add_string(call, text, "[");
    for (size_t i = 0; i < (whole ? attribute->integer_count : attribute->real_count); i++) {
        npr_text_add_string(call, text, i ? "," : "");
        if (whole)
            npr_text_add_integer(call, text, attribute->integers[i]);
        else
            add_real(call, text, attribute->reals[i]);
    }
    npr_text_add_string(call, text, "]");
}
