/* Start-up, printing and counting on QEMU's MPS2 and MPS3 boards. The emulator loads every section at its own address,
 * so nothing is copied or cleared here; a real chip needs its vendor's start-up code instead. */
#include "board.h"

/* The linker script places these. The counter runs freely, and -icount shift=0 makes an instruction a nanosecond. */
extern volatile uint32_t board_counter, board_configuration, board_coprocessors, board_fault_status;
extern const char board_counter_mhz[];
extern uint32_t board_stack_start[], board_stack_end[];

int main(void);
void board_reset(void);

/* From Arm's semihosting interface. */
enum { SYS_WRITE0 = 0x04, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };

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

void board_exit(int status) {
    ask_emulator(SYS_EXIT_EXTENDED, (uintptr_t[]){APPLICATION_EXIT, (uintptr_t)status});
}

static const uint32_t untouched = 0x57AC57AC;
static uint32_t started;

void board_start(void) {
    uint32_t *word = board_stack_start; /* In C, the compiler could push registers after the top had been read. */
    __asm__ volatile(".syntax unified\n1:\tstmia %0!, {%1}\n\tcmp sp, %0\n\tbhi 1b"
                     : "+&l"(word)
                     : "l"(untouched)
                     : "cc", "memory");
    /* Starting just as the counter moves makes a count the same whatever ran before. */
    uint32_t now;
    for (uint32_t before = board_counter; (now = board_counter) == before;)
        continue;
    started = now;
}

board_cost board_stop(void) {
    uint32_t counted = board_counter - started;
    const volatile uint32_t *word = board_stack_start;
    while (word < board_stack_end && *word == untouched)
        word++;
    return (board_cost){.instructions = counted * UINT64_C(1000) / (uintptr_t)board_counter_mhz,
                        .stack_bytes = (size_t)(board_stack_end - word) * sizeof *word};
}

static void fault(void) {
    enum { UNDEFINED_INSTRUCTION = 1 << 16, UNALIGNED = 1 << 24 };
    board_print("\nproblem the processor took a fault");
    board_print(board_fault_status & UNALIGNED ? " at an unaligned address\n"
                : board_fault_status & UNDEFINED_INSTRUCTION
                    ? " at an undefined instruction, which is also how the sanitizer stops at undefined behaviour\n"
                    : "\n");
    board_exit(1);
}

void board_reset(void) {
    enum { TRAP_UNALIGNED = 1 << 3, FLOATS_AND_VECTORS = 0xF << 20 };
#if __ARM_ARCH_ISA_THUMB == 1
    board_configuration |= TRAP_UNALIGNED; /* as a Cortex-M0 always does; the board's core is a larger one */
#else
    board_coprocessors |= FLOATS_AND_VECTORS;
    __asm__ volatile("dsb\n\tisb" : : : "memory");
#endif
    board_exit(main());
}

/* Interrupts stay off, and every other fault is raised to a hard fault. */
__attribute__((used, section(".vectors"))) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {.stack = board_stack_end, .reset = board_reset, .non_maskable = fault, .hard_fault = fault};
