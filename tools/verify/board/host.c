#include "board.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

void board_print(const char *text) {
    fputs(text, stderr);
}

int board_open(const char *path, bool for_writing) {
    return open(path, for_writing ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY, 0666);
}

bool board_read(int file, void *to, size_t size) {
    return read(file, to, size) == (ssize_t)size;
}

bool board_write(int file, const void *from, size_t size) {
    return write(file, from, size) == (ssize_t)size;
}

board_cost board_measure(void (*work)(void *), void *argument) {
    work(argument);
    return (board_cost){.instructions = 0, .stack_bytes = 0};
}
