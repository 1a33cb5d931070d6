return {
  about = "Ascend 310B (figures of the 310B1)",
  extends = "base",
  memory = {
    ub = 248 * KiB,
    l0c = 128 * KiB,
    bt = 1 * KiB,
    fix = 1 * KiB, -- Not published: CANN's placeholder, kept for chips that have a fixpipe.
    fix_quant_pre = 2 * KiB,
  },
  params = {
    ai_cores = 1, cube_cores = 1, vector_cores = 1, ai_cpus = 4,
    l2 = 4 * MiB, device_memory = 32 * GiB, vector_bytes = 256,
  },
}
