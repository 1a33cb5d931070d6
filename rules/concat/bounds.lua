-- The limits of DataCopy, and for the cautions the least that a concat's sizes can be. A symbol is at least 1. Sizes
-- are clamped far above any limit, so that a request never fails for an overflow in these formulas.
return {
  declare = {
    params = {
      max_copy_pieces = { min = 1, about = "Most pieces of one `DataCopy` or `DataCopyPad`." },
      max_copy_blocks = { min = 1, about = "Most blocks in a piece of a `DataCopy`, or between two." },
    },
  },
  params = { max_copy_pieces = 4095, max_copy_blocks = 65535 },
  facts = {
    tensor = {
      least_width = "min(x.width, 1024 * GiB) if constant(x.width) else 1",
      least_bytes = [[align(element_bytes * max(
        min(min(x.shape[a], 2 * GiB) * min(x.strides[a], 2 * GiB), 1024 * GiB)
          if constant(x.shape[a]) and constant(x.strides[a]) else 1 for a in range(rank)), block_bytes)]],
    },
    concat = {
      -- The variant aligned is one DataCopy for each input. This holds whatever a rule of concat_tile says.
      long_pieces = "surely(output.row_pitch / (block_bytes / element_bytes) > max_copy_blocks)",
      most_tile_rows = "min(tile_rows, 0 if long_pieces else max_copy_pieces) if variant == 'aligned' else tile_rows",
      least_rows = "min(rows, 1024 * GiB) if constant(rows) else 1",
      least_columns = "max(output.least_width, sum(x.least_width for x in inputs))",
      least_input_bytes = "list(x.least_bytes for x in inputs if not x.repeated)",
      least_tensor_bytes = [[output.least_bytes + (sum(least_input_bytes) if not contiguous_inputs
        else max(n for n in least_input_bytes) * (#least_input_bytes - 1)
          + least_input_bytes[#least_input_bytes - 1])]],
    },
  },
  templates = {
    misread_layout = "trust_layout skips a check that this layout fails, so the variant $variant may misplace data",
    little_scratch = "the variant $variant needs more than $tmp_buffer_size bytes of scratch",
  },
}
