-- The windows and strides that the NPU has, for ops whose feature maps suit it.
return {
  formulas = {
    -- An attribute of another type counts as absent.
    ["given(name, default)"] = "attr(name, default) if has(name, default) else default",
    -- An attribute [height, width], clamped so that products of such numbers cannot overflow.
    ["given_pair(name, default)"] = [[let(pair = given(name, []),
      list(max(1, min(n, 65537)) for n in pair) if #pair == 2 else default)]],
  },
  facts = {
    op = {
      transposed = "type in ['TRANSPOSE_CONV', 'ConvTranspose']",
      takes_maxima = "type in ['MAX_POOL_2D', 'MaxPool']",
      takes_averages = "type in ['AVERAGE_POOL_2D', 'AveragePool']",
      has_filter = "domain == 'tflite' and has_weights and inputs[1].rank == 4 and inputs[1].has_npu_shape",

      window_shape = "given_pair('kernel_shape', inputs[1].shape[1:3] if has_filter else [1, 1])",
      window_strides = "given_pair('strides', [1, 1])",
      window_dilations = "given_pair('dilations', [1, 1])",
      window_span = "list((window_shape[a] - 1) * window_dilations[a] + 1 for a in range(2))",
      window_padded = "any(p != 0 for p in given('pads', []))",

      -- Vela turns a long stride along the width into one of 1, 2 or 3, by taking several pixels as one.
      width_stride_fits = [[result.nhwc[2] == 1
        or any(multiple(window_strides[1], s) and multiple(data.nhwc[2], window_strides[1] / s) for s in [1, 2, 3])]],
      height_stride_fits = "result.nhwc[1] == 1 or window_strides[0] <= 3",
      -- Such a pool never takes a step.
      window_is_image = "window_shape == data.nhwc[1:3] and window_strides == window_shape",
      short_strides = "max(window_strides) <= 3",
      strides_fit = [[window_strides == [1, 1] or (
        window_strides == [2, 2] or window_strides == [1, 2] and data.nhwc[1] == 1 and window_shape[0] == 1
          if transposed
        else short_strides if type == 'DEPTHWISE_CONV_2D'
        else short_strides or window_is_image if takes_maxima
        else height_stride_fits and width_stride_fits and (window_strides[1] <= 3 or not window_padded)
          if takes_averages
        else not convolves or height_stride_fits and width_stride_fits)]],

      filter_fits = "window_span[0] <= 64 and window_span[0] * window_span[1] <= 4096",
      pool_fits = "window_shape[0] <= 256 and product(window_shape) <= 65536",
      padded_average_fits = "window_shape[0] <= 8 and (window_shape[1] <= 8 or window_shape[1] == window_strides[1])",
      window_fits = [[filter_fits if convolves
        else padded_average_fits if takes_averages and window_padded
        else not (takes_averages or takes_maxima) or pool_fits]],

      -- A transposed convolution gives all that TensorFlow Lite's padding SAME, or VALID, lets it give.
      strided_image = "list(data.nhwc[a + 1] * window_strides[a] for a in range(2))",
      whole_image = "list(strided_image[a] + max(window_shape[a] - window_strides[a], 0) for a in range(2))",
      transposed_fits = "result.nhwc[1:3] == strided_image or result.nhwc[1:3] == whole_image",

      resizes = "type in ['RESIZE_BILINEAR', 'RESIZE_NEAREST_NEIGHBOR', 'Resize']",
      resize_mode = "given('mode', '')",
      resize_grid = "given('coordinate_transformation_mode', 'half_pixel')",
      aligns_corners = "given('align_corners', 0) != 0 or resize_grid == 'align_corners'",
      centers_pixels = "given('half_pixel_centers', 0) != 0",
      resize_factors = "[2] if type == 'RESIZE_BILINEAR' and centers_pixels else [1, 2, 4, 8]",
      -- With aligned corners it is the gaps between pixels that multiply.
      corner = "1 if aligns_corners else 0",
      resize_fits = [[resize_mode != 'cubic' and not (aligns_corners and centers_pixels)
        and result.channels == data.channels and (data.nhwc[1:3] == [1, 1] or any(
          all(result.nhwc[a] - corner == k * (data.nhwc[a] - corner) for a in [1, 2]) for k in resize_factors))]],
      upscaling_fits = "transposed_fits if type == 'TRANSPOSE_CONV' else not resizes or resize_fits",
    },
  },
}
