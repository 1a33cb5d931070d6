/* What the boards share. Each defines the regions BOOT, CODE, LARGE and RAM, and its counter. */
ENTRY(board_reset)
board_configuration = 0xE000ED14;
board_fault_status = 0xE000ED28;
board_coprocessors = 0xE000ED88;

SECTIONS {
    .vectors : { KEEP(*(.vectors)) } > BOOT
    .text : { *(.text*) } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE
    .rodata : { *(.rodata*) } > LARGE
    /* The stack is lowest, so that an overflow faults instead of spoiling data. */
    .stack (NOLOAD) : { board_stack_start = .; . += 64K; board_stack_end = .; } > RAM
    .data : { *(.data*) } > RAM
    .bss (NOLOAD) : { *(.bss*) *(COMMON) } > LARGE
}
