/* QEMU's mps3-an547. */
MEMORY {
    BOOT : ORIGIN = 0, LENGTH = 1K
    CODE : ORIGIN = 0x01000000, LENGTH = 2M
    RAM : ORIGIN = 0x21000000, LENGTH = 4M
    LARGE : ORIGIN = 0x60000000, LENGTH = 256M
}
board_counter = 0x49302018;
board_counter_mhz = 20;
INCLUDE sections.ld
