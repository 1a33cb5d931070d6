-- The code is that of `portable`. QEMU's board has a Cortex-M3, which the start-up code makes as strict as an M0.
return {
  about = "Arm Cortex-M0 and M0+: the code of portable, which verify runs on QEMU",
  extends = "portable",
  include = { "emulated" },
  params = {
    test_compiler = "arm-none-eabi-gcc -O2 -mthumb -mcpu=cortex-m0",
    test_runner = "qemu-system-arm -M mps2-an385 -nodefaults -display none -semihosting -icount shift=0 -kernel",
  },
}
