-- Concat on a vector unit that moves only whole blocks. Narrow rows are transposed, stacked and transposed back.
return {
  include = { "concat/bounds", "transposing_text" },
  params = {
    transpose_rows = 16,
    max_repeats = 255,
    max_row_pitch = 65535,
    small_tail_max_input_cols = 64,
    small_tail_max_output_cols = 96,
    tmp_unit_bytes = 16 * KiB,
    generic_tmp_max_bytes = 64 * KiB,
    small_tail_tmp_max_bytes = 96 * KiB,
  },
  facts = {
    concat = {
      steps = { replace = "list(x.room for x in inputs)" },
      constant_widths = "constant(output.width) and all(constant(x.width) for x in inputs)",
      narrow = [[element_bytes in [2, 4] and constant_widths and not whole_blocks and surely(
        output.width / width_gcd <= small_tail_max_output_cols
        and all(x.width / width_gcd <= small_tail_max_input_cols for x in inputs))]],

      -- A small tail works in passes, each of which fills half the scratch buffer with transposed blocks.
      width_gcd = "gcd(transpose_rows, gcd(x.width for x in inputs))",
      half_words = "element_bytes / 2",
      transpose_elements = "transpose_rows * block_elements",
      repeat_transposes = "output.row_pitch / width_gcd",
      pass_repeats = "tmp_buffer_size / (2 * transpose_rows * block_bytes) / repeat_transposes",
      pass_transposes = "pass_repeats * repeat_transposes",
      pass_rows = "pass_transposes * transpose_elements / output.row_pitch",
      small_tail_bytes = "tmp_unit_bytes * max(2, align(output.width, 16) / 16)",

      -- With symbolic widths it works out its passes itself, in whole units of scratch.
      dynamic_transposes = "tmp_buffer_size / tmp_unit_bytes * tmp_unit_bytes / (2 * transpose_rows * block_bytes)",

      -- The generic routine stages the widest input after the first. The margins are CANN's.
      widest_later = "max(x.width for x in inputs if x.index > 0)",
      generic_bytes = [[48 * (align(2 * widest_later, 32) + 93) if element_bytes == 1
        else 64 * (align(2 * widest_later, 16) + 45) if element_bytes == 2
        else 128 * (align(element_bytes / 2 * widest_later, 8) + 29)]],
      least_generic_bytes = [[min(max(generic_bytes, tmp_unit_bytes), generic_tmp_max_bytes)
        if all(constant(x.width) for x in inputs if x.index > 0) else tmp_unit_bytes]],

      -- It also keeps up to three descriptions of each input, and a second handle.
      input_stack_bytes = { replace = "128 + 8 * rank if variant == 'generic' else 72" },

      -- The layouts that a routine would misread.
      other_pitches = "variant == 'aligned' and possibly(any(x.row_pitch != x.room for x in inputs))",
      unpadded_lines = "variant == 'generic' and not (output.block_padded and all(x.block_padded for x in inputs))",
      padded_inner_lines = "small_tail and axis != rank - 1 and not output.dense",
    },
  },
  decisions = {
    concat_variant = {
      replace = true,
      rule "small_tail" { when = "small_tail and constant(output.width)", use = "small_tail" },
      rule "small_tail_dynamic" { when = "small_tail", use = "small_tail_dynamic" },
      rule "aligned" { when = "all(multiple(x.room, block_elements) for x in inputs)", use = "aligned" },
      rule "generic" { use = "generic" },
    },
    concat_limits = {
      rule "element_size" {
        before = "accept", when = "small_tail and element_bytes not in [2, 4]",
        refuse = "a small tail needs elements of 2 or 4 bytes, but $dtype has $element_bytes",
      },
      -- The rest concerns the numbers that the small_tail template works out.
      rule "other_variant" { before = "accept", when = "variant != 'small_tail'" },
      rule "symbolic" {
        before = "accept",
        when = [[not (constant_widths and constant(output.row_pitch)
          and all(constant(x.row_pitch) and constant(x.line_pitch) for x in inputs))]],
        refuse = "a small tail of constant width needs constant input widths and pitches",
      },
      rule "ragged_scratch" {
        before = "accept", when = "not multiple(tmp_buffer_size, 2 * block_bytes)",
        refuse = "a small tail needs a tmp_buffer_size that is a multiple of $(2 * block_bytes)",
      },
      rule "wide_divisor" {
        before = "accept", when = "width_gcd * half_words > transpose_rows",
        refuse = "a small tail cannot take $dtype widths that are all multiples of $width_gcd",
      },
      rule "no_pass" {
        before = "accept", when = "repeat_transposes == 0 or pass_repeats == 0",
        refuse = "$tmp_buffer_size bytes of scratch hold no pass of a small tail with row pitch $(output.row_pitch)",
      },
      rule "long_pass" {
        before = "accept", when = "pass_transposes > max_repeats",
        refuse = "$tmp_buffer_size bytes of scratch mean $pass_transposes transposes in a pass; at most $max_repeats",
      },
    },
    concat_layout = {
      rule "aligned_pitch" {
        before = "accept", when = "other_pitches",
        refuse = "input$for(x in inputs if possibly(x.row_pitch != x.room)) $(x.name)$end"
          .. " must be padded as output $(output.name) is",
      },
      -- The generic routine never reads the strides that it is given.
      rule "generic_padding" {
        before = "accept", when = "unpadded_lines",
        refuse = "the variant generic needs block-padded lines in"
          .. "$for(x in inputs if not x.block_padded) $(x.name)$end$if(not output.block_padded) $(output.name)$end",
      },
      rule "small_tail_lines" {
        before = "accept", when = "padded_inner_lines",
        refuse = "output $(output.name) must be dense for a small tail on an inner axis",
      },
    },
    concat_scratch = {
      replace = true,
      rule "small_tail_dynamic" {
        when = "small_tail and not constant(output.width)", bytes = "small_tail_tmp_max_bytes",
      },
      rule "small_tail_doubled" {
        when = "small_tail and 2 * small_tail_bytes <= small_tail_tmp_max_bytes", bytes = "2 * small_tail_bytes",
      },
      rule "small_tail" { when = "small_tail", bytes = "min(small_tail_bytes, small_tail_tmp_max_bytes)" },
      rule "whole_blocks" { when = "whole_blocks", bytes = 0 },
      rule "generic" {
        when = "all(constant(x.width) for x in inputs if x.index > 0)",
        bytes = "min(max(generic_bytes, tmp_unit_bytes), generic_tmp_max_bytes)",
      },
      rule "generic_dynamic" { bytes = "generic_tmp_max_bytes" },
    },
    concat_advice = {
      replace = true,
      rule "small_tail" { prefers_small_tail = "narrow" },
    },
    concat_hazard = {
      rule "many_or_long_rows" {
        first = true,
        when = "variant == 'generic' and (least_rows > max_rows or surely(output.row_pitch > max_row_pitch))",
        hazard = "the variant generic takes at most $max_rows rows, at most $max_row_pitch elements apart",
      },
      rule "no_room_to_stage" {
        before = "none",
        when = [[variant == 'generic' and not whole_blocks and tmp_buffer_size < least_generic_bytes
          or variant == 'small_tail_dynamic' and dynamic_transposes < least_columns]],
        hazard = "$include(little_scratch)",
      },
      rule "long_dynamic_pass" {
        before = "none", when = "variant == 'small_tail_dynamic' and dynamic_transposes > max_repeats",
        hazard = "$tmp_buffer_size bytes of scratch mean $dynamic_transposes transposes at once; at most $max_repeats",
      },
      rule "misread" {
        before = "none", when = "trust_layout and (other_pitches or unpadded_lines or padded_inner_lines)",
        hazard = "$include(misread_layout)",
      },
    },
    concat_lowering = {
      replace = true,
      rule "narrow" { when = "narrow", lower = "tiles", small_tail = true },
      rule "padded" { lower = "tiles", padded = true },
    },
    concat_tile = {
      rule "long_rows" {
        before = "row_count", when = "variant == 'generic' and output.row_pitch > max_row_pitch", rows = 0,
      },
    },
  },
}
