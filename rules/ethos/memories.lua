-- Vela's memory modes. The arena is SRAM, except in `dedicated_sram`: there it is DRAM, and the space `sram` is a cache
-- for feature maps. Constants lie in `flash` or `dram`.
return {
  declare = {
    params = {
      memory_mode = {
        type = "word", choices = { "sram_only", "shared_sram", "dedicated_sram" }, about = "Vela's memory mode.",
      },
      external_memory = { type = "word", choices = { "flash", "dram" }, about = "For constants, in `shared_sram`." },
      sram = { min = -1, about = "Bytes of SRAM for feature maps; -1 for the mode's default." },
      address_range = { min = 1, about = "Bytes that the NPU can address." },
      sram_bandwidth = { min = 1, max = 1000000, about = "MB/s to and from SRAM." },
      external_bandwidth = { min = 1, max = 1000000, about = "The same for the external memory." },
    },
  },
  params = { sram = -1 },
  invariants = {
    ["the NPU can address all of sram"] = "sram <= address_range",
  },
  -- A cost is in picoseconds for a byte.
  spaces = {
    arena = {
      capacity = "address_range if memory_mode == 'dedicated_sram' or sram < 0 else sram",
      addresses = "address_range",
      cost = "1000000 / (external_bandwidth if memory_mode == 'dedicated_sram' else sram_bandwidth)",
    },
    sram = {
      capacity = "0 if memory_mode != 'dedicated_sram' else 384 * KiB if sram < 0 else sram",
      cost = "1000000 / sram_bandwidth",
    },
    flash = { cost = "1000000 / (sram_bandwidth if memory_mode == 'sram_only' else external_bandwidth)" },
    dram = { cost = "1000000 / external_bandwidth" },
  },
  facts = {
    placement = {
      cacheable = "memory_mode == 'dedicated_sram' and npu_only and reader_count > 0",
    },
  },
  decisions = {
    tensor_spaces = {
      replace = true,
      -- This is a read-only part of the SRAM, which Vela too reports as flash and does not count as used.
      rule "on_chip" { when = "constant and memory_mode == 'sram_only'", spaces = { "flash" } },
      rule "flash" {
        when = "constant and memory_mode == 'shared_sram' and external_memory == 'flash'", spaces = { "flash" },
      },
      rule "dram" { when = "constant", spaces = { "dram" } },
      rule "cached" { when = "cacheable", spaces = { "sram", "arena" } },
      rule "arena" { spaces = { "arena" } },
    },
  },
}
