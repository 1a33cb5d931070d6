return {
  about = "Ascend 910, first generation (figures of the 910A)",
  extends = "base",
  params = {
    ai_cores = 32, vector_cores = 0, ai_cpus = 4, l2 = 32 * MiB,
    ub_reserve = 8 * KiB, -- The library's own scratch starts at 248 KiB.
  },
}
