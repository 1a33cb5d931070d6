-- docs/cortex-m4.md lists the kernels. Whatever they do not take is left to those of `portable`.
return {
  about = "Arm Cortex-M4, M7 and M33: Armv7E-M, and Armv8-M with the DSP extension",
  extends = "portable",
  include = {
    "dsp/routines", "dsp/instructions", "dsp/rescaling", "dsp/matrices", "dsp/tiles", "dsp/convolutions",
    "dsp/connected", "dsp/depthwise", "dsp/taps", "dsp/elementwise", "dsp/pools", "dsp/floats",
  },
}
