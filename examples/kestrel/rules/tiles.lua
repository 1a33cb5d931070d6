-- How a layer is cut up, so that it fits the buffers and moves the fewest bytes.
--
-- A tile is `rows` by `columns` pixels of `blocks` output blocks. Its sums are made in one pass or several, each over
-- `depth` input blocks and `tap_rows` by `tap_columns` of the kernel.
return {
  formulas = {
    ["parts(whole, part)"] = "(whole + part - 1) / part",
    ["divisors(n)"] = "[k for k in range(1, n + 1) if n % k == 0]",
    -- The input lines that so many outputs read with so many taps, along axis 0 or 1.
    ["span(axis, count, taps)"] = "(count - 1) * window_strides[axis] + (taps - 1) * window_dilations[axis] + 1",
    -- The lines that all tiles load: the image's, and again those that neighbours share.
    ["lines_loaded(axis, count, taps)"] = [[let(
      whole = result.shape[axis + 2],
      shared = span(axis, 1, taps) - window_strides[axis],
      once = min(data.shape[axis + 2], span(axis, whole, taps)),
      kernel_shape[axis] / taps * (once + (parts(whole, count) - 1) * shared))]],
  },
  facts = {
    op = {
      has_filters = "#inputs > 2",
      -- Each output block reads all input blocks. In the other layers it reads its own.
      mixes = "type not in ['Depthwise', 'Average', 'AddBlocks']",
      whole_depth = "data.shape[1] if mixes else 1",
      filter_pitch = "lanes * lanes if mixes else lanes",
    },
  },
  searches = {
    tile = {
      variables = {
        { name = "blocks", to = "result.shape[1]" },
        { name = "columns", to = "result.shape[3]" },
        { name = "rows", to = "result.shape[2]" },
        { name = "depth", to = "whole_depth" },
        { name = "tap_columns", values = "divisors(kernel_width)" },
        { name = "tap_rows", values = "divisors(kernel_height)" },
        -- Which loop is the outer one: that over the output blocks, or that over the pixels.
        { name = "blocks_outside", values = { 0, 1 } },
      },
      facts = {
        count = "blocks * rows * columns * lanes",
        patch = "[1, depth if mixes else blocks, span(0, rows, tap_rows), span(1, columns, tap_columns)]",
        filter_box = "([blocks, depth] if mixes else [1, blocks]) + [tap_rows, tap_columns]",
        patches = "result.shape[0] * parts(result.shape[2], rows) * parts(result.shape[3], columns)",
        slices = "parts(result.shape[1], blocks)",
        passes = "parts(whole_depth, depth) * (kernel_height / tap_rows) * (kernel_width / tap_columns)",

        -- How often each operand is gone through. What the next step needs again stays in its buffer.
        image_rounds = "1 if not mixes or passes == 1 and (blocks_outside == 0 or patches == 1) else slices",
        scale_rounds = "1 if blocks_outside == 1 or slices == 1 else patches",
        filter_rounds = "scale_rounds if passes == 1 else patches",

        image_traffic = [[image_rounds * data.elements / (data.shape[2] * data.shape[3])
          * lines_loaded(0, rows, tap_rows) * lines_loaded(1, columns, tap_columns)]],
        filter_traffic = "filter_rounds * inputs[1].bytes + scale_rounds * inputs[2].bytes if has_filters else 0",
        -- The chip fetches its commands too: about 128 bytes for a pass, and 64 to finish a tile.
        command_traffic = "patches * slices * (128 * passes + 64)",
      },
      -- What the DMA engine touches is there twice: one copy is in use while the other is on its way.
      footprints = {
        image_buffer = "2 * product(patch) * lanes",
        filter_buffer = "2 * product(filter_box) * filter_pitch if has_filters else 0",
        scale_buffer = "2 * blocks * 9 * lanes if has_filters else 0",
        sum_buffer = "4 * count",
        result_buffer = "2 * count",
      },
      cost = "image_traffic + filter_traffic + command_traffic + result.bytes",
    },
  },
}
