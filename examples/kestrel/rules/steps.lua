-- From a layer's tile to its commands. A step is one pass of one tile. While the array works on a step, the DMA engine
-- stores the tile before it and loads for the step after it.
return {
  declare = {
    decisions = {
      op_steps = {
        scope = "op",
        about = "What a layer does.",
        results = {
          feeds = { type = "list of record", about = "The operands that it loads." },
          work = { type = "list of record", about = "For each step, what adds to the sums." },
          finish = { type = "list of record", about = "For each tile, what makes its results." },
        },
      },
    },
  },
  formulas = {
    ["along(axis, size)"] = "range(0, result.shape[axis], size)",
    ["image_origin(t, pass)"] = [=[
      [t.image, pass.depth if mixes else t.block,
        t.y * stride_y + pass.y * dilation_y - pad_top, t.x * stride_x + pass.x * dilation_x - pad_left]]=],
    ["filter_origin(t, pass)"] = "([t.block, pass.depth] if mixes else [0, t.block]) + [pass.y, pass.x]",

    -- An operand on its way through a buffer: for each step, the load that it needs and where its box then lies.
    -- A box that differs from the last goes to the other half of the buffer.
    ["feed(x, buffer, extents, pitch, fill, origins)"] = [[let(
      fresh = [0 if i > 0 and origin == origins[i - 1] else 1 for i, origin in enumerate(origins)],
      halves = [(earlier + new - 1) % 2 for earlier, new in zip(starts(fresh), fresh)],
      places = [at(buffer, half * product(extents) * pitch) for half in halves],
      {places: places, loads: [load(box(place, x, origin, extents, pitch), fill) if new == 1 else nothing
        for new, place, origin in zip(fresh, places, origins)]})]],
    ["term_feed(x, buffer)"] = "feed(x, buffer, tile_extents, lanes, 0, [s.tile.corner for s in steps])",
    ["results_of(t)"] = "at('results', t.number % 2 * tile.count)",

    ["loads(i)"] = "in_order([f.loads[i] for f in feeds]) if i < #steps else nothing",
    ["store_of(t)"] = "store(box(results_of(t), result, t.corner, tile_extents, lanes))",
  },
  facts = {
    op = {
      tile_extents = "[1, tile.blocks, tile.rows, tile.columns]",
      patches = [=[
        [{image: n, y: y, x: x} for n in along(0, 1) for y in along(2, tile.rows) for x in along(3, tile.columns)]]=],
      slices = "along(1, tile.blocks)",
      corners = [=[
        [[p.image, block, p.y, p.x] for block in slices for p in patches] if tile.blocks_outside == 1
        else [[p.image, block, p.y, p.x] for p in patches for block in slices]]=],
      tiles = [=[
        [{number: k, step: k * #passes, corner: c, image: c[0], block: c[1], y: c[2], x: c[3]}
          for k, c in enumerate(corners)]]=],
      passes = [=[
        [{depth: depth, y: y, x: x} for depth in range(0, whole_depth, tile.depth)
          for y in range(0, kernel_height, tile.tap_rows) for x in range(0, kernel_width, tile.tap_columns)]]=],
      steps = [=[
        [{number: t.step + k, tile: t, pass: pass, first: k == 0, last: k == #passes - 1}
          for t in tiles for k, pass in enumerate(passes)]]=],

      -- What lies outside a tensor is filled with its zero point, and so adds nothing.
      image_feed = [[feed(data, 'image', tile.patch, lanes, filter_zeros[0] if has_filters else 0,
        [image_origin(s.tile, s.pass) for s in steps])]],
      filter_feed = [[feed(inputs[1], 'filters', tile.filter_box, filter_pitch, filter_zeros[1],
        [filter_origin(s.tile, s.pass) for s in steps])]],
      scale_feed = [[feed(inputs[2], 'scales', [1, tile.blocks, 1, 1], 9 * lanes, 0,
        [[0, s.tile.block, 0, 0] for s in steps])]],
      second_feed = "term_feed(inputs[1], 'filters')",

      pipeline = [[in_order([loads(0), wait] + flatten([
          work[s.number],
          finish[s.tile.number] if s.last else nothing,
          store_of(tiles[s.tile.number - 1]) if s.first and s.number > 0 else nothing,
          loads(s.number + 1),
          wait,
        ] for s in steps) + [store_of(tiles[-1])])]],
    },
  },
  decisions = {
    op_steps = {
      rule "convolve" {
        when = "type == 'Convolve'", feeds = "[image_feed, filter_feed, scale_feed]",
        work = "[convolve(s) for s in steps]", finish = "[rescale(t) for t in tiles]",
      },
      rule "depthwise" {
        when = "type == 'Depthwise'", feeds = "[image_feed, filter_feed, scale_feed]",
        work = "[depthwise(s) for s in steps]", finish = "[rescale(t) for t in tiles]",
      },
      rule "average" {
        when = "type == 'Average'", feeds = "[image_feed]",
        work = "[pool(s) for s in steps]", finish = "[average(t) for t in tiles]",
      },
      rule "sum" {
        feeds = "[image_feed, second_feed]", work = "[nothing for s in steps]",
        finish = "[add(t, [image_feed.places[t.step], second_feed.places[t.step]]) for t in tiles]",
      },
    },
  },
}
