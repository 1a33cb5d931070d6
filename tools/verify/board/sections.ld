/* What the boards share. Each defines the regions BOOT, CODE, CONSTANTS and RAM, and its counter. */
ENTRY(board_reset)
board_configuration = 0xE000ED14;
board_coprocessors = 0xE000ED88;

SECTIONS {
    .vectors : { KEEP(*(.vectors)) } > BOOT
    .text : { *(.text*) } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE
    .rodata : { *(.rodata*) } > CONSTANTS
    /* The stack is lowest, so that an overflow faults instead of spoiling data. */
    .stack (NOLOAD) : { board_stack_start = .; . += 64K; board_stack_end = .; } > RAM
    .data : { *(.data*) } > RAM
    .bss (NOLOAD) : { *(.bss*) *(COMMON) } > RAM
}
