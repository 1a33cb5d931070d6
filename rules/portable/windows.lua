-- Which ops model.c can run in stripes, and the rows that they read. docs/stripes.md gives the method.
return {
  declare = {
    decisions = {
      window_check = {
        scope = "op",
        about = "Refuses a window that the shipped code of an op in stripes does not keep to.",
        results = { keeps_to_window = { type = "boolean", default = true, about = "It does." } },
      },
    },
  },
  formulas = {
    -- The height of an image whose channels come last; or the steps of a sequence; or -1.
    ["usual_row_axis(shape)"] = "1 if #shape > 3 or #shape == 3 and shape[0] == 1 else 0 if #shape > 1 else -1",
    -- Whether an input's window, as the rules gave it, holds that one.
    ["covers(operand, axis, span, stride, pad, firsts)"] = [[operand.read_axis == axis
      and (operand.read_size - 1) * operand.read_dilation + 1 >= span and operand.read_starts == firsts
      and (#firsts > 0 or operand.read_stride == stride and operand.read_pad == pad)]],
  },
  facts = {
    op = {
      -- An image that comes with its channels first may be converted before it is transposed.
      turned_axes = [[list(r.attr('perm', [])[1] for r in result.readers
        if data.graph_input and r.type == 'Transpose' and r.has('perm', [0]) and r.attr('perm', []) == [0, 2, 3, 1])]],
      run_axis = "turned_axes[0] if #turned_axes > 0 and result.rank == 4 else usual_row_axis(result.shape)",
      -- A rule of the user's may have given the op code of its own, which knows nothing of rows.
      walks_rows = "is_int8 and lowering in ['kernel_step', 'striped_kernel_step']",
      -- A rule may change the rows of a call, or widen a window, but nothing else.
      window_suits_kernel = [[kernel_walk != 'whole' and (stripe_sums > 0) == (kernel_walk == 'sums')
        and (stripe_sums >= batch * sums_pitch and data.read_axis in [-1, data.rank - 3] if kernel_walk == 'sums'
          else stripe_axis < result.rank - 1 and result.shape[-1] == out_channels and all(x.read_axis < 0
            or x.shape[:-1] == result.shape[:-1] and covers(x, stripe_axis, 1, 1, 0, []) for x in tensor_inputs)
          if kernel_walk == 'run'
          else stripe_axis == 1 and (data.read_axis < 0
            or covers(data, 1, (window_size - 1) * window_dilation + 1, window_stride, window_pad, window_starts)))]],
      window_suits_moves = [[cuts_moves and stripe_axis == move_axis and stripe_sums == 0 and all(
        x.read_axis < 0 if x.moved_axis < 0
        else covers(x, x.moved_axis, 1, x.moved_step, x.moved_pads[0], []) if x.moved_evenly
        else covers(x, x.moved_axis, x.moved_size, 0, 0, x.moved_starts) for x in inputs)]],
      sums_pitch = "align(max(kernel_scratch, 1), 8)",
    },
  },
  rewrites = {
    -- A flattened image has no rows to take one by one. The bound leaves the sums room beside half of the image.
    rule "unflatten" {
      match = "FULLY_CONNECTED(flat: Reshape(x, ...), ...)",
      when = [[striping and is_int8 and flat.standard_domain and not x.constant and not x.bounded and x.rank == 4
        and x.shape[1] > 1 and x.shape[0] * in_channels == x.elements and 16 * result.bytes <= x.bytes
        and x.dtype == data.dtype and x.scales == data.scales and x.zero_points == data.zero_points
        and x.elements == data.elements and data.shape != x.shape and data.has_one_reader]],
      ops = { { like = "root", inputs = "[x] + inputs[1:]" } },
    },
  },
  decisions = {
    op_window = {
      rule "int8_run" {
        when = "walks_rows and kernel_walk == 'run' and result.rank > 1 and result.shape[-1] == out_channels",
        axis = "run_axis",
      },
      rule "int8_window" {
        when = "walks_rows and kernel_walk == 'window' and data.rank == 4 and result.rank == 4", axis = 1,
        size = "window_size", stride = "window_stride", dilation = "window_dilation", pad = "window_pad",
        starts = "window_starts",
      },
      rule "int8_sums" {
        when = "walks_rows and kernel_walk == 'sums' and result.rank > 1 and data.rank > 2",
        axis = "usual_row_axis(result.shape)", sums = "batch * sums_pitch",
      },
      rule "moves" { when = "moves_rows", axis = "move_axis" },
      rule "whole" {},
    },
    input_window = {
      rule "int8_whole" {
        first = true, axis = -1,
        when = [[walks_rows and (x.index >= #tensor_inputs or x.constant
          or kernel_walk == 'run' and x.shape[:-1] != result.shape[:-1])]],
      },
      rule "int8_sums" {
        after = "int8_whole", when = "walks_rows and kernel_walk == 'sums'", axis = "x.rank - 3",
      },
      rule "int8_rows" { after = "int8_sums", when = "walks_rows" },
      rule "moves_whole" { after = "int8_rows", when = "moves_rows and x.moved_axis < 0", axis = -1 },
      rule "moves_evenly" {
        after = "moves_whole", when = "moves_rows and x.moved_evenly", axis = "x.moved_axis",
        stride = "x.moved_step", pad = "x.moved_pads[0]",
      },
      rule "moves_unevenly" {
        after = "moves_evenly", when = "moves_rows", axis = "x.moved_axis",
        size = "x.moved_size", starts = "x.moved_starts",
      },
    },
    window_check = {
      rule "kernel" {
        when = "is_int8 and not window_suits_kernel",
        refuse = "its kernel does not read the rows that op_window and input_window give it",
      },
      rule "moves" {
        when = "not is_int8 and not window_suits_moves",
        refuse = "its moves do not read the rows that op_window and input_window give it",
      },
      rule "suits" {},
    },
    op_code = {
      rule "int8_rows" {
        first = true, when = "striped and is_int8", use = "striped_kernel_step", variant = "$kernel_decision",
      },
      rule "moved_rows" { first = true, when = "striped and #moves > 0 and can_copy", use = "row_copy_function" },
    },
  },
}
