return {
  about = "Arm Ethos-U65: plans memory only",
  extends = "ethos_u55",
  declare = {
    params = { npu_cores = { min = 1, max = 2, about = "1 for the U65-256, and 2 for the U65-512." } },
  },
  params = {
    memory_mode = "dedicated_sram",
    external_memory = "dram",
    address_range = 1024 * GiB,
    -- Vela's system Ethos_U65_Client_Server.
    sram_bandwidth = 16000,
    external_bandwidth = 12000,
    npu_cores = 1,
  },
  facts = {
    placement = { summed_linearly = "'ReduceSum' in consumers and (dtype == 'int32' or npu_cores == 2)" },
  },
}
