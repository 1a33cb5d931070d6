-- The chip's own descriptions give a tensor padding of 0. CANN falls back to 32 when it cannot ask the chip, and that
-- safe figure is inherited here.
return {
  about = "Ascend 950 (figures of the 950PR 9599)",
  extends = "base",
  include = { "concat/registers", "entries/launch" },
  memory = {
    ub = 248 * KiB, -- What a kernel may use: the compiler's 8 KiB are already left out, so there is no ub_reserve.
    l1 = 512 * KiB, bt = 4 * KiB, fix = 1 * KiB, fix_quant_pre = 4 * KiB,
    l0a_mx = 2 * KiB, l0b_mx = 2 * KiB, -- Documented as 4 KiB each; CANN uses the smaller figure.
  },
  params = {
    ai_cores = 36, cube_cores = 36, vector_cores = 72, ai_cpus = 6,
    l2 = 128 * MiB, device_memory = 128 * GiB, vector_bytes = 256,
  },
}
