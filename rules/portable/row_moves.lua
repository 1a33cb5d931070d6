-- Moves in stripes, for any family. The axes of each move are split where rows and planes end, on both sides. If one
-- axis then goes from row to row, and no other leaves a row, the move can be done a row at a time.
return {
  declare = {
    params = {
      channels_first = { type = "boolean", about = "In stripes, moves cut images as NCHW, on the last axis but one." },
      max_uneven_rows = { about = "An input whose rows are not read at even steps is cut only for so many rows." },
    },
  },
  params = { channels_first = false, max_uneven_rows = 1024 },
  formulas = {
    ["image_row_axis(shape)"] = "#shape - 2 if channels_first and #shape > 3 else usual_row_axis(shape)",

    -- A loop has `n` turns, and steps of `to` elements in the output and `from` in the input.
    ["split_loop(loop, step, length)"] = [[let(
      turns = length / step if step > 0 and step < length and multiple(length, step) else loop.n,
      [{n: loop.n / turns, to: loop.to * turns, from: loop.from * turns}, {n: turns, to: loop.to, from: loop.from}]
        if turns < loop.n and multiple(loop.n, turns) else [loop])]],
    ["split_writes(loops, length)"] = "flatten(split_loop(loop, loop.to, length) for loop in loops)",
    ["split_reads(loops, length)"] = "flatten(split_loop(loop, abs(loop.from), length) for loop in loops)",
    -- Whether these reaches from a start, each forward or back, together stay within a length.
    ["stays_within(start, reaches, length)"] = [[start + sum(min(r, 0) for r in reaches) >= 0
      and start + sum(max(r, 0) for r in reaches) < length]],

    -- A move whose input is cut on an axis; or with -1, is read whole. `down` is the loop from row to row.
    ["by_rows(m, axis)"] = [[let(
      height = result.shape[move_axis],
      width = outputs[m.output].strides[move_axis],
      in_rows = inputs[m.input].shape[axis] if axis >= 0 else 1,
      in_length = inputs[m.input].strides[axis] if axis >= 0 else 1,
      given = list({n: n, to: to, from: from} for n, to, from in zip(m.extents, m.strides, m.source_strides) if n > 1),
      written = split_writes(split_writes(given, width), height * width),
      loops = split_reads(split_reads(written, in_length), in_rows * in_length) if axis >= 0 else written,
      downs = list(loop for loop in loops if loop.to >= width and loop.to < height * width),
      down = downs[0] if #downs > 0 else {n: 1, to: width, from: 0},
      across = list(loop for loop in loops if loop.to < width or loop.to >= height * width),
      first = m.offset / width % height,
      in_first = m.source_offset / in_length % in_rows,
      {
        first: first, rows: down.n, in_first: in_first, step: down.from / in_length, across: across,
        writes_rows: #downs <= 1 and down.to == width and first + down.n <= height
          and all(loop.to < width or multiple(loop.to, height * width) for loop in across)
          and stays_within(m.offset % width, list((loop.n - 1) * loop.to for loop in across if loop.to < width), width),
        reads_rows: multiple(down.from, in_length)
          and stays_within(in_first, [(down.n - 1) * down.from / in_length], in_rows)
          and all(abs(loop.from) < in_length or multiple(loop.from, in_rows * in_length) for loop in across)
          and stays_within(m.source_offset % in_length,
            list((loop.n - 1) * loop.from for loop in across if abs(loop.from) < in_length), in_length)
      })]],
    ["moves_from(operand, axis)"] = "list(by_rows(m, axis) for m in moves if not m.zeros and m.input == operand.index)",
    ["source_row(part, y)"] = "part.in_first + (y - part.first) * part.step",

    -- So many elements of an operand as bytes from the start of a row, with the rows among them left out.
    ["within_row(operand, elements)"] = [[let(piece = operand.stripe.bytes, bytes = elements * operand.element_bytes,
      bytes / (piece * operand.stripe.rows) * operand.stripe.plane_pitch + bytes % piece)]],
    ["row_pitch_of(operand, step)"] = "within_row(operand, abs(step)) * (-1 if step < 0 else 1)",
  },
  facts = {
    operand = {
      -- Its usual axis is tried first, since other ops are likely to cut it there.
      moved_axes = [[list(a for a in [image_row_axis(x.shape)] + list(b for b in range(x.rank) if x.shape[b] > 1)
        if a >= 0 and x.index in read_by_move and not x.constant
        and all(part.writes_rows and part.reads_rows for part in moves_from(x, a)))]],
      moved_parts = "moves_from(x, x.moved_axes[0])",
      moved_step = "max(part.step for part in x.moved_parts)",
      moved_pads = "list(part.first * x.moved_step - part.in_first for part in x.moved_parts)",
      moved_evenly = [[x.moved_step >= 0 and all(part.step == x.moved_step or part.rows == 1 for part in x.moved_parts)
        and all(pad == x.moved_pads[0] for pad in x.moved_pads)]],
      moved_axis = [[x.moved_axes[0]
        if #x.moved_axes > 0 and (x.moved_evenly or result.shape[move_axis] <= max_uneven_rows) else -1]],
      -- A window never moves back, so it starts at the first row that any later one reads.
      moved_starts = [=[list(min([x.shape[x.moved_axis]] + list(
          min(source_row(part, max(y, part.first)), source_row(part, part.first + part.rows - 1))
          for part in x.moved_parts if y < part.first + part.rows))
        for y in range(result.shape[move_axis]))]=],
      moved_size = [[max(source_row(part, y) - x.moved_starts[y] + 1
        for part in x.moved_parts for y in range(part.first, part.first + part.rows))]],
    },
    op = {
      -- A transpose out of the usual layout keeps the rows of its input.
      move_axis = [[(1 if channels_first else 2) if family == 'transpose'
        and attr('perm', []) == ([0, 2, 3, 1] if channels_first else [0, 3, 1, 2]) else image_row_axis(result.shape)]],
      cuts_moves = [[#moves > 0 and #moves <= max_written_moves and move_axis >= 0
        and all(y.bytes > 0 and y.rank == result.rank
          and y.shape[move_axis] == result.shape[move_axis] for y in outputs)
        and all(by_rows(m, -1).writes_rows for m in moves)]],
      -- As a view, a reshape would end a group and need its tensor whole. One that keeps the rows can copy them.
      reshapes_rows = [=[action == 'view' and view_shaped and not data.constant and data.has_one_reader
        and move_axis == image_row_axis(data.shape) and data.shape[:move_axis + 1] == result.shape[:move_axis + 1]]=],
      moves_rows = [[#moves > 0 and not any(x.constant and #x.tensor.spaces == 0 for x in inputs) and (reshapes_rows
        or action == 'kernel' and lowering in ['copy_function', 'one_pass_function', 'row_copy_function'])
        and cuts_moves]],
    },
    move = {
      is_read_by_rows = "not zeros and inputs[input].moved_axis >= 0",
      row_part = "by_rows(moves[number], inputs[input].moved_axis if is_read_by_rows else -1)",
      row_walk = [[list({n: loop.n, to: row_pitch_of(outputs[output], loop.to),
        from: row_pitch_of(inputs[input], loop.from) if is_read_by_rows else loop.from * element_bytes}
        for loop in row_part.across)]],
      row_has_run = [[#row_walk > 0 and row_walk[-1].to == element_bytes
        and (zeros or row_walk[-1].from == element_bytes)]],
      row_run_bytes = "element_bytes * (row_walk[-1].n if row_has_run else 1)",
      row_loops = "row_walk[:-1] if row_has_run else row_walk",
      row_read_start = "within_row(inputs[input], source_offset) if is_read_by_rows else 0",
      -- The address of each row's first run, on either side, is a sum of these.
      row_addresses = [=[[write_start] + outputs[output].stripe.offsets + ([] if zeros else [read_start]
        + (inputs[input].stripe.offsets if is_read_by_rows
          else [inputs[input].offset + source_offset * element_bytes, row_part.step * element_bytes]))]=],
    },
  },
  templates = {
    row_copy_function = "$let(checked = keeps_to_window)$for(m in moves)$include(row_move, m)$end",
    row_move = [[
    if (row >= $(row_part.first) && row < $(row_part.first + row_part.rows)) {
        unsigned char *const out$output = $(prefix)_row(spaces, places[$output], row);
$if(is_read_by_rows)
        const unsigned char *const in$input = $(prefix)_row(spaces, places[$(#outputs + input)],
            $(row_part.in_first) + (row - $(row_part.first)) * $(row_part.step));
$elseif(not zeros)
        const unsigned char *const in$input = (unsigned char *)$(prefix)_locate(spaces, places[$(#outputs + input)])
            + ($(source_offset * element_bytes) + (ptrdiff_t)(row - $(row_part.first)) * $\
$(row_part.step * element_bytes));
$end
$if(for_rows)$loop_code$else$include(run_loops)$end$\
    }
]],
  },
}
