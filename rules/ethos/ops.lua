-- Which ops the NPU runs, and which of them overwrite an input. All others are left to the CPU beside it.
-- Types have ONNX's names, but shapes are TensorFlow Lite's: the last axis is the channels.
return {
  declare = {
    params = {
      npu_ops = { type = "list of word", about = "What the NPU runs, besides `elementwise_ops` and `view_ops`." },
      npu_dtypes = { type = "list of word", about = "Element types of the NPU's feature maps." },
      int32_ops = { type = "list of word", about = "Op types whose feature maps may also be int32." },
      batched_ops = { type = "list of word", about = "Op types that take a batch of more than 1, besides `view_ops`." },
    },
  },
  params = {
    npu_ops = {
      "Conv", "ConvTranspose", "Gemm", "MaxPool", "AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum",
      "Softmax", "Resize", "Pad", "Concat", "Split", "Slice", "Transpose",
    },
    -- Vela folds a Relu or a Clip into the op before it, which takes the same bytes as overwriting does.
    elementwise_ops = {
      "Add", "Sub", "Mul", "Min", "Max", "Abs", "Exp", "LeakyRelu", "PRelu", "Sigmoid", "Tanh", "HardSwish",
      "Relu", "Clip",
    },
    view_ops = { "Reshape", "Flatten", "Squeeze", "Unsqueeze", "ExpandDims", "Identity", "Dropout" },
    npu_dtypes = { "int8", "uint8", "int16" },
    int32_ops = { "Add", "Sub", "Mul", "ReduceSum", "Transpose" },
    batched_ops = { "Gemm", "Softmax", "Split", "Slice" },
  },
  facts = {
    operand = {
      channels = "x.shape[x.rank - 1] if x.rank > 0 else 1",
      nhwc = "list(1 for a in range(max(4 - x.rank, 0))) + x.shape",
      suits_npu = [[(x.dtype in npu_dtypes or x.dtype == 'int32' and type in int32_ops)
        and x.rank <= 4 and not x.bounded and all(n >= 1 and n <= 65535 for n in x.shape)
        and (x.nhwc[0] == 1 or type in batched_ops or type in view_ops)]],
      -- To be the last of several readers is not enough for Vela.
      expendable = [[x.rank > 0 and x.nhwc == outputs[0].nhwc and x.dtype == outputs[0].dtype and not x.constant
        and x.tensor.reader_count == 1 and x.tensor.cacheable == outputs[0].tensor.cacheable]],
    },
    op = {
      beyond_npu = [[type == 'Slice' and has('steps', [0]) and any(step != 1 for step in attr('steps', []))
        or type == 'Pad' and result.channels != data.channels]],
      all_suit_npu = [[#inputs > 0 and #outputs > 0 and data.suits_npu and all(y.suits_npu for y in outputs)
        and all(x.suits_npu or x.constant or x.dtype == '' for x in inputs)]],
      -- Each operand asks this. The whole of a concat or a split speaks for its parts, which may be thousands.
      on_npu = [[(type in npu_ops or type in elementwise_ops or type in view_ops) and (
        #outputs == 1 and result.suits_npu if type == 'Concat'
        else #inputs > 0 and data.suits_npu if type == 'Split'
        else all_suit_npu and not beyond_npu)]],
    },
    placement = {
      -- Neither the caller nor the CPU ever sees it.
      npu_only = "bytes > 0 and not (constant or graph_io or workspace) and all(o.on_npu for o in writers + readers)",
    },
  },
  decisions = {
    op_overwrite = {
      replace = true,
      rule "npu_elementwise" { when = "type in elementwise_ops and on_npu", overwrite = true },
      rule "other" { overwrite = false },
    },
    op_reuse = {
      replace = true,
      rule "only_reader" { when = "overwrite", may_overwrite = "list([0, x.index] for x in inputs if x.expendable)" },
      rule "none" { may_overwrite = "[]" },
    },
  },
}
