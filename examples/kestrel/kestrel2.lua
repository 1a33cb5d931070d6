-- Kestrel 2 has an array twice as wide and larger buffers, and adds a tensor to a convolution on its way out.
local function fuse(match, order)
  local attrs = { order = order, term_zeros = "term_zeros", factors = "factors", exponents = "exponents",
    sum_range = "sum_range" }
  return { match = match, when = "conv.result.reader_count == 1",
    ops = { { like = "conv", type = "ConvolveAdd", inputs = "conv.inputs + [other]", attrs = attrs } } }
end

return {
  extends = "kestrel",
  params = { generation = 2, lanes = 16 },
  memory = { image_buffer = 16 * KiB, filter_buffer = 24 * KiB, scale_buffer = 4 * KiB, sum_buffer = 16 * KiB,
    result_buffer = 8 * KiB },
  rewrites = {
    rule "fuse_first" (fuse("AddBlocks(conv: Convolve, other)", 1)),
    rule "fuse_second" (fuse("AddBlocks(other, conv: Convolve)", -1)),
  },
  facts = { op = { addend_feed = "term_feed(inputs[3], 'addend')" } },
  formulas = { ["terms(t)"] = "[results_of(t), addend_feed.places[t.step]][::attr('order', 1)]" },
  decisions = { op_steps = { rule "convolve_add" {
    first = true, when = "type == 'ConvolveAdd'", feeds = "[image_feed, filter_feed, scale_feed, addend_feed]",
    work = "[convolve(s) for s in steps]", finish = "[in_order([rescale(t), add(t, terms(t))]) for t in tiles]",
  } } },
}
