-- model.c for a plan with calls: a table of the rows' offsets, a table of calls, and one loop. The loop goes a row at a
-- time, however many rows the plan gives a call, so that no code needs to know of two.
return {
  formulas = {
    ["unsigned_dtype(most)"] =
      "'uint8' if most < 1 << 8 else 'uint16' if most < 1 << 16 else 'uint32' if most < 1 << 32 else 'uint64'",
    ["narrow_array(numbers)"] = "array(numbers, unsigned_dtype(max(numbers)))",
  },
  facts = {
    file = {
      -- The caller has a part in the calls, for which `model_run` has no callback.
      needs_calls = "fed or has_calls and any(o.striped and o.calls_kernel for o in ops)",
      all_row_offsets = "flatten(t.stripe.offsets for t in tensors) + [0]",
      row_unit = "max(gcd(all_row_offsets), 1)",
      row_offset_table = "narrow_array(list(offset / row_unit for offset in all_row_offsets))",
      -- The steps that feed inputs follow those of the ops, and the last step ends the run.
      step_table = [[narrow_array(list(c.op if c.op >= 0 else #ops + c.input
        for c in calls for k in range(max(c.rows, 1))) + [#ops + #inputs])]],
      row_table = "narrow_array(list(c.first_row + k for c in calls for k in range(max(c.rows, 1))) + [0])",
      first_feeds = "list(c for c in calls if c.input >= 0 and c.first_row == 0)",
      leaves_ops = "any(o.calls_kernel for o in ops)",
    },
  },
  templates = {
    calls_declarations = [[

/* Stores `size` bytes of an input, from `offset` on, at `to`. */
typedef void $(prefix)_feed(void *user, int input, size_t offset, size_t size, void *to);

/* Runs the graph in the spaces with these base addresses. Of the ops that are left to the caller, `kernel` carries out
 * those that run whole. For one that runs in stripes, `row_kernel` writes one row of the outputs; or if the op has
 * sums, takes one row of the input. A callback that the plan does not need may be NULL. */
void $(prefix)_run_calls(void *const spaces[], void (*kernel)(void *user, int op),
                     void (*row_kernel)(void *user, int op, int row), $(prefix)_feed *feed, void *user);

/* The first byte of a row of an operand of an op that is left to `row_kernel`, in one plane: in one index of the axes
 * before that of the rows. It is NULL for a row in the padding, and for an operand that is not cut into rows. */
void *$(prefix)_operand_row(void *const spaces[], int op, int position, int row, size_t plane);
]],

    row_offsets = [[
/* Where each row of each tensor starts, in units of $row_unit bytes. */
static const $(row_offset_table.dtype)_t $(prefix)_row_offsets[] = {
    $row_offset_table
};

/* The place of an operand that is cut has the position of its first row in that table, in place of an offset. */
static void *$(prefix)_row(void *const spaces[], $(prefix)_place place, int32_t row) {
    const size_t offset = (size_t)$(prefix)_row_offsets[place / $space_slots + (size_t)row] * $row_unit;
    return (unsigned char *)spaces[place % $space_slots] + offset;
}
]],
    row_function_entry = [[
$let(row = 'row' if striped else 'no_row')

static void $(prefix)_code_$function(void *const spaces[], const $(prefix)_place places[], int32_t $row) {
    (void)$row;
$code}
]],

    rows_place = "$(prefix)_at($(x.space_index), $(x.stripe.first))",
    call_step_entry = [[
$let(checked = not is_int8 or reaches_operands)
$if(function >= 0)
    [$index] = {.code = $(prefix)_code_$function, .places = (const $(prefix)_place[]){$\
$for(k, x in enumerate(passed))$if(striped and x.bytes > 0 and (k < #outputs or x.read_axis >= 0))$\
$include(rows_place, x)$else$include(operand_place, x)$end, $end$\
$for(w in passed_workspaces)$include(place, w), $end$if(place_count == 0)0$end}},
$elseif(calls_kernel)
    [$index] = {.callback = $(2 if striped else 1)},
$end
]],
    cut_entry = [[
$if(striped and calls_kernel)
    [$index] = (const $(prefix)_cut[]){$for(x in inputs + outputs)$\
{$(prefix)_at($(max(x.space_index, 0)), $(x.stripe.first)), $(x.stripe.rows), $(x.stripe.plane_pitch)}, $end},
$end
]],
    -- An input that is fed whole lies in one piece.
    feed_entry = [[
$let(rows = inputs[c.input].stripe, planes = rows.planes if c.rows > 0 else 1, size = inputs[c.input].size)
    [$(c.input)] = {$(prefix)_at($(inputs[c.input].space_index), $(rows.first)), $\
$(rows.bytes if c.rows > 0 else size), $planes, $(rows.plane_pitch), $(size / planes)},
]],
    run_calls = [[
static const struct $(prefix)_step {
    void (*code)(void *const spaces[], const $(prefix)_place places[], int32_t row);
    const $(prefix)_place *places;
$if(leaves_ops)
    uint8_t callback; /* 1 for the caller's kernel, and 2 for its kernel of rows */
$end
} $(prefix)_steps[] = {
$for(o in ops)$include(call_step_entry, o)$end$\
    [$(#ops)] = {0},
};
$if(fed)

static const struct $(prefix)_fed_input {
    $(prefix)_place rows;
    size_t bytes, planes, pitch, input_pitch;
} $(prefix)_fed_inputs[] = {
$for(c in first_feeds)$include(feed_entry, c = c)$end$\
    [$(#inputs)] = {0},
};
$end

void $(prefix)_run_calls(void *const spaces[], void (*kernel)(void *user, int op),
                     void (*row_kernel)(void *user, int op, int row), $(prefix)_feed *feed, void *user) {
    /* Each call's step and row. The steps from $(#ops) on feed the inputs. */
    static const $(step_table.dtype)_t steps[] = {
        $step_table
    };
    static const $(row_table.dtype)_t rows[] = {
        $row_table
    };
    (void)kernel, (void)row_kernel, (void)feed, (void)user;
    for (size_t call = 0; steps[call] != $(#ops + #inputs); call++) {
        const int op = (int)steps[call], row = (int)rows[call];
$if(fed)
        if (op >= $(prefix)_op_count) {
            const struct $(prefix)_fed_input *input = &$(prefix)_fed_inputs[op - $(prefix)_op_count];
            unsigned char *const to = $(prefix)_row(spaces, input->rows, row);
            for (size_t plane = 0; plane < input->planes; plane++)
                feed(user, op - $(prefix)_op_count, plane * input->input_pitch + (size_t)row * input->bytes,
                     input->bytes, to + plane * input->pitch);
            continue;
        }
$end
        const struct $(prefix)_step *step = &$(prefix)_steps[op];
        if (step->code)
            step->code(spaces, step->places, row);
$if(leaves_ops)
        else if (step->callback == 1)
            kernel(user, op);
        else if (step->callback == 2)
            row_kernel(user, op, row);
$end
        else
            continue;
        $(prefix)_after_op(spaces, op);
    }
}
$if(not needs_calls)

void $(prefix)_run(void *const spaces[], void (*kernel)(void *user, int op), void *user) {
    $(prefix)_run_calls(spaces, kernel, NULL, NULL, user);
}
$end

typedef struct $(prefix)_cut {
    $(prefix)_place rows;
    size_t count, plane_pitch;
} $(prefix)_cut;

static const $(prefix)_cut *const $(prefix)_callers_cuts[] = {
$for(o in ops)$include(cut_entry, o)$end$\
    [$(#ops)] = NULL,
};

void *$(prefix)_operand_row(void *const spaces[], int op, int position, int row, size_t plane) {
    const $(prefix)_cut *cut = &$(prefix)_callers_cuts[op][position];
    if (row < 0 || (size_t)row >= cut->count)
        return NULL;
    return (unsigned char *)$(prefix)_row(spaces, cut->rows, row) + plane * cut->plane_pitch;
}
]],

    -- An int8 op's call. A batch of images has a plane for each.
    striped_kernel_step = [[
$let(checked = keeps_to_window)
$include(call_type)
$if(#placed_workspaces > 0)
    int8_t *const scratch = $(prefix)_locate(spaces, places[$(place_count - 1)]);
$else
    int8_t *const scratch = NULL;
$end
    int8_t *const out = $(prefix)_row(spaces, places[0], $('0' if kernel_walk == 'sums' else 'row'));
    for (int32_t n = 0; n < $(batch if kernel_walk == 'sums' else result.stripe.planes); n++) {
$if(kernel_walk == 'window')
$include(striped_window)
$elseif(kernel_walk == 'sums')
        const int8_t *const in = $include(piece_of_input, data, y = 'row', rows = in_height);
        const $(prefix)_call call = {&in, out + n * $(result.bytes / batch), scratch + n * $sums_pitch, row, $in_width};
$else
$let(pixels = pixel_count / result.stripe.planes / result.stripe.rows)
        const int8_t *const in[] = {
$for(x in tensor_inputs)
$if(is_pairwise and pixel_steps[x.index] == 0)
            $include(first_of_input, x),
$else
            $include(piece_of_input, x, y = 'row', rows = result.stripe.rows),
$end
$end
        };
        const $(prefix)_call call = {in, out + n * $(result.stripe.plane_pitch), scratch, row, $pixels};
$end
        $(prefix)_kernel_$kernel_number(&call);
    }
]],
    first_of_input = "(const int8_t *)$(prefix)_$if(x.read_axis < 0)locate(spaces, places[$(x.index + 1)])"
      .. "$else$()row(spaces, places[$(x.index + 1)], 0)$end",
    -- Row y of image n, of an input with so many rows.
    piece_of_input = [[$if(x.read_axis >= 0)$\
(const int8_t *)$(prefix)_row(spaces, places[$(x.index + 1)], $y) + n * $(x.stripe.plane_pitch)$else$\
$include(first_of_input) + (n * $rows + $y) * $\
$(x.bytes / rows / (batch if kernel_walk == 'sums' else result.stripe.planes))$end]],
    striped_window = [[
$if(rows_in_arena)
        const int8_t **in = (void *)(scratch + $(align(kernel_scratch, 8)));
$else
        const int8_t *in[$window_size];
$end
$if(#window_starts > 0)
        int32_t y = $(c_array(array(window_starts, 'int32')))[row];
$else
        int32_t y = row * $window_stride - $window_pad;
$end
        for (int32_t k = 0; k < $window_size; k++, y += $window_dilation)
            in[k] = y >= 0 && y < $in_height ? $include(piece_of_input, data, y = 'y', rows = in_height) : NULL;
        const $(prefix)_call call = {in, out + n * $(result.stripe.plane_pitch), scratch, row, $out_width};
]],
  },
}
