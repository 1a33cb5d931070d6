-- Moves between a Dequantize and an equal Quantize run on the integers. Both TensorFlow Lite's ops and ONNX's count.
local QUANTIZE, DEQUANTIZE = "QUANTIZE | QuantizeLinear", "DEQUANTIZE | DequantizeLinear"

return {
  formulas = {
    -- Within these bounds, a float32 keeps enough bits that each value comes back as it was.
    ["usable_grid(x, scale, zero_point)"] = [[{
      dtype: x.dtype, zero_point: zero_point,
      scale: scale if scale > 1e-30 and scale < 1e30 and x.dtype in ['int8', 'uint8', 'int16', 'uint16'] else 0.0}]],
    ["is_scalar(x)"] = "x.has_data and x.elements == 1",
    -- How the op in hand relates the integers x to reals. The scale is 0 unless there is one usable one.
    ["grid_of(x)"] = [[usable_grid(x, x.scales[0], x.zero_points[0]) if domain == 'tflite' and #x.scales == 1
      else usable_grid(x, reals(inputs[1].data)[0], inputs[2].data[0] if has_zero_point else 0)
        if standard_domain and #inputs > 1 and is_scalar(inputs[1]) and inputs[1].dtype == 'float32'
          and (not has_zero_point or is_scalar(inputs[2]) and inputs[2].dtype == x.dtype and x.dtype in integer_dtypes)
      else usable_grid(x, 0.0, 0)]],
    ["has_grid(x, wanted)"] = [[wanted.scale > 0 and any(o.dequantizes
      and [o.grid.scale, o.grid.zero_point] == [wanted.scale, wanted.zero_point] and o.grid.dtype == wanted.dtype
      for o in x.writers)]],
  },
  facts = {
    operand = {
      -- A move writes it from one input, and only the op in hand reads it.
      is_moved = "x.reader_count == 1 and not x.graph_output and any(o.moves_floats for o in x.writers)",
    },
    op = {
      integer_dtypes = "['int8', 'uint8', 'int16', 'uint16']",
      has_zero_point = "#inputs > 2 and inputs[2].dtype != ''",
      has_one_result = "#inputs > 0 and #outputs == 1 and not data.bounded and not result.bounded",
      dequantizes = "type in ['DEQUANTIZE', 'DequantizeLinear'] and has_one_result and result.dtype == 'float32'",
      quantizes = "has_one_result and data.dtype == 'float32'",
      grid = "grid_of(data if dequantizes else result)",
      moves_floats = [[has_one_result and data.dtype == 'float32' and result.dtype == 'float32'
        and chosen_family != '' and (chosen_family != 'pad' or #inputs < 3 or inputs[2].dtype == ''
          or is_scalar(inputs[2]) and reinterpret(reshape(inputs[2].data, [1]), 'uint32')[0] == 0)]],
      moved_inputs = "inputs if type == 'Concat' else [data]",
    },
  },
  rewrites = {
    rule "integer_move" {
      match = QUANTIZE .. "(move: _(" .. DEQUANTIZE .. "(...), ...), ...)",
      when = "quantizes and data.is_moved and all(has_grid(x, grid) for x in move.moved_inputs)",
      facts = { sources = "list(x.writers[0].data for x in move.moved_inputs)" },
      tensors = { zero = { data = "array([grid.zero_point], grid.dtype)" } },
      ops = {
        {
          like = "move",
          inputs = [[sources + (move.inputs[1:] + [absent])[:1] + [zero] if move.chosen_family == 'pad'
            else sources + move.inputs[#sources:] ]],
        },
      },
    },
    -- Each step takes the Quantize past one of several moves. It is taken only if the last one will then match above.
    rule "earlier_quantize" {
      match = "quantize: " .. QUANTIZE .. "(move: _(x, ...), ...)",
      when = [[quantizes and data.is_moved and #move.moved_inputs == 1 and move.chosen_family != 'pad' and x.is_moved
        and all(has_grid(y, grid) for y in first_move.moved_inputs)]],
      facts = {
        first_move = [[fold(o.data.writers[0] if o.type != 'Concat' and o.chosen_family != 'pad' and o.data.is_moved
          else o for step in range(16), o = move)]],
      },
      tensors = { integers = { like = "result", shape = "x.shape" } },
      ops = {
        { like = "quantize", inputs = "[x] + inputs[1:]", outputs = "[integers]" },
        { like = "move", inputs = "[integers] + move.inputs[1:]" },
      },
    },
    rule "round_trip" {
      match = QUANTIZE .. "(dequantize: " .. DEQUANTIZE .. "(x, ...), ...)",
      when = "quantizes and has_grid(data, grid) and x.shape == result.shape",
      ops = { { type = "Identity", inputs = "[x]" } },
    },
  },
}
