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
      slice_starts = "given('starts', [])",
      slice_axes = "given('axes', range(#slice_starts))",
      first_channels = [[list(max(start + data.channels, 0) if start < 0 else start
        for k, start in enumerate(slice_starts[:#slice_axes]) if slice_axes[k] in [-1, data.rank - 1])]],
      -- A slice of the channels that does not say where it starts may start anywhere.
      slices_inside_brick = [[type == 'Slice' and result.channels != data.channels
        and not (#first_channels == 1 and multiple(first_channels[0], 16))]],
      -- Vela runs a grouped convolution as a split, a convolution for each group, and a concat.
      groups = "max(data.channels / inputs[1].channels, 1) if type == 'CONV_2D' and has_filter else 1",
      reads_inside_brick = [[splits_inside_brick or slices_inside_brick
        or groups > 1 and not multiple(data.channels / groups, 16)]],
      writes_inside_brick = "joins_inside_brick or groups > 1 and not multiple(result.channels / groups, 16)",
      -- A fully connected op sees one row. A softmax, and a transpose that moves the channels, see those as a width.
      reads_other_shape = [[fully_connects and data.elements != data.channels or type in ['SOFTMAX', 'Softmax']
        or transposes_channels or type in view_ops and data.nhwc != result.nhwc]],
      writes_other_shape = "fully_connects and result.elements != result.channels",
      -- It stores every second row and column. A Resize that does not give its mode may be such a one.
      half_pixel_bilinear = [[type == 'RESIZE_BILINEAR' and centers_pixels
        or type == 'Resize' and resize_mode in ['', 'linear']
          and resize_grid in ['half_pixel', 'pytorch_half_pixel'] ]],
    },
    placement = {
      channels = "shape[rank - 1] if rank > 0 else 1",
      cut_inside_brick = "any(o.writes_inside_brick for o in writers) or any(o.reads_inside_brick for o in readers)",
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
      rule "seen_by_cpu" { when = "seen_by_cpu", alignment = "cpu_tensor_alignment" },
      rule "across_cpu" { when = "across_cpu", alignment = "cpu_tensor_alignment" },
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
