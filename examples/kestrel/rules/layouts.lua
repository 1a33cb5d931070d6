-- The array wants channels in blocks: [image, block, row, column, lane]. A model's own tensors are dense.
--
-- A conversion is described only by its moves. Where those come to one stretch, as for a single pixel or for no more
-- channels than lanes, the engine makes it a view, and it costs nothing.

-- What both conversions know of their dense and their blocked operand. The dense one may have any shape.
local function sizes(dense, blocks)
  return {
    dense = dense,
    blocks = blocks,
    images = "blocks.shape[0]",
    pixels = "blocks.shape[2] * blocks.shape[3]",
    width = "blocks.shape[4]",
    channels = "dense.elements / images / pixels",
    -- Whole blocks, and then one with the channels that are left.
    full = "channels / width",
    left = "channels % width",
    dense_steps = "[pixels * channels, width, channels, 1]",
    block_steps = "[blocks.strides[0], pixels * width, width, 1]",
  }
end

return {
  formulas = {
    -- A tensor with few channels has one narrow block, which the DMA engine widens as it loads.
    ["blocked_shape(shape)"] = "[shape[0], parts(shape[3], lanes), shape[1], shape[2], min(shape[3], lanes)]",
  },
  families = {
    block = {
      when = "domain == 'kestrel' and type == 'ToBlocks'",
      facts = sizes("data", "result"),
      moves = {
        { extents = "[images, full, pixels, width]", source_strides = "dense_steps", strides = "block_steps" },
        { extents = "[images, 1, pixels, left]", source_strides = "dense_steps", strides = "block_steps",
          source_offset = "full * width", offset = "full * pixels * width" },
        { extents = "[images, 1, pixels, -channels % width]", zeros = true, strides = "block_steps",
          offset = "full * pixels * width + left" },
      },
    },
    unblock = {
      when = "domain == 'kestrel' and type == 'FromBlocks'",
      facts = sizes("result", "data"),
      moves = {
        { extents = "[images, full, pixels, width]", source_strides = "block_steps", strides = "dense_steps" },
        { extents = "[images, 1, pixels, left]", source_strides = "block_steps", strides = "dense_steps",
          source_offset = "full * pixels * width", offset = "full * width" },
      },
    },
    -- Each element several times over.
    repeated = {
      when = "domain == 'kestrel' and type == 'Repeat'",
      moves = { { extents = "[data.elements, result.elements / data.elements]", source_strides = "[1, 0]" } },
    },
  },
  rewrites = {
    rule "block_of_reshape" {
      match = "op: ToBlocks(Reshape(x, ...))",
      ops = { { like = "op", inputs = "[x]" } },
    },
    rule "round_trip" {
      match = "ToBlocks(FromBlocks(x))",
      when = "x.shape == result.shape",
      outputs = "[x]",
    },
    rule "convert_once" {
      match = "ToBlocks(x)",
      facts = { earlier = "[r.result for r in x.readers if r.type == type and r.index < index]" },
      when = "#earlier > 0 and earlier[0].shape == result.shape",
      outputs = "earlier[:1]",
    },
  },
}
