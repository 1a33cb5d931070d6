-- Arm's Ethos-U55, as its compiler Vela 3.10.0 places tensors. This plans memory; it writes no command stream.
return {
  about = "Arm Ethos-U55: plans memory only",
  extends = "core",
  include = {
    "ethos/ops", "ethos/units", "ethos/layouts", "ethos/memories", "shared/rewrites/moves", "shared/rewrites/dead",
  },
  params = {
    memory_mode = "shared_sram",
    external_memory = "flash",
    address_range = 4 * GiB,
    -- Vela's system Ethos_U55_High_End_Embedded.
    sram_bandwidth = 4000,
    external_bandwidth = 500,
    donate_inputs = true,
  },
}
