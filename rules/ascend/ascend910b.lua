return {
  about = "Ascend 910B (figures of the 910B1)",
  extends = "base",
  include = { "concat/transposing", "entries/launch" },
  memory = { ub = 192 * KiB, l1 = 512 * KiB, l0c = 128 * KiB, bt = 1 * KiB, fix = 1 * KiB, fix_quant_pre = 2 * KiB },
  params = {
    ai_cores = 24, cube_cores = 24, vector_cores = 48, ai_cpus = 6,
    l2 = 192 * MiB, device_memory = 64 * GiB,
    ub_reserve = 8 * KiB + 256, -- Only the 256 remain if the compiler is told to keep no scratch.
    entry_headers = { "utils.h", "concat.h", "kernels.h" }, -- This concat.h uses utils.h, but does not include it.
  },
}
