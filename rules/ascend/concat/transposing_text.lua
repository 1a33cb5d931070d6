-- The code that calls the routines of transposing.lua. `$()` keeps a space at the end of a line, where CANN has one.
return {
  facts = {
    concat = {
      unit_widths = [[variant == 'small_tail'
        and surely(all(x.width == 1 for x in inputs) and output.row_pitch == output.width)]],
    },
  },
  templates = {
    generic = [[
uint32_t concat_dim = $axis;
const ConcatParams<$ctype, $rank> dst_params = {
.shape  = {$(output.shape)},
.stride = {$(output.strides)},
.tensor = &$(output.name),
};
const ConcatParams<$ctype, $rank> srcs_params[$(#inputs)] = {
$for(x in inputs)
{
.shape  = {$(x.shape), },
.stride = {$(x.strides)},
.tensor = &$(x.name),
},
$end
};
ConcatExtend<$ctype, $rank, $(#inputs)>(dst_params, srcs_params, concat_dim, tmp_buf_$tmp_buffer);
]],
    small_tail = [[
$include(small_tail_context)
constexpr ConcatTiling<$(#inputs)> tiling {
  .gcd = $width_gcd, $()
  .tmp_buf_size = $tmp_buffer_size, $()
  .dst_dim_size = $(output.row_pitch), $()
  .dst_row_num_unit = $(output.row_pitch * half_words), $()
  .max_repeat_times = $pass_repeats, $()
  .max_element_num = $(pass_transposes * transpose_elements), $()
  .max_orig_row_num = $pass_rows, $()
  .per_repeat_size = $(repeat_transposes * transpose_elements), $()
  .first_copy_repeat_times = $(pass_repeats * transpose_rows / half_words / width_gcd), $()
  .last_trans_repeat_times = $pass_transposes, $()
  .src_dim_sizes = {$for(x in inputs)$(x.width), $end},
  .src_strides = {$for(x in inputs)$(pass_rows * x.row_pitch), $end},
  .src_buffer_offsets = {$\
$for(offset in starts(x.width / width_gcd for x in inputs))$(pass_repeats * offset * transpose_elements), $end},
  .gather_mask_repeat_strides = {$for(x in inputs)$(x.line_pitch / block_elements if x.gapped else 0), $end},
  .gather_mask_dim_sizes = {$for(x in inputs)$(x.line_length), $end}
};
ConcatExtendV2(concat_context, tiling, $(output.name), tmp_buf_$tmp_buffer);
]],
    small_tail_dynamic = [[
$include(small_tail_context)
const ConcatShape<$(#inputs)> concat_shape {
  .dst_cols = $(output.row_pitch), $()
  .src_cols = {$for(x in inputs)$(x.width), $end},
$if(any_gapped)
  .src_row_strides = {$for(x in inputs)$(x.row_pitch), $end},
  .src_second_last_dim_strides = {$for(x in inputs)$(x.line_pitch), $end},
  .gather_mask_dim_sizes = {$for(x in inputs)$(x.line_length), $end},
$end
};
ConcatExtendV2Dyn(concat_context, concat_shape, $(output.name), tmp_buf_$tmp_buffer);
]],

    small_tail_context = [[
ConcatInputList<$ctype, $(#inputs)> input_list {
  .src_tensor_base_addrs = {$for(x in inputs)($ctype *)$(x.name).GetPhyAddr(), $end},
$if(any_gapped)
  .src_tensors = {$for(x in inputs)$if(x.gapped)&$(x.name)$else$()nullptr$end, $end},
$end
};
ConcatContext$('SameDim' if unit_widths else 'DiffDim')$if(any_gapped)Padded$end$\
<$ctype, $(#inputs)$if(unit_widths), 1$end> concat_context;
concat_context.total_row_num = $rows;
concat_context.input_list = &input_list;
]],
  },
}
