-- Where tensors live, what kernels may overwrite, and how hard `compile` looks: the answers for a chip with one memory.
return {
  declare = {
    params = {
      scatter_ops = { type = "list of word", about = "Op types that may update their first input in place." },
      effect_ops = { type = "list of word", about = "Op types that `--reorder` keeps in order." },
      pure_domains = { type = "list of word", about = "Domains whose other ops have no effects." },
    },
  },
  params = {
    scatter_ops = { "Scatter", "ScatterElements", "ScatterND", "TensorScatter" },
    effect_ops = {
      "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial",
      "TrainingDropout", "BiasDropout", "BitmaskDropout", "BitmaskBiasDropout", "Sampling", "ShardedMoE",
      "DistributedMatMul", "DistributedSlice", "DistributedReshape", "DistributedExpand", "DistributedSqueeze",
      "DistributedUnsqueeze", "DistributedReduceSum", "DistributedReduceMax", "DistributedReduceMean",
      "AllReduce", "AllGather", "AllToAll", "ReduceScatter", "Broadcast", "Send", "Recv", "Receive", "Barrier",
      "HcomAllReduce", "HcomAllGather", "HcomAllToAll", "HcomReduceScatter", "HcomBroadcast", "HcomSend", "HcomReceive",
    },
    pure_domains = { "", "ai.onnx", "ai.onnx.ml", "com.microsoft", "tflite" },
  },
  spaces = { arena = {} },
  decisions = {
    compile_effort = {
      rule "reordering" {
        when = "reordering", space_work = "40000000 + 1500 * tensor_count", order_work = "1000000000 + 5000 * op_count",
        copy_trials = "2000 / (op_count + 1)",
      },
      rule "quick_look" {
        space_work = "40000000 + 1500 * tensor_count", order_work = "min(1000000 + 2000 * op_count, 20000000)",
        copy_trials = "2000 / (op_count + 1)",
      },
    },
    state_copy = {
      rule "identity" { type = "Identity" },
    },
    tensor_layout = {
      rule "dense" {},
    },
    tensor_spaces = {
      rule "constant" { when = "constant", spaces = {} },
      rule "arena" { spaces = { "arena" } },
    },
    op_reuse = {
      rule "elementwise" {
        when = "overwrite and #outputs > 0",
        may_overwrite = "list([0, x.index] for x in inputs if x.shape == outputs[0].shape)",
      },
      rule "scatter" { when = "type in scatter_ops and not namesake", may_overwrite = "[[0, 0]]" },
      rule "attention_cache" {
        when = "type == 'GroupQueryAttention' and domain in pure_domains", may_overwrite = "[[1, 3], [2, 4]]",
      },
      rule "none" { may_overwrite = "[]" },
    },
    input_window = {
      -- Weights, and what is broadcast along the rows.
      rule "whole" {
        when = [[x.index > 0 and (x.constant or x.rank != inputs[0].rank
          or x.shape[stripe_axis] != inputs[0].shape[stripe_axis])]],
        axis = -1,
      },
      rule "rows" {},
    },
    op_effects = {
      rule "listed" { when = "type in effect_ops or may_train or domain not in pure_domains", effects = true },
      -- Continuous operands mark a collective. A body may hold anything, and an op with no output is only its effect.
      rule "suspect" { when = "continuous or bodies > 0 or #outputs == 0", effects = true },
      rule "pure" { effects = false },
    },
    op_workspace = {
      rule "none" { bytes = 0 },
    },
    op_workspace_region = {
      rule "reuse" { region = "reuse" },
    },
    op_code = {
      rule "none" {},
    },
    op_entry = {
      rule "none" {},
    },
  },
}
