-- Rewrites of int8 ops that change no byte of any result. The op TABLE has the inputs x and 256 bytes.
local CONVOLUTION = "CONV_2D | DEPTHWISE_CONV_2D"
local LOOKUP = "TABLE | RELU | RELU6 | LEAKY_RELU | HARD_SWISH | LOGISTIC | TANH | QUANTIZE"
local PAIRWISE = "ADD | SUB | MUL | MAXIMUM | MINIMUM | PRELU"

local ONE_TABLE = { { type = "TABLE", domain = "tflite", inputs = "[x, table]" } }

return {
  formulas = {
    -- What an op with two operands gives for two stored values.
    ["pairwise_entry(first, second)"] = [[max(first, second) if type == 'MAXIMUM'
      else min(first, second) if type == 'MINIMUM'
      else clamp(out_zero + let(a = first - in_zero, b = second - zero_points_in[1],
        by_ratio(a * b, 0) if type == 'MUL'
        else (by_ratio(a, 0) if a >= 0 else by_ratio(a * b, 1)) if type == 'PRELU'
        else by_ratio(by_ratio(a * MiB, 0) + by_ratio(b * MiB, 1) * (1 if type == 'ADD' else -1), 2)),
        out_min, out_max)]],
    ["pairwise_table(firsts, seconds)"] = "array([pairwise_entry(a, b) for a, b in zip(firsts, seconds)], 'int8')",
    ["quantized_float(f)"] = "clamp(out_zero + round(clamp(single(f / result.scale), -512, 512)), out_min, out_max)",
  },
  facts = {
    operand = {
      -- Its value for each entry of a table.
      by_entry = [[list(x.data[0] for byte in range(256)) if x.is_one_value
        else range(256) if x.dtype == 'uint8' else range(128) + range(-128, 0)]],
      is_one_value = "x.has_data and x.elements == 1",
      has_one_reader = "x.reader_count == 1 and not x.graph_output",
    },
    op = {
      is_table = "is_int8 and is_lookup",
      -- For a Pad that only frames images with their zero point: [top, left, bottom, right]. Otherwise empty.
      frame = [[list(attr('pads', [])[k] for k in [1, 2, 5, 6])
        if chosen_family == 'pad' and not has('axes') and data.rank == 4 and data.bytes > 0 and not data.bounded
          and all(p == 0 if k % 4 in [0, 3] else p >= 0 and p < MiB for k, p in enumerate(attr('pads', [])))
          and data.scales == result.scales and data.zero_points == result.zero_points and fills_zero_point
        else [] ]],
      fills_zero_point = [[inputs[2].is_one_value and [inputs[2].data[0] ] == data.zero_points
        if #inputs > 2 and inputs[2].dtype != '' else data.zero_points == [0] ]],
      is_convolution = "type in ['CONV_2D', 'DEPTHWISE_CONV_2D'] and is_int8",
    },
  },
  rewrites = {
    -- If the padded tensor had to stay for another reader, then both it and x would take room.
    rule "fold_pad" {
      match = CONVOLUTION .. "(pad: Pad(x, ...), ...)",
      when = [[is_int8 and #pad.frame == 4 and all(p < MiB for p in window_pads) and not data.graph_output
        and data.reader_count <= 16 and all(reader.is_convolution for reader in data.readers)]],
      ops = {
        {
          like = "root", inputs = "[x] + inputs[1:]",
          attrs = { pads = "[own + more for own, more in zip(window_pads, pad.frame)]" },
        },
      },
    },

    rule "join_tables" {
      match = LOOKUP .. "(first: " .. LOOKUP .. "(x, ...), ...)",
      when = "data.has_one_reader and is_table and first.is_table",
      tensors = { table = { data = "take(lookup_table, 0, values(reinterpret(first.lookup_table, 'uint8')))" } },
      ops = ONE_TABLE,
    },
    rule "through_float" {
      match = "QUANTIZE(dequantize: DEQUANTIZE(x))",
      when = "is_int8 and dequantize.is_int8",
      facts = { floats = "[single(x.scale * (v - x.zero_point)) for v in x.by_entry]" },
      tensors = { table = { data = "array([quantized_float(f) for f in floats], result.dtype)" } },
      ops = ONE_TABLE,
    },

    -- An op with two operands is an op of one if the other is a single value, the same tensor, or a table of that.
    rule "scalar_operand" {
      match = PAIRWISE .. "(a, b)",
      when = "(a.is_one_value != b.is_one_value or a.name == b.name) and is_int8",
      facts = { x = "b if a.is_one_value else a" },
      tensors = { table = { data = "pairwise_table(a.by_entry, b.by_entry)" } },
      ops = ONE_TABLE,
    },
    rule "gate_second" {
      match = PAIRWISE .. "(x, gate: " .. LOOKUP .. "(x, ...))",
      when = "is_int8 and gate.is_table and gate.result.shape == x.shape",
      tensors = { table = { data = "pairwise_table(x.by_entry, values(gate.lookup_table))" } },
      ops = ONE_TABLE,
    },
    rule "gate_first" {
      match = PAIRWISE .. "(gate: " .. LOOKUP .. "(x, ...), x)",
      when = "is_int8 and gate.is_table and gate.result.shape == x.shape",
      tensors = { table = { data = "pairwise_table(values(gate.lookup_table), x.by_entry)" } },
      ops = ONE_TABLE,
    },
  },
}
