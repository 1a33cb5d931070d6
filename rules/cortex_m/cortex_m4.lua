-- docs/cortex-m4.md lists the kernels. Whatever they do not take is left to those of `portable`.
return {
  about = "Arm Cortex-M4, M7 and M33: Armv7E-M, and Armv8-M with the DSP extension",
  extends = "portable",
  params = {
    test_compiler = "arm-none-eabi-gcc -O2 -mthumb -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard",
    test_runner = "qemu-system-arm -M mps2-an386 -nodefaults -display none -semihosting -icount shift=0 -kernel",
  },
  include = {
    "emulated",
    "dsp/routines", "dsp/instructions", "dsp/rescaling", "dsp/matrices", "dsp/tiles", "dsp/convolutions",
    "dsp/connected", "dsp/depthwise", "dsp/taps", "dsp/elementwise", "dsp/pools", "dsp/floats",
  },
}
