-- Which ops the NPU runs, and which of them overwrite an input. All others are left to the CPU beside it.
-- Types have TensorFlow Lite's names or ONNX's, but shapes are always TensorFlow Lite's: the last axis is the channels.
return {
  declare = {
    params = {
      npu_ops = { type = "list of word", about = "What the NPU runs, besides `elementwise_ops` and `view_ops`." },
      npu_domains = { type = "list of word", about = "The domains of those types." },
      npu_dtypes = { type = "list of word", about = "Element types of the NPU's feature maps." },
      int32_ops = { type = "list of word", about = "Op types whose feature maps may also be int32." },
      batched_ops = { type = "list of word", about = "Op types that take a batch of more than 1, besides `view_ops`." },
    },
  },
  params = {
    npu_ops = {
      "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "MAX_POOL_2D", "AVERAGE_POOL_2D", "MEAN",
      "SOFTMAX", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "QUANTIZE", "ARG_MAX",
      "Conv", "ConvTranspose", "Gemm", "MaxPool", "AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum",
      "Softmax", "Resize", "Pad", "Concat", "Split", "Slice", "Transpose",
    },
    -- Vela folds a Relu or a Clip into the op before it, which takes the same bytes as overwriting does.
    elementwise_ops = {
      "ADD", "SUB", "MUL", "MINIMUM", "MAXIMUM", "SQUARED_DIFFERENCE", "ABS", "EXP", "RSQRT", "LEAKY_RELU", "PRELU",
      "LOGISTIC", "TANH", "HARD_SWISH", "RELU", "RELU6", "RELU_N1_TO_1",
      "Add", "Sub", "Mul", "Min", "Max", "Abs", "Exp", "LeakyRelu", "PRelu", "Sigmoid", "Tanh", "HardSwish",
      "Relu", "Clip",
    },
    view_ops = { "Reshape", "Flatten", "Squeeze", "Unsqueeze", "ExpandDims", "Identity", "Dropout" },
    npu_domains = { "", "ai.onnx", "tflite" },
    npu_dtypes = { "int8", "uint8", "int16" },
    int32_ops = { "ADD", "SUB", "MUL", "Add", "Sub", "Mul", "ReduceSum", "Transpose" },
    batched_ops = { "FULLY_CONNECTED", "SOFTMAX", "Gemm", "Softmax", "Split", "Slice" },
  },
  facts = {
    operand = {
      channels = "x.shape[x.rank - 1] if x.rank > 0 else 1",
      nhwc = "list(1 for a in range(max(4 - x.rank, 0))) + x.shape",
      -- To be the last of several readers is not enough for Vela.
      expendable = [[x.rank > 0 and x.nhwc == result.nhwc and x.dtype == result.dtype and not x.constant
        and x.tensor.reader_count == 1 and x.tensor.cacheable == result.tensor.cacheable]],
    },
    op = {
      on_npu = "unit == 'npu'",
    },
    placement = {
      seen_by_cpu = "bytes == 0 or constant or graph_io or workspace or not all(o.on_npu for o in writers + readers)",
      -- Vela cuts a graph at the CPU's ops. Such a tensor is an output of one part, and an input of another.
      across_cpu = "'cpu' in passed_units",
      npu_only = "not seen_by_cpu and not across_cpu",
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
