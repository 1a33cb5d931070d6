-- The sizes of int8 ops, their windows, and how they can be cut into rows. Images are NHWC.
return {
  formulas = {
    -- How many windows fit along axis 0 or 1 of the window, over so many places and the padding.
    ["window_count(axis, length)"] = [[(length + window_pads[axis] + window_pads[axis + 2]
      - (kernel_shape[axis] - 1) * window_dilations[axis] - 1) / window_strides[axis] + 1]],

    -- Where each output of a resize reads, along axis 1 or 2: an index, or 1024 times a place between two.
    ["resize_trim(axis)"] = "1 if aligns_corners and result.shape[axis] > 1 else 0",
    ["nearest_sources(axis)"] = [[let(
      step = single(real(data.shape[axis] - resize_trim(axis)) / (result.shape[axis] - resize_trim(axis))),
      places = list(single((i + (0.5 if half_pixel else 0)) * step) for i in range(result.shape[axis])),
      list(min(round(place) if aligns_corners else floor(place), data.shape[axis] - 1) for place in places))]],
    ["bilinear_places(axis)"] = [[let(
      gaps = result.shape[axis] - resize_trim(axis),
      step = (1024 * (data.shape[axis] - resize_trim(axis)) + gaps / 2) / gaps,
      start = step / 2 - 512 if half_pixel else 0,
      list(clamp(start + i * step, 0, 1024 * (data.shape[axis] - 1)) for i in range(result.shape[axis])))]],
  },
  facts = {
    operand = {
      -- Any shape as a batch of images.
      image_shape = "[product(x.shape[:-3])] + ([1, 1, 1] + x.shape)[-3:]",
      image_row_bytes = "x.bytes / x.image_shape[0] / x.image_shape[1]",
      -- For two operands: its extents on the axes of both, and its elements from step to step there.
      lined_up = "list(1 for a in range(joint_rank - x.rank)) + x.shape",
      broadcast_steps = "list(0 if x.lined_up[a] == 1 else product(x.lined_up[a + 1:]) for a in range(joint_rank))",
    },
    op = {
      batch = "data.image_shape[0]",
      in_height = "data.image_shape[1]",
      in_width = "data.image_shape[2]",
      in_channels = "inputs[1].shape[1] if type == 'FULLY_CONNECTED' else data.image_shape[3]",
      out_height = "result.image_shape[1]",
      out_width = "result.image_shape[2]",
      out_channels = [[joint_shape[-1] if is_pairwise
        else inputs[1].shape[0] if type == 'FULLY_CONNECTED'
        else in_channels if is_lookup or type == 'SOFTMAX' or spatial_mean else result.image_shape[3] ]],
      pixel_count = "result.elements / out_channels",

      has_filter = "has_weights and type != 'FULLY_CONNECTED'",
      kernel_shape = "inputs[1].shape[1:3] if has_filter else attr('kernel_shape', [1, 1])",
      window_strides = "attr('strides', [1, 1])",
      window_dilations = "attr('dilations', [1, 1])",
      window_pads = "attr('pads', [0, 0, 0, 0])",
      kernel_height = "kernel_shape[0]",
      kernel_width = "kernel_shape[1]",
      stride_y = "window_strides[0]",
      stride_x = "window_strides[1]",
      dilation_y = "window_dilations[0]",
      dilation_x = "window_dilations[1]",
      pad_top = "window_pads[0]",
      pad_left = "window_pads[1]",
      groups = "in_channels if type == 'DEPTHWISE_CONV_2D' else in_channels / inputs[1].shape[-1]",
      depth_multiplier = "out_channels / in_channels",
      pointwise = [[type == 'CONV_2D' and kernel_shape == [1, 1] and window_strides == [1, 1]
        and window_pads == [0, 0, 0, 0] ]],
      global_pool = [[is_pool and out_height == 1 and out_width == 1
        and kernel_height - pad_top >= in_height and kernel_width - pad_left >= in_width]],
      -- A fully connected layer that takes each image of several rows as one pixel.
      over_image = "type == 'FULLY_CONNECTED' and in_height > 1 and in_channels * batch == data.elements",
      reduced_axes = "attr('axes', [])",
      reduced_count = "data.elements / result.elements",
      spatial_mean = "type == 'MEAN' and data.rank == 4 and reduced_axes == [1, 2]",

      -- Two operands are pixels of channels, inside some outer axes. Each has all of those pixels, or one.
      joint_rank = "max([1] + list(x.rank for x in inputs))",
      joint_shape = "list(max(x.lined_up[a] for x in inputs) for a in range(joint_rank))",
      outer_rank = [[min(a for a in range(joint_rank)
        if all(product(x.lined_up[a:-1]) in [1, product(joint_shape[a:-1])] for x in inputs))]],
      inner_pixels = "product(joint_shape[outer_rank:-1])",
      pixel_steps = "list(x.lined_up[-1] if product(x.lined_up[outer_rank:-1]) == inner_pixels else 0 for x in inputs)",
      channel_steps = "list(1 if x.lined_up[-1] == out_channels else 0 for x in inputs)",

      aligns_corners = "attr('align_corners', 0) != 0",
      half_pixel = "attr('half_pixel_centers', 0) != 0",

      -- Output row y reads `window_size` rows, `window_dilation` apart, from `y * window_stride - window_pad` on; or
      -- from `window_starts[y]`, where there is that list.
      window_size = [[(kernel_height - 1) / stride_y + 1 if type == 'TRANSPOSE_CONV'
        else 2 if type == 'RESIZE_BILINEAR' else kernel_height if has_filter or is_pool else 1]],
      window_stride = "stride_y if slides else 1",
      window_dilation = "dilation_y if slides else 1",
      window_pad = "pad_top if slides else 0",
      window_starts = [[list((y + pad_top) / stride_y + 1 - window_size for y in range(out_height))
        if type == 'TRANSPOSE_CONV'
        else nearest_sources(1) if type == 'RESIZE_NEAREST_NEIGHBOR'
        else list(place / 1024 for place in bilinear_places(1)) if type == 'RESIZE_BILINEAR' else [] ]],
      slides = "is_pool or type in ['CONV_2D', 'DEPTHWISE_CONV_2D']",
      usual_walk = [['sums' if global_pool or spatial_mean
        else 'whole' if type == 'MEAN' or is_pairwise and outer_rank > 0
        else 'window' if has_filter and not pointwise or is_pool or is_resize else 'run']],

      -- The bounds keep every position of a window within 32 bits.
      window_is_sane = [[#kernel_shape == 2 and #window_strides == 2 and #window_dilations == 2 and #window_pads == 4
        and all(n >= 1 and n < 1 << 29 for n in kernel_shape + window_strides + window_dilations)
        and all(n >= 0 and n < 1 << 29 for n in window_pads)
        and (window_dilations == [1, 1] or not (is_pool or type == 'TRANSPOSE_CONV'))]],
      window_agrees = [[window_is_sane and all(
        data.shape[a + 1] == window_count(a, result.shape[a + 1]) if type == 'TRANSPOSE_CONV'
        else result.shape[a + 1] == window_count(a, data.shape[a + 1]) for a in [0, 1])]],
      images_agree = "data.rank == 4 and result.rank == 4 and result.shape[0] == batch",
      filter_agrees = [[inputs[1].shape[0] == 1 and inputs[1].shape[3] == out_channels
          and multiple(out_channels, groups) if type == 'DEPTHWISE_CONV_2D'
        else inputs[1].shape[0] == out_channels and multiple(in_channels, inputs[1].shape[3])
          and multiple(out_channels, groups) and (groups == 1 or type == 'CONV_2D')]],
      bias_agrees = "not has_bias or inputs[2].elements == out_channels",
      shapes_agree = [[
        images_agree and inputs[1].rank == 4 and filter_agrees and bias_agrees and window_agrees if has_filter
        else inputs[1].rank == 2 and bias_agrees and multiple(data.elements, in_channels)
          and result.elements == data.elements / in_channels * out_channels if has_weights
        else images_agree and in_channels == out_channels and window_agrees
          and all(window_pads[k] < kernel_shape[k % 2] for k in range(4)) if is_pool
        else images_agree and in_channels == out_channels
          and max(data.shape[1:3] + result.shape[1:3]) < MiB if is_resize
        else all(n in [1, joint] for x in inputs for n, joint in zip(x.lined_up, joint_shape))
          and result.elements == product(joint_shape) if is_pairwise
        else all(a < b for a, b in zip([-1] + reduced_axes, reduced_axes + [data.rank]))
          and result.elements * product(data.shape[a] for a in reduced_axes) == data.elements if type == 'MEAN'
        else result.elements == data.elements and (type != 'TABLE' or inputs[1].elements == 256)]],
    },
  },
}
