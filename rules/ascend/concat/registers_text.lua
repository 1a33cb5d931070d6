-- The code that calls the routines of registers.lua.
return {
  templates = {
    one_axis = [[
constexpr concat::ConcatTilingOneAxis<$(#inputs)> concat_tiling {
  .src_col_sizes = { $for(x in inputs)$(x.line_length), $end},
  .dst_col_offsets = { $for(offset in starts(x.line_length for x in inputs))$offset, $end},
};
$include(source_addresses)
concat::ConcatOneAxis<$ctype, $(#inputs)>($include(addresses), concat_tiling);
]],
    gather = [[
const concat::ConcatByGatherTiling concat_tiling {
  .num_rows = static_cast<uint32_t>($rows),
  .num_dst_cols = $scaled_width,
  .num_src_cols = $(first.scaled_width),
};
$include(source_addresses)
concat::ConcatExtendByGather<$ctype, $(#inputs)>($include(addresses), tmp_buf_$tmp_buffer, concat_tiling);
]],
    scatter = [[
$include(scatter_tiling)
$include(source_addresses)
concat::ConcatExtend<$ctype, $(#inputs)>($include(addresses), tmp_buf_$tmp_buffer, concat_tiling);
]],
    dynamic = [[
$include(scatter_tiling)
$include(source_addresses)
concat::ConcatExtendDyn<$ctype, $(#inputs)$if(not widths_equal), true$end>$\
($include(addresses), tmp_buf_$tmp_buffer, concat_tiling);
]],

    addresses = "($ctype *)$(output.name).GetPhyAddr(), concat_src_addrs",
    source_addresses = [[
$ctype *concat_src_addrs[] { $for(x in inputs)($ctype *)$(x.name).GetPhyAddr(), $end};
]],
    scatter_tiling = [[
const concat::ConcatTiling$if(any_gapped)Padded$end<$(#inputs)> concat_tiling {
  .num_rows = static_cast<uint32_t>($rows),
  .num_dst_cols = $scaled_width,
  .num_srcs_cols = {$for(x in inputs)$(x.scaled_width), $end},
$if(any_gapped)
  .src_row_strides = {$for(x in inputs)$(x.row_pitch * size_factor / size_divisor), $end},
  .src_second_last_dim_strides = {$\
$for(x in inputs)$(x.line_pitch * size_factor / size_divisor if x.gapped else 0), $end},
  .gather_mask_dim_sizes = {$for(x in inputs)$(x.line_length * size_factor / size_divisor if x.gapped else 0), $end},
$end
};
]],
  },
}
