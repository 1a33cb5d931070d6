/* What a test program needs of the machine that it runs on. host.c is for this computer, and cortex_m.c for QEMU:
 *
 *     arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -O2 -nostartfiles -L BOARD -T mps2.ld BOARD/cortex_m.c program.c
 *     qemu-system-arm -M mps2-an386 -display none -nic none -semihosting -icount shift=0 -kernel a.out
 *
 * The status that main() returns becomes QEMU's. A Cortex-M0 program runs on mps2-an385, and a Cortex-M55 program on
 * mps3-an547, with mps3.ld. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void board_print(const char *text);

/* Files of the computer that runs the emulator. A failure to open one gives a negative number. */
int board_open(const char *path, bool for_writing);
bool board_read(int file, void *to, size_t size);
bool board_write(int file, const void *from, size_t size);

typedef struct board_cost {
    uint64_t instructions; /* to within 50 */
    size_t stack_bytes;
} board_cost;

/* Runs work(argument). The host measures nothing, and gives zeros. */
board_cost board_measure(void (*work)(void *), void *argument);

#endif
