#include "core/real.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *npr_real_text(double real, char text[NPR_REAL_TEXT_SIZE]) {
    char local[NPR_REAL_TEXT_SIZE / 4 * 3];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(local, sizeof local, "%.*g", digits, real);
        if (strtod(local, NULL) == real)
            break;
    }
    /* Whatever stands between the whole part and the next digit is the locale's decimal point. */
    int whole = (int)strspn(local, "-0123456789");
    const char *rest = local + whole + strcspn(local + whole, "0123456789e");
    const char *point = *rest >= '0' && *rest <= '9' ? "." : ".0";
    snprintf(text, NPR_REAL_TEXT_SIZE, "%.*s%s%s", whole, local, point, rest);
    return text;
}
