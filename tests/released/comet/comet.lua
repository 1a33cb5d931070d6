-- Comet is a made-up chip. docs/add-a-chip.md builds this file step by step.
return {
  about = "A made-up successor of the Ascend 950",
  extends = "ascend950",

  declare = {
    memory = { sram = { about = "Scratchpad that all cores share." } },
    params = { pair_max_bytes = { min = 1, about = "Widest input row of the pair instruction." } },
  },
  memory = { ub = 512 * KiB, l0a_mx = 0, l0b_mx = 0, sram = 8 * MiB },
  params = { pair_max_bytes = 64, split_size_dynamic = 1 * GiB },

  arguments = {
    sram = { kind = "sram_window", takes = "index" },
  },

  decisions = {
    split_cut = {
      -- Comet's collectives map each group on its own, so nothing may follow one in its segment.
      rule "group_end" { after = "group_start", when = "after_group", cut = true },
    },
    arg_size = {
      -- A window is an address and a length.
      rule "sram_window" { before = "slot", when = "kind == 'sram_window'", bytes = 16 },
    },
    arg_record = {
      rule "sram_window" { before = "silent", when = "kind == 'sram_window'", record = "constant", bytes = "sram" },
    },
    concat_variant = {
      -- The permute unit joins two short rows in one instruction.
      rule "pair" {
        before = "aligned",
        when = "#inputs == 2 and all(x.width * element_bytes <= pair_max_bytes for x in inputs)",
        use = "pair",
      },
    },
    concat_scratch = {
      rule "pair" { before = "whole_blocks", when = "variant == 'pair'", bytes = 0 },
    },
  },

  templates = {
    pair = [[
ConcatPair<$ctype>($(output.name), $for(x in inputs)$(x.name), $(x.width), $end$rows);
]],
  },
}
