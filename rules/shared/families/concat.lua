-- Concat. It is the one family whose ops are refused if they make no sense, where others stay ordinary kernels.
return {
  facts = {
    op = {
      concat = [[type == 'Concat' and standard_domain and has('axis', 0) and #inputs <= max_operands
        and not any(x.bounded for x in inputs + outputs)]],
      written_axis = "attr('axis', 0)",
      joined_axis = "written_axis + outputs[0].rank if written_axis < 0 else written_axis",
      joined = "list(x for x in inputs if x.dtype != '')",
      joined_extent = "sum(x.shape[joined_axis] for x in joined)",
      -- Each row of the output is one row of each input in turn.
      rows = "product(outputs[0].shape[a] for a in range(joined_axis)) if concat and outputs[0].bytes > 0 else 0",
    },
    operand = {
      stray_axes = "list(a for a in range(x.rank) if a != joined_axis and x.shape[a] != outputs[0].shape[a])",
    },
  },
  families = {
    concat = {
      when = "concat",
      facts = {
        widths = "list(x.elements / rows for x in parts)",
        columns = "starts(widths)",
      },
      moves = {
        {
          each = "k in range(#parts)", input = "parts[k].index", extents = "[rows, widths[k]]",
          offset = "columns[k]", strides = "[outputs[0].elements / rows, 1]",
        },
      },
    },
  },
  decisions = {
    op_check = {
      rule "no_concat" { when = "not concat" },
      rule "concat_outputs" {
        when = "#outputs != 1 or outputs[0].dtype == ''", refuse = "a concat has exactly one output",
      },
      rule "concat_axis" {
        when = "joined_axis < 0 or joined_axis >= outputs[0].rank",
        refuse = "the axis is $written_axis, but the output has $(outputs[0].rank) axes",
      },
      rule "concat_dtype" {
        when = "any(x.dtype != outputs[0].dtype for x in joined)",
        refuse = "$for(x in [list(x for x in joined if x.dtype != outputs[0].dtype)[0]])"
          .. "input $(quoted(x.name)) is $(x.dtype), but the output is $(outputs[0].dtype)$end",
      },
      rule "concat_rank" {
        when = "any(x.rank != outputs[0].rank for x in joined)",
        refuse = "$for(x in [list(x for x in joined if x.rank != outputs[0].rank)[0]])"
          .. "input $(quoted(x.name)) has $(x.rank) axes, but the output has $(outputs[0].rank)$end",
      },
      rule "concat_shape" {
        when = "any(#x.stray_axes > 0 for x in joined)",
        refuse = "$for(x in [list(x for x in joined if #x.stray_axes > 0)[0]])$for(a in [x.stray_axes[0]])on axis $a, "
          .. "input $(quoted(x.name)) has $(x.shape[a]) but the output has $(outputs[0].shape[a])$end$end",
      },
      rule "concat_sum" {
        when = "joined_extent != outputs[0].shape[joined_axis]",
        refuse = "on axis $joined_axis, the inputs add up to $joined_extent but the output has "
          .. "$(outputs[0].shape[joined_axis])",
      },
      rule "concat" {},
    },
  },
}
