/* QEMU's mps2-an385 and mps2-an386. */
MEMORY {
    BOOT : ORIGIN = 0, LENGTH = 1K
    CODE : ORIGIN = 1K, LENGTH = 4M - 1K
    RAM : ORIGIN = 0x20000000, LENGTH = 4M
    LARGE : ORIGIN = 0x21000000, LENGTH = 16M
}
board_counter = 0x40028018;
board_counter_mhz = 25;
INCLUDE sections.ld
