-- The words of an args format, the room that each takes, and what memcheck records for it.
return {
  params = {
    default_tiling_size = 64,
    max_workspaces = 16,
    max_rank = 25,
    max_sub_op_index = 32767,
    hidden_input_size = 32,
    max_tiling_size = 16 * KiB,
    tiling_alignment = 8,
    tiling_capacity_alignment = 8,
    memcheck_lookup = "by_port",
  },
  arguments = {
    i = { kind = "input", takes = "slot", counts = "ports", wildcard = "expand" },
    o = { kind = "output", takes = "slot", counts = "ports", wildcard = "expand", side = "output" },
    i_desc = { kind = "input_desc", takes = "slot", counts = "ports", wildcard = "refuse" },
    o_desc = { kind = "output_desc", takes = "slot", counts = "ports", wildcard = "refuse", side = "output" },
    i_instance = { kind = "input_instance", takes = "slot", counts = "instances", wildcard = "expand" },
    o_instance = {
      kind = "output_instance", takes = "slot", counts = "instances", wildcard = "expand", side = "output",
    },
    ws = { kind = "workspace", takes = "slot", workspace = true },

    ["hi.hcom"] = { kind = "hidden_input", takes = "index", fields = { type = "hcom" } },
    ["hi.tilefwk"] = { kind = "hidden_input", takes = "index", fields = { type = "tilefwk" } },
    ["hi.hcclsk"] = { kind = "hidden_input", takes = "index", fields = { type = "hcclsk" } },
    event_addr = { kind = "event_addr", takes = "optional_index", wide_index = true },

    t = { kind = "tiling" },
    t_ffts = { kind = "tiling_ffts", fields = { tail = true }, canonical = "t_ffts.tail" },
    ["t_ffts.tail"] = { kind = "tiling_ffts", fields = { tail = true } },
    ["t_ffts.non_tail"] = { kind = "tiling_ffts", fields = { tail = false } },
    tiling_context = { kind = "tiling_context" },
    ["tiling_context.tiling_data"] = { kind = "tiling_context", fields = { field = "tiling_data" } },
    ["tiling_context.tiling_key"] = { kind = "tiling_context", fields = { field = "tiling_key" } },
    ["tiling_context.block_dim"] = { kind = "tiling_context", fields = { field = "block_dim" } },

    ffts_addr = { kind = "ffts_addr" },
    overflow_addr = { kind = "overflow_addr" },
    ["*op_type"] = { kind = "op_type" },
    ["#"] = { kind = "value", takes = "value", bits = 64 },
    ["#.32b"] = { kind = "value", takes = "value", bits = 32 },
    [""] = { kind = "placeholder", bits = 64 },
    [".32b"] = { kind = "placeholder", bits = 32 },
  },
  facts = {
    op = { trailer_bytes = "tiling_alignment + 8 * (#inputs + #outputs + workspaces + min(workspace_bytes, 1) + 1)" },
  },
  decisions = {
    op_arguments = {
      -- The trailer has a word for each operand, and a concat can have thousands.
      rule "many_operands" {
        when = "trailer_bytes > max_tiling_size",
        format = "{i*}{o*}{ws*}{t}", tiling_size = "default_tiling_size", trailer_room = "trailer_bytes",
      },
      rule "standard" { format = "{i*}{o*}{ws*}{t}", tiling_size = "default_tiling_size" },
    },
    arg_fold = {
      rule "starred" { when = "starred", folded = false },
      rule "as_written" { when = "not bound", folded = true },
      rule "descriptor" { when = "kind in ['input_desc', 'output_desc']", folded = true },
      rule "tensor_list" { when = "port == 'dynamic'", folded = true },
      rule "single" { folded = false },
    },
    arg_size = {
      -- A descriptor has a header word, then for each tensor an address, a rank and the dimensions.
      rule "list_descriptor" {
        when = "kind in ['input_desc', 'output_desc'] and port == 'dynamic'",
        bytes = "16 if folded else 8", per_tensor = 16, per_dimension = 8,
      },
      rule "descriptor" { when = "kind in ['input_desc', 'output_desc']", bytes = "16 if folded else 8" },
      rule "tensor_list" { when = "port == 'dynamic'", bytes = "8 if folded else 0", per_tensor = 8 },
      rule "all_workspaces" { when = "kind == 'workspace' and wildcard", bytes = "8 * max_workspaces" },
      rule "slot" { bytes = "bits / 8" },
    },
    arg_record = {
      rule "sub_op" { when = "in_sub_op", record = "nothing" },
      rule "hidden_input" { when = "kind == 'hidden_input'", record = "constant", bytes = "hidden_input_size" },
      rule "descriptor" { when = "kind in ['input_desc', 'output_desc']", record = "reservation" },
      rule "instance" { when = "kind in ['input_instance', 'output_instance']", record = "tensors" },
      rule "absent_input" { when = "kind == 'input' and empty_port", record = "constant", bytes = 0 },
      rule "by_port" { when = "kind in ['input', 'output'] and lookup == 'by_port'", record = "tensors" },
      -- The sequential lookup is CANN's. It takes tensors in turn, whichever port the argument names.
      rule "next_input" { when = "kind == 'input'", record = "next" },
      rule "next_output" { when = "kind == 'output'", record = "next_or_zero" },
      rule "silent" { record = "nothing" },
    },
  },
}
