return {
  about = "Kirin 9030",
  extends = "base",
  memory = {
    ub = 128 * KiB, l1 = 512 * KiB, l0a = 32 * KiB, l0b = 32 * KiB, l0c = 64 * KiB,
    bt = 1 * KiB, fix = 1 * KiB, fix_quant_pre = 2 * KiB,
  },
  params = {
    ai_cores = 1, vector_cores = 1, l2 = 0, cube_tile = { 16, 8, 16 },
    ub_reserve = 10 * KiB, -- The library knows of 118 KiB.
  },
}
