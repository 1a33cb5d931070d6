-- The ops that only move data, with ONNX's meaning. A family takes an op only if its attributes have the right types
-- and agree with its shapes; any other stays an ordinary kernel. Attributes, and the extents of an empty tensor, can be
-- any 64-bit numbers, so a `when` bounds them before it adds or multiplies. Moves are read only for outputs with bytes.
return {
  include = { "families/concat", "families/selecting", "families/rearranging", "families/padding" },
  declare = {
    params = {
      max_moves = { min = 1, about = "The most moves of a Pad or a Gather; beyond that it is an ordinary kernel." },
      max_operands = { min = 1, about = "The same for the inputs of a Concat, and the outputs of a Split." },
      handle_dtypes = { type = "list of word", about = "Element types that refer to other memory, and are not moved." },
    },
  },
  params = {
    max_moves = 1024, max_operands = 32768, handle_dtypes = { "string", "string_ref", "resource", "variant" },
  },
  facts = {
    op = {
      standard_domain = "domain in ['', 'ai.onnx']",
      data = "inputs[0]",
      result = "outputs[0]",
      axes_of_data = "range(data.rank)",
      -- It is ONNX's op, and all outputs have the elements of the first input: whole bytes, and not handles.
      keeps_elements = [[standard_domain and #inputs > 0 and #outputs > 0 and data.element_bytes > 0
        and all(y.dtype == data.dtype for y in outputs) and data.dtype not in handle_dtypes]],
      plain_move = "#outputs == 1 and keeps_elements",

      -- A family takes ops of its type. If none takes this one, `why_declined` says why, in words.
      type_has_family = [=[type in ['Concat', 'Split', 'Slice', 'Gather', 'Transpose', 'Tile', 'Expand', 'DepthToSpace',
        'SpaceToDepth', 'Pad']]=],
      why_declined = [['it belongs to another domain than the standard one' if not standard_domain
        else 'the graph does not give its `' + missing_attributes[0] + '`' if #missing_attributes > 0
        else 'an operand has only a bound for its shape' if any(x.bounded for x in inputs + outputs)
        else 'its operands are not of one type with whole bytes' if not keeps_elements
        else 'it has more operands than max_operands' if max(#inputs, #outputs) > max_operands
        else 'its attributes are of a kind that moves cannot express, or disagree with its shapes'
          + (', or it needs more than max_moves moves' if type in ['Gather', 'Pad'] else '')]],
      missing_attributes = [[list(name for name in (['axis'] if type in ['Concat', 'Split']
        else ['starts', 'ends'] if type == 'Slice' else ['indices'] if type == 'Gather'
        else ['perm'] if type == 'Transpose' else ['repeats'] if type == 'Tile' else ['pads'] if type == 'Pad'
        else ['blocksize'] if type in ['DepthToSpace', 'SpaceToDepth'] else []) if not has(name))]],
    },
    move = {
      element_bytes = "outputs[output].element_bytes",
    },
  },
  families = {
    -- For where the view of such an op has to be a copy.
    copy = {
      when = "is_view_op and #inputs > 0 and #outputs == 1 and data.element_bytes > 0 and copies_all",
      facts = {
        copies_all = "data.bytes == result.bytes and data.element_bytes == result.element_bytes",
      },
      moves = { { extents = "[data.elements]" } },
    },
  },
}
