-- The command format. Each command is spelt once, and gives both its bytes and its line of the listing.
return {
  facts = {
    op = {
      nothing = "in_order([])",
      wait = "command(1, 'wait', [])",
    },
  },
  templates = { line = "  $word$for(f in fields) $(f.name)=$(f.text)$end\n" },
  formulas = {
    -- ---- Fields, and commands made of them ----

    ["numbers(name, bits, list)"] = "{name: name, text: join(list, ','), bits: [signed(n, bits) for n in list]}",
    ["number(name, bits, n)"] = "numbers(name, bits, [n])",

    ["at(memory, offset)"] = "{memory: memory, offset: offset}",
    ["start_of(tensor)"] = "at(tensor.space, tensor.offset)",
    ["address(name, place)"] = [=[{
      name: name,
      text: place.memory + '+' + text(place.offset),
      bits: [[place.offset, 28],
        [position(['arena', 'rom', 'image', 'filters', 'scales', 'sums', 'results', 'addend'], place.memory), 4]]}]=],

    ["command(opcode, name, fields)"] = [=[let(body = packed(flatten(f.bits for f in fields), 'little'), {
      bytes: join([array([opcode, body.bytes], 'uint8'), body], 0),
      text: include(line, word = name, fields = fields)})]=],
    ["in_order(commands)"] =
      "{bytes: join([c.bytes for c in commands], 0), text: join([c.text for c in commands], '')}",

    -- ---- For the host ----

    ["end_of_stream()"] = "command(0, 'end', [])",
    ["chip(arena, rom)"] = [[command(2, 'chip',
      [number('generation', 8, generation), number('arena', 32, arena), number('rom', 32, rom)])]],
    ["region(tensor)"] = "[address('at', start_of(tensor)), number('bytes', 32, tensor.bytes)]",
    ["input(tensor)"] = "command(3, 'input', region(tensor))",
    ["output(tensor)"] = "command(4, 'output', region(tensor))",
    ["rom_data(tensor)"] = "command(5, 'constant', region(tensor))",

    -- ---- For the DMA engine ----

    -- A box in a tensor of five axes, the last of which is a cell.
    ["box(place, tensor, origin, extents, pitch)"] = [=[
      [address('buffer', place), address('tensor', start_of(tensor)), numbers('shape', 24, tensor.shape[:4]),
        number('cell', 16, tensor.shape[4]), numbers('origin', 24, origin), numbers('extents', 16, extents),
        number('pitch', 16, pitch)]]=],
    ["load(box, fill)"] = "command(6, 'load', box + [number('fill', 8, fill)])",
    ["store(box)"] = "command(7, 'store', box)",

    -- The engine's moves count elements, and those of the DMA engine bytes.
    ["walk(m)"] = [[let(extents = m.extents + [m.element_bytes],
      [number('rank', 8, #extents), numbers('extents', 32, extents)])]],
    ["side(name, m, tensor, offset, strides)"] = [=[
      [address(name, at(tensor.space, tensor.offset + offset * m.element_bytes)),
        numbers('strides', 32, [stride * m.element_bytes for stride in strides] + [1])]]=],
    ["target(m)"] = "side('to', m, outputs[m.output], m.offset, m.strides)",
    ["copy(m)"] = [[command(8, 'copy',
      walk(m) + target(m) + side('from', m, inputs[m.input], m.source_offset, m.source_strides))]],
    ["clear(m)"] = "command(9, 'clear', walk(m) + target(m))",

    ["by_table()"] =
      "[address('to', start_of(result)), address('from', start_of(data)), address('table', start_of(inputs[1]))]",
    ["lookup(count)"] = "command(10, 'lookup', [number('count', 32, count)] + by_table())",
    ["softmax(rows, length)"] =
      "command(11, 'softmax', [number('rows', 32, rows), number('length', 32, length)] + by_table())",

    -- ---- For the array, about a step s ----

    ["window(s)"] = [=[
      [numbers('tile', 16, tile_extents[1:]), address('sums', at('sums', 0)), number('first', 8, 1 if s.first else 0),
        address('image', image_feed.places[s.number]), numbers('taps', 16, [tile.tap_rows, tile.tap_columns]),
        numbers('strides', 24, window_strides), numbers('dilations', 24, window_dilations)]]=],
    ["convolve(s)"] = [[command(12, 'convolve', window(s) + [number('depth', 16, tile.depth),
      address('filters', filter_feed.places[s.number]), numbers('zeros', 8, filter_zeros)])]],
    ["depthwise(s)"] = [[command(13, 'depthwise',
      window(s) + [address('filters', filter_feed.places[s.number]), number('zero', 8, filter_zeros[0])])]],
    ["pool(s)"] = "command(14, 'pool', window(s))",

    -- ---- For the stage behind the array, about a tile t ----

    ["stage(t, range)"] =
      "[numbers('tile', 16, tile_extents[1:]), address('to', results_of(t)), numbers('range', 8, range)]",
    ["rescale(t)"] = [[command(15, 'rescale',
      stage(t, result_range) + [address('sums', at('sums', 0)), address('scales', scale_feed.places[t.step])])]],
    ["average(t)"] = [[command(16, 'average', stage(t, result_range) + [
      address('sums', at('sums', 0)), numbers('image', 24, data.shape[2:4]),
      numbers('origin', 24, [t.y * stride_y - pad_top, t.x * stride_x - pad_left]),
      numbers('kernel', 24, kernel_shape), numbers('strides', 24, window_strides)])]],
    ["add(t, terms)"] = [[command(17, 'add', stage(t, sum_range) + [
      address('a', terms[0]), address('b', terms[1]), numbers('zeros', 8, term_zeros),
      numbers('multipliers', 32, factors), numbers('shifts', 8, exponents)])]],
  },
}
