-- The limits of DataCopy, and words that several cautions share.
return {
  declare = {
    params = {
      max_copy_pieces = { min = 1, about = "Most pieces of one `DataCopy` or `DataCopyPad`." },
      max_copy_blocks = { min = 1, about = "Most blocks in a piece of a `DataCopy`, or between two." },
    },
  },
  params = { max_copy_pieces = 4095, max_copy_blocks = 65535 },
  facts = {
    concat = {
      -- The variant aligned is one DataCopy for each input. This holds whatever a rule of concat_tile says.
      long_pieces = "surely(output.row_pitch / (block_bytes / element_bytes) > max_copy_blocks)",
      most_tile_rows = "min(tile_rows, 0 if long_pieces else max_copy_pieces) if variant == 'aligned' else tile_rows",
    },
  },
  templates = {
    misread_layout = "trust_layout skips a check that this layout fails, so the variant $variant may misplace data",
    little_scratch = "the variant $variant needs more than $tmp_buffer_size bytes of scratch",
  },
}
