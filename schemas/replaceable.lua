-- The shipped names that a user's file takes over just by using them, as it did in d8a5d3b. The lists never grow: a
-- user's name hides any other shipped one, which is why a release can add names freely.
return {
  facts = {
    concat = [[any_gapped block_elements constant_widths first fits_registers generic_bytes half_words
      has_row_pitches indexed narrow pass_repeats pass_rows pass_transposes repeat_transposes routine_bytes
      scaled_width small_tail_bytes steps tile transpose_elements unit_widths whole_blocks widest_later width_gcd
      widths_differ widths_equal]],
    op = [[aliases parts source trailer_bytes view_shaped]],
    operand = [[pinned]],
    tensor = [[gapped in_pairs scaled_width]],
  },
  templates = [[addresses aligned dynamic gather generic kernel_file kernel_function one_axis scatter
    scatter_tiling small_tail small_tail_context small_tail_dynamic source_addresses]],
  rules = {
    arena_parts = [[dynamic static]],
    arg_fold = [[as_written descriptor single starred tensor_list]],
    arg_record = [[absent_input by_port descriptor hidden_input instance next_input next_output silent sub_op]],
    arg_size = [[all_workspaces descriptor list_descriptor slot tensor_list]],
    concat_advice = [[contiguous none small_tail]],
    concat_caution = [[none short_gapped_rows]],
    concat_layout = [[accept aligned_pitch dense_output generic_padding odd_input odd_output small_tail_lines
      trusted]],
    concat_limits = [[accept element_size long_pass no_pass no_row_pitch one_row other_variant ragged_scratch
      symbolic wide_divisor]],
    concat_lowering = [[copies dense even narrow one_row padded]],
    concat_retype = [[bytes halves pairs same]],
    concat_scratch = [[generic generic_dynamic indices none small_tail small_tail_doubled small_tail_dynamic
      whole_blocks]],
    concat_tile = [[long_rows narrow_gather narrow_scatter row_count]],
    concat_variant = [[aligned apart dynamic gapped gather generic none one_axis small_tail small_tail_dynamic
      uneven wide]],
    op_action = [[constant_copy demanding group_copy kernel single_part stacked view]],
    op_arguments = [[many_operands standard]],
    op_overwrite = [[elementwise other]],
    plan_budget = [[compiling fitting minimising timed]],
    plan_search = [[constrained large large_irregular medium small tiny_with_gaps with_gaps]],
    pool_share = [[large small]],
    split_counts = [[counts inside_another io_region other_memory]],
    split_cut = [[group_start inside_group join threshold]],
    split_group = [[first last member]],
    split_merge = [[large_arena small_arena]],
    split_size = [[dynamic static]],
    storage_region = [[atomic fixed grouped intermediate zero_copy]],
  },
}
