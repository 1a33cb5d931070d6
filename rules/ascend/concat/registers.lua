-- Concat on a vector unit with registers, which can gather and scatter single elements.
return {
  include = { "concat/bounds", "registers_text" },
  params = {
    gather_max_bytes = 128,
    scatter_tmp_bytes = 1 * KiB,
    short_row_bytes = 128,
    narrow_index_elements = 65536,
  },
  facts = {
    tensor = {
      scaled_width = "x.width * size_factor / size_divisor",
      -- Pairs of bytes can move as one element unless a line ends inside a pair.
      in_pairs = "multiple(x.line_length, 2) and multiple(x.line_pitch, 2) if x.gapped else multiple(x.width, 2)",
    },
    concat = {
      first = "inputs[0]",
      tile = "all(x.name == first.name for x in inputs)",
      widths_equal = "surely(all(x.extent == first.extent for x in inputs))",
      widths_differ = "surely(any(x.extent != first.extent for x in inputs))",
      fits_registers = "surely(all(x.line_length * element_bytes <= vector_bytes for x in inputs))",
      indexed = "variant in ['gather', 'dynamic', 'scatter']",
      scaled_width = "output.width * size_factor / size_divisor",
      routine_bytes = "element_bytes * size_divisor / size_factor",
      -- What the indices must reach: a scatter's output, or all the inputs of a gather.
      gathered_elements = "min(least_rows, max_rows) * min(first.least_width, GiB) * size_factor / size_divisor",
      indexed_elements = [[min(least_rows, max_rows) * min(least_columns, GiB) * size_factor / size_divisor
        if variant == 'scatter' or variant == 'dynamic' and not tile
        else gathered_elements + (0 if tile else (#inputs - 1) * first.least_bytes / routine_bytes)]],
    },
  },
  decisions = {
    concat_variant = {
      replace = true,
      rule "one_axis" { when = "rank == 2 and output.strides[0] == 0 and fits_registers", use = "one_axis" },
      -- Only scatter can skip the padding between lines.
      rule "gapped" { when = "any_gapped", use = "scatter" },
      rule "aligned" { when = "whole_blocks", use = "aligned" },
      -- A gather reaches all inputs from one base address, at one distance and with one width.
      rule "apart" {
        when = "not tile and (not contiguous_inputs or any(x.repeated for x in inputs))", use = "scatter",
      },
      rule "uneven" { when = "widths_differ", use = "scatter" },
      rule "wide" { when = "surely(first.width * element_bytes > gather_max_bytes)", use = "scatter" },
      rule "gather" { when = "widths_equal and constant(first.width) and constant(output.width)", use = "gather" },
      -- The widths are known only at run time, so the routine chooses then.
      rule "dynamic" { use = "dynamic" },
    },
    concat_limits = {
      rule "one_row" { before = "no_row_pitch", when = "variant == 'one_axis'" },
    },
    concat_layout = {
      rule "dense_output" {
        before = "accept", when = "not output.dense", refuse = "output $(output.name) must be dense",
      },
    },
    concat_retype = {
      -- The index registers serve elements of 1, 2 and 4 bytes, and 2 is faster than 1.
      rule "halves" { before = "same", when = "indexed and element_bytes == 8", ctype = "uint32_t", times = 2 },
      rule "pairs" {
        before = "same", when = "indexed and element_bytes == 1 and all(x.in_pairs for x in inputs)",
        ctype = "uint16_t", over = 2,
      },
      rule "bytes" { before = "same", when = "indexed and element_bytes == 1", ctype = "uint8_t" },
    },
    concat_scratch = {
      replace = true,
      rule "whole_blocks" { when = "whole_blocks and variant != 'scatter'", bytes = 0 },
      rule "indices" { bytes = "scatter_tmp_bytes" },
    },
    concat_advice = {
      replace = true,
      rule "contiguous" { prefers_contiguous_inputs = "not tile and not widths_differ" },
    },
    concat_hazard = {
      rule "wrapping_indices" {
        first = true, when = "indexed and routine_bytes <= 2 and indexed_elements > narrow_index_elements",
        hazard = "the 16-bit indices of the variant $variant wrap after $narrow_index_elements elements; "
          .. "join fewer rows at a time",
      },
      rule "many_rows" {
        first = true, when = "indexed and least_rows > max_rows",
        hazard = "the variant $variant takes at most $max_rows rows",
      },
      rule "wide_gather" {
        before = "none",
        when = "variant == 'gather' and surely(first.scaled_width * max(routine_bytes, 2) > vector_bytes)",
        hazard = "an input's row does not fit the $vector_bytes bytes of a register",
      },
      rule "no_room_for_indices" {
        before = "none", when = "indexed and tmp_buffer_size < scatter_tmp_bytes", hazard = "$include(little_scratch)",
      },
      rule "padded_output" {
        before = "none", when = "trust_layout and not output.dense", hazard = "$include(misread_layout)",
      },
      -- This was seen by running CANN's routine over simulated instructions.
      rule "short_gapped_rows" {
        before = "none",
        when = [[any_gapped and variant == 'scatter' and possibly(any(
          x.gapped and x.row_pitch * element_bytes <= short_row_bytes
          and (x.width != x.line_length or routine_bytes == 1) for x in inputs))]],
        hazard = "the variant scatter misplaces gapped rows of up to $short_row_bytes bytes that have several lines "
          .. "or 1-byte elements; make the inputs dense",
      },
    },
    concat_lowering = {
      replace = true,
      rule "one_row" { when = "rows == 1 and fits_registers", lower = "tiles", flat = true },
      rule "even" { when = "not widths_differ", lower = "tiles", contiguous_inputs = true },
      rule "dense" { lower = "tiles" },
    },
    concat_tile = {
      -- A gather's indices span all its inputs, each of which is padded to a block.
      rule "narrow_gather" {
        before = "row_count", when = "variant == 'gather' and routine_bytes <= 2",
        rows = "max(0, narrow_index_elements / #inputs - block_bytes) / first.scaled_width",
      },
      rule "narrow_scatter" {
        before = "row_count", when = "indexed and routine_bytes <= 2",
        rows = "min(max_rows, narrow_index_elements / scaled_width)",
      },
    },
  },
}
