-- What the int8 ops of TensorFlow Lite mean, for any back end. Results are to equal those of TFLite Micro's reference
-- kernels bit for bit. Read the facts of the included files only for an op of which `is_int8` holds.
return {
  include = { "int8/support", "int8/shapes", "int8/fixed_point", "int8/rescaling", "int8/tables", "int8/weights" },
  decisions = {
    op_overwrite = {
      -- A softmax has read all of a pixel before it writes any of it.
      rule "int8_elementwise" {
        first = true, when = "is_int8 and (is_lookup or is_pairwise or type == 'SOFTMAX')", overwrite = true,
      },
    },
    op_work = {
      rule "none" {},
      rule "int8_weighted" {
        first = true, when = "is_int8 and has_weights",
        macs = "inputs[1].elements * (data.elements / in_channels if type == 'TRANSPOSE_CONV' else pixel_count)",
        weight_bytes = "sum(x.bytes for x in inputs[1:])",
      },
    },
  },
}
