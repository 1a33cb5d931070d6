/* Start-up, files and counting on QEMU's MPS2 and MPS3 boards. The emulator loads every section at its own address, so
 * nothing is copied or cleared here; a real chip needs its vendor's start-up code instead. */
#include "board.h"

#include <string.h>

/* The linker script places these. The counter runs freely, and -icount shift=0 makes an instruction a nanosecond. */
extern volatile uint32_t board_counter, board_configuration, board_coprocessors;
extern const char board_counter_mhz[];
extern uint32_t board_stack_start[], board_stack_end[];

int main(void);
void board_reset(void);

/* From Arm's semihosting interface. */
enum { SYS_OPEN = 0x01, SYS_WRITE0 = 0x04, SYS_WRITE = 0x05, SYS_READ = 0x06, SYS_EXIT_EXTENDED = 0x20 };
enum { MODE_READ = 1, MODE_WRITE = 5, APPLICATION_EXIT = 0x20026 };

static int ask_emulator(int operation, const void *parameters) {
    int answer;
    __asm__ volatile("mov r0, %1\n\tmov r1, %2\n\tbkpt 0xab\n\tmov %0, r0"
                     : "=r"(answer)
                     : "r"(operation), "r"(parameters)
                     : "r0", "r1", "memory");
    return answer;
}

void board_print(const char *text) {
    ask_emulator(SYS_WRITE0, text);
}

int board_open(const char *path, bool for_writing) {
    return ask_emulator(SYS_OPEN, (uintptr_t[]){(uintptr_t)path, for_writing ? MODE_WRITE : MODE_READ, strlen(path)});
}

bool board_read(int file, void *to, size_t size) {
    return ask_emulator(SYS_READ, (uintptr_t[]){(uintptr_t)file, (uintptr_t)to, size}) == 0;
}

bool board_write(int file, const void *from, size_t size) {
    return ask_emulator(SYS_WRITE, (uintptr_t[]){(uintptr_t)file, (uintptr_t)from, size}) == 0;
}

board_cost board_measure(void (*work)(void *), void *argument) {
    const uint32_t untouched = 0x57AC57AC;
    volatile uint32_t *level, *word;
    __asm__ volatile("mov %0, sp" : "=r"(level));
    for (word = board_stack_start; word < level; word++)
        *word = untouched;
    uint32_t start = board_counter;
    work(argument);
    uint32_t counted = board_counter - start;
    for (word = board_stack_start; word < level && *word == untouched; word++)
        continue;
    return (board_cost){.instructions = counted * UINT64_C(1000) / (uintptr_t)board_counter_mhz,
                        .stack_bytes = (size_t)(level - word) * sizeof *word};
}

static void stop(int status) {
    ask_emulator(SYS_EXIT_EXTENDED, (uintptr_t[]){APPLICATION_EXIT, (uintptr_t)status});
}

static void fault(void) {
    board_print("the processor took a fault\n");
    stop(1);
}

void board_reset(void) {
    enum { TRAP_UNALIGNED = 1 << 3, FLOATS_AND_VECTORS = 0xF << 20 };
#if __ARM_ARCH_ISA_THUMB == 1
    board_configuration |= TRAP_UNALIGNED; /* as a Cortex-M0 always does; the board's core is a larger one */
#else
    board_coprocessors |= FLOATS_AND_VECTORS;
    __asm__ volatile("dsb\n\tisb" : : : "memory");
#endif
    stop(main());
}

/* Interrupts stay off, and every other fault is raised to a hard fault. */
__attribute__((used, section(".vectors"))) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {.stack = board_stack_end, .reset = board_reset, .non_maskable = fault, .hard_fault = fault};
