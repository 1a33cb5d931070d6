/* Reads one drawing with the network, and says what it saw and what that cost. */
#include "board.h"
#include "digits/model.h"

enum { SIDE = 16 };

static const char drawing[SIDE][SIDE + 1] = {
    "                ", // where a camera would be
    "                ", //
    "   ##########   ", //
    "   ##########   ", //
    "          ##    ", //
    "         ##     ", //
    "         ##     ", //
    "        ##      ", //
    "        ##      ", //
    "       ##       ", //
    "       ##       ", //
    "      ##        ", //
    "      ##        ", //
    "     ##         ", //
    "                ", //
    "                ",
};

static _Alignas(digits_arena_alignment) int8_t arena[digits_arena_size];

static void print_number(uint32_t number) {
    if (number >= 10)
        print_number(number / 10);
    board_print((char[]){(char)('0' + number % 10), '\0'});
}

int main(void) {
    int8_t *image = arena + digits_offset_of_input_0;
    for (int i = 0; i < SIDE * SIDE; i++)
        image[i] = drawing[i / SIDE][i % SIDE] == '#' ? INT8_MAX : INT8_MIN;

    board_start();
    digits_invoke(arena);
    board_cost cost = board_stop();

    const int8_t *probabilities = arena + digits_offset_of_output_0;
    uint32_t best = 0;
    for (uint32_t digit = 1; digit < digits_size_of_output_0; digit++)
        if (probabilities[digit] > probabilities[best])
            best = digit;
    board_print("It is a ");
    print_number(best);
    board_print(", after ");
    print_number((uint32_t)cost.instructions);
    board_print(" instructions.\n");
    return 0;
}
