-- Kestrel, a made-up NPU. README.md is its data sheet, and docs/add-a-chip.md walks through these rules.
return {
  about = "Kestrel, a made-up NPU with a MAC array, small buffers and a DMA engine",
  extends = "core",
  include = {
    "shared/int8", "rules/layers.lua", "rules/weights.lua", "rules/layouts.lua", "rules/tiles.lua", "rules/steps.lua",
    "rules/commands.lua", "rules/stream.lua",
    "shared/int8/rewrites", -- The last file's rewrites are tried first. These fold a Pad into a convolution.
  },
  declare = {
    params = {
      generation = { min = 1, about = "The number by which a stream names its chip." },
      lanes = { min = 1, about = "The channels in a block. The MAC array is so many by so many." },
    },
    memory = {
      image_buffer = { about = "Input pixels." },
      filter_buffer = { about = "Weights, or the second term of a sum." },
      scale_buffer = { about = "A bias, a multiplier and a shift for each output channel." },
      sum_buffer = { about = "32 bits for each output." },
      result_buffer = { about = "Finished outputs, on their way out." },
    },
  },
  params = { generation = 1, lanes = 8, block_alignment = "lanes", pure_domains = { append = { "kestrel" } } },
  memory = {
    image_buffer = 8 * KiB, filter_buffer = 8 * KiB, scale_buffer = 2 * KiB, sum_buffer = 8 * KiB,
    result_buffer = 4 * KiB,
  },
  invariants = { room_for_terms = "filter_buffer >= result_buffer" },

  -- The outer memory. An address has 28 bits.
  spaces = { arena = { addresses = 256 * MiB }, rom = { addresses = 256 * MiB } },
  decisions = {
    tensor_spaces = {
      rule "constant" { when = "constant", spaces = { "rom" } },
    },
  },
}
