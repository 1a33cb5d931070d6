return {
  about = "Arm Cortex-M4, M7 and M33: Armv7E-M, and Armv8-M with the DSP extension",
  extends = "portable",
}
