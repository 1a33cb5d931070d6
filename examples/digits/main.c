/* Reads a drawing of 16 lines of 16 characters, and prints the digit that the network sees in it. */
#include "model.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 16, DIGITS = 10 };

static const char shades[] = " .:+#"; /* from paper to ink; any other character is ink */
static _Alignas(model_arena_alignment) int8_t arena[model_arena_size];

static void read_drawing(int8_t *image) {
    const int darkest = (int)strlen(shades) - 1;
    memset(image, INT8_MIN, model_size_of_input_0);
    for (int row = 0, column = 0, c; row < SIDE && (c = getchar()) != EOF; column++) {
        const char *shade = memchr(shades, c, sizeof shades - 1);
        putchar(c);
        if (c == '\n') {
            row++;
            column = -1;
        } else if (column < SIDE && c != '\r') {
            image[row * SIDE + column] = (int8_t)(INT8_MIN + 255 * (shade ? shade - shades : darkest) / darkest);
        }
    }
}

int main(void) {
    read_drawing(arena + model_offset_of_input_0);
    model_invoke(arena);
    const int8_t *probabilities = arena + model_offset_of_output_0;
    int best = 0;
    for (int digit = 1; digit < DIGITS; digit++)
        if (probabilities[digit] > probabilities[best])
            best = digit;
    printf("It is a %d, with probability %.2f.\n", best, (probabilities[best] - INT8_MIN) / 256.0);
    return 0;
}
