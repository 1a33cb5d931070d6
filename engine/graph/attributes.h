#pragma once

#include "core/text.h"

/* Adds an attribute's number or its list of numbers, as JSON; for any other type, nothing. JSON has no infinity and no
 * NaN, so those are the strings that strtod() reads. */
void npr_add_numbers_of(npr_call *call, npr_text *text, const npr_attribute *attribute);
