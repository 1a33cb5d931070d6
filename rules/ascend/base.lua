-- What the Ascend chips have in common. A target extends this, or another target, and states only how it differs.
return {
  about = "The family base: no chip, and no on-chip concat",
  abstract = true,
  include = {
    "shared/dtypes", "common/split", "common/arguments", "common/concat", "shared/lowering", "shared/planner",
    "shared/placement", "shared/families", "common/chip",
  },
  memory = {
    ub = 256 * KiB, l1 = 1 * MiB, l0a = 64 * KiB, l0b = 64 * KiB, l0c = 256 * KiB,
    l0a_mx = 0, l0b_mx = 0, bt = 0, fix = 0, fix_quant_pre = 0,
  },
  params = {
    block_bytes = 32,
    vector_lanes = 128,
    cube_tile = { 16, 16, 16 },
    device_memory = 0,
    block_alignment = 512,
    tensor_alignment = 32,
    tensor_padding = 32,
  },
}
