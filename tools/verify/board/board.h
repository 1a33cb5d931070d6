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

void board_exit(int status);

typedef struct board_cost {
    uint64_t instructions; /* to within 50 */
    size_t stack_bytes;    /* the most that were in use, those of the callers included */
} board_cost;

/* Measure what runs between the two. A machine that cannot do so gives zeros. */
void board_start(void);
board_cost board_stop(void);

#endif
