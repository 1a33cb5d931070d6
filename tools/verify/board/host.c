/* For any machine whose C library can print. */
#include "board.h"

#include <stdio.h>
#include <stdlib.h>

void board_print(const char *text) {
    fputs(text, stdout);
    fflush(stdout); /* a crash may follow */
}

void board_exit(int status) {
    exit(status);
}

void board_start(void) {}

board_cost board_stop(void) {
    return (board_cost){.instructions = 0, .stack_bytes = 0};
}
