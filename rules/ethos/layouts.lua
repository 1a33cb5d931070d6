-- NHCWB16 keeps the channels in bricks of 16. Vela uses it wherever it can, even where that takes more bytes, so each
-- rule but the last is a reason to stay in NHWC, which is `dense`.
return {
  declare = {
    params = {
      cpu_tensor_alignment = { min = 16, about = "Alignment of the tensors that the CPU or the caller sees." },
    },
  },
  params = { cpu_tensor_alignment = 16 },
  invariants = {
    ["cpu_tensor_alignment is a power of two"] = "multiple(GiB, cpu_tensor_alignment)",
  },
  facts = {
    op = {
      -- These are read only of ops on the NPU, which have the operands that they name.
      joins_inside_brick = [[type == 'Concat' and any(x.channels != result.channels for x in parts)
        and not all(multiple(at, 16) for at in starts(x.channels for x in parts))]],
      splits_inside_brick = [[type == 'Split' and any(y.channels != data.channels for y in outputs)
        and not all(multiple(at, 16) for at in starts(y.channels for y in outputs))]],
      slice_starts = "attr('starts', []) if has('starts', [0]) else []",
      slice_axes = "attr('axes', []) if has('axes', [0]) else range(#slice_starts)",
      first_channels = [[list(max(slice_starts[k] + data.channels, 0) if slice_starts[k] < 0 else slice_starts[k]
        for k in range(min(#slice_starts, #slice_axes)) if slice_axes[k] in [-1, data.rank - 1])]],
      -- A slice of the channels that does not say where it starts may start anywhere.
      slices_inside_brick = [[type == 'Slice' and result.channels != data.channels
        and not (#first_channels == 1 and multiple(first_channels[0], 16))]],
      -- A fully connected op sees one row, and a softmax sees the channels as a width.
      reads_other_shape = [[type == 'Gemm' and data.elements != data.channels or type == 'Softmax'
        or type in view_ops and data.nhwc != result.nhwc]],
      writes_other_shape = "type == 'Gemm' and result.elements != result.channels",
      -- It stores every second row and column. One that does not give its mode may be such a one.
      half_pixel_bilinear = [[type == 'Resize' and (not has('mode', '') or attr('mode', '') == 'linear')
        and (not has('coordinate_transformation_mode', '')
          or attr('coordinate_transformation_mode', '') in ['half_pixel', 'pytorch_half_pixel'])]],
    },
    placement = {
      channels = "shape[rank - 1] if rank > 0 else 1",
      cut_inside_brick = [[any(o.joins_inside_brick for o in writers)
        or any(o.splits_inside_brick or o.slices_inside_brick for o in readers)]],
      seen_in_other_shape = "any(o.reads_other_shape for o in readers) or any(o.writes_other_shape for o in writers)",
      summed_linearly = "'ReduceSum' in consumers and dtype == 'int32'",
      reshapes = "list(o for o in readers if o.type in view_ops)",
      -- A reshape's input has to know this of the output, so as to have the layout that the output will have.
      may_end_reshape = [[npu_only and #reshapes == 0
        and not (cut_inside_brick or seen_in_other_shape or summed_linearly)]],
    },
  },
  decisions = {
    tensor_layout = {
      replace = true,
      rule "constant" { when = "constant or workspace" },
      rule "seen_by_cpu" { when = "not npu_only", alignment = "cpu_tensor_alignment" },
      rule "inside_brick" { when = "cut_inside_brick" },
      rule "other_shape" { when = "seen_in_other_shape" },
      -- Vela has the DMA, which knows nothing of bricks, copy a tensor that a reshape is not the only one to read.
      rule "dma_copy" { when = "#reshapes > 0 and reader_count > 1" },
      rule "strided_writer" { when = "producer == 'Transpose' or writers[0].half_pixel_bilinear" },
      rule "reduce_sum" { when = "summed_linearly" },
      rule "before_reshape" { when = "any(not o.result.tensor.may_end_reshape for o in reshapes)" },
      rule "after_reshape" { when = "producer in view_ops and writers[0].data.layout == 'dense'" },
      -- In bricks it would be larger than that input, and could not overwrite it.
      rule "like_input" {
        when = [[producer in elementwise_ops and not multiple(channels, 16) and any(
          x.layout == 'dense' and x.nhwc == writers[0].result.nhwc and x.dtype == dtype for x in writers[0].inputs)]],
      },
      rule "bricks" { layout = "nhcwb16", stored = "bytes / channels * align(channels, 16)" },
    },
  },
}
