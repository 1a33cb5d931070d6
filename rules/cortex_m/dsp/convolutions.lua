-- Convolutions, as products of a matrix of weights with the widened inputs of a few pixels.
return {
  formulas = {
    -- A row of pixels as tiles of the usual size and smaller ones. Two of two pixels are faster than three and one.
    ["dsp_tiles_of(width)"] = [[let(small = -width % dsp_tile_pixels,
      [{pixels: 1, count: 1}] if width == 1
      else [t for t in [{pixels: dsp_tile_pixels, count: (width - small * (dsp_tile_pixels - 1)) / dsp_tile_pixels},
        {pixels: dsp_tile_pixels - 1, count: small}] if t.count > 0])]],
    ["dsp_window_scratch(width, steps, taps, stride)"] = [[let(pixels = dsp_tiles_of(width)[0].pixels,
      4 * pixels * steps + ((pixels - 1) * stride + taps) * in_channels)]],
  },
  facts = {
    op = {
      dsp_is_product = "type == 'FULLY_CONNECTED' or pointwise and groups == 1",
      -- A depthwise convolution of under four channels is an ordinary one, with weights of 0 for the other channels.
      dsp_is_windowed = [[type == 'CONV_2D' and not dsp_is_product and groups <= 16
        or type == 'DEPTHWISE_CONV_2D' and not dsp_is_depthwise]],
      dsp_as_dense = [[convert(transpose(weights, [3, 1, 2, 0]) * reshape(
        array([1 if o / depth_multiplier == c else 0 for o in range(out_channels) for c in range(in_channels)], 'int8'),
        [out_channels, 1, 1, in_channels]), 'int8')]],
      dsp_run_taps = "kernel_width if dilation_x == 1 and dsp_groups == 1 else 1",
      dsp_run = "dsp_run_taps * in_channels / dsp_groups",
      dsp_matrix = "reshape(dsp_as_dense if type == 'DEPTHWISE_CONV_2D' else weights, [out_channels, -1, dsp_run])",
      dsp_steps = "dsp_depth / dsp_run * align(dsp_run, 2) / 2",
    },
  },
  decisions = {
    kernel_variant = {
      rule "dsp_pointwise" {
        first = true, when = "dsp_is_product and dsp_can_multiply and (pixel_count > 1 or dsp_packing == 'wide')",
        use = "dsp_pointwise", scratch = "4 * dsp_tile_pixels * dsp_steps",
      },
      rule "dsp_convolution" {
        first = true, when = "dsp_is_windowed and dsp_can_multiply",
        use = "dsp_convolution", scratch = "dsp_window_scratch(out_width, dsp_steps, dsp_run_taps, stride_x)",
        walk = "window",
      },
      rule "dsp_transposed" {
        first = true,
        when = [[type == 'TRANSPOSE_CONV' and stride_y <= min(kernel_height, 4)
          and stride_x <= min([kernel_width, out_width, 4]) and dsp_can_multiply]],
        use = "dsp_transposed",
        scratch = "max(dsp_window_scratch(p.width, dsp_steps_in(p.matrix), p.taps, 1) for p in transposed_phases)",
      },
    },
  },
  templates = {
    -- Smaller tiles have routines only if a row needs them. With steps of 0, any routine does a single pixel.
    dsp_pointwise = [[
$let(most = dsp_tile_pixels, sizes = [most] + [t.pixels for t in dsp_tiles_of(out_width) if t.pixels < most])
    static const $(prefix)_dsp_layer layer = $include(dsp_layer, matrix = dsp_matrix, first = 0, stop = out_channels,
      pairs = 1, input_bytes = 4 * dsp_steps);
    const int8_t *x = call->in[0];
    int8_t *out = call->out;
    int16_t *columns = call->scratch;
    int32_t left = call->pixels;
$for(pixels in sizes)
    for (; left >= $pixels$if(pixels == 3 and 2 in sizes) && left != 4$end; $\
left -= $pixels, x += $(pixels * in_channels), out += $(pixels * out_channels)) {
        $(dsp_widen(pixels, in_channels))(columns, x, $in_channels, $(in_channels / 16));
        $(dsp_multiply(pixels, dsp_steps))(columns, &layer, out, $out_channels);
    }
$end
$if(1 not in sizes)
    for (; left > 0; left--, x += $in_channels, out += $out_channels) {
        $(dsp_widen(most, in_channels))(columns, x, 0, $(in_channels / 16));
        $(dsp_multiply(most, dsp_steps))(columns, &layer, out, 0);
    }
$end
$include(dsp_bound_output, count = 'call->pixels * ' + text(out_channels))
]],

    dsp_convolution = [[
$let(each = out_channels / dsp_groups)
$for(g in range(dsp_groups))
    static const $(prefix)_dsp_sweep group_$g = {
        $include(dsp_sweep, matrix = dsp_matrix, first = g * each, stop = (g + 1) * each, width = out_width,
          rows = kernel_height, start = g * in_channels / dsp_groups - pad_left * in_channels, stride = stride_x,
          out_step = out_channels)
    };
    $(prefix)_dsp_convolve(&group_$g, call->in, call->out$(c_plus(g * each)), call->scratch);
$end
$include(dsp_bound_output, count = out_width * out_channels)
]],
    dsp_transposed = [[
    static const $(prefix)_dsp_sweep phases[] = {
$for(p in transposed_phases)
        {
            $include(dsp_sweep, matrix = p.matrix, first = 0, stop = out_channels, width = p.width,
              rows = p.rows, start = p.column * in_channels, stride = 1, out_step = stride_x * out_channels)
        },
$end
    };
    const $(prefix)_dsp_sweep *phase = phases + call->row % $stride_y * $stride_x;
    for (int32_t x = 0; x < $stride_x; x++, phase++)
        $(prefix)_dsp_convolve(phase, call->in + $window_size - phase->rows,
            call->out + x * $out_channels, call->scratch);
$include(dsp_bound_output, count = out_width * out_channels)
]],
    dsp_sweep = [[
$let(steps = dsp_steps_in(matrix), run = matrix.shape[2])
.layer = $include(dsp_layer, matrix = matrix, first = first, stop = stop, pairs = 1, input_bytes = 4 * steps),
$(helper(include(dsp_convolve_text)))$\
.rows = $rows, .runs = $(matrix.shape[1] / rows), .run = $run, .run_step = $(dilation_x * in_channels),
.start = $start, .in_step = $(stride * in_channels), .in_bytes = $(in_width * in_channels),
.out_step = $out_step, .in_zero = $in_zero,
.tiles = {
$for(t in dsp_tiles_of(width))
    {.pixels = $(t.pixels), .count = $(t.count), .widen = $(dsp_widen(t.pixels, run)), $\
.multiply = $(dsp_multiply(t.pixels, steps))},
$end
},
]],
    dsp_convolve_text = [[
/* So many tiles of so many pixels, and their routines. */
typedef struct $(prefix)_dsp_tiles {
    int32_t pixels, count;
    void (*widen)(int16_t *columns, const int8_t *x, int32_t step, int32_t rounds);
    void (*multiply)(const int16_t *columns, const $(prefix)_dsp_layer *layer, int8_t *out, int32_t step);
} $(prefix)_dsp_tiles;

/* A window's way along a row. Each of its rows is some runs of bytes that follow each other. Distances are in bytes. */
typedef struct $(prefix)_dsp_sweep {
    $(prefix)_dsp_layer layer;
    int32_t rows, runs, run, run_step;
    int32_t start, in_step, in_bytes, out_step, in_zero;
    $(prefix)_dsp_tiles tiles[2];
} $(prefix)_dsp_sweep;

/* Widens a tile that reaches into the padding, or has gaps. A run in the padding is put together after the columns. */
__attribute__((noinline)) static void $(prefix)_dsp_widen_with_care(
    const $(prefix)_dsp_sweep *sweep, const $(prefix)_dsp_tiles *tiles,
    const int8_t *const *in, int32_t start, int16_t *columns) {
    int8_t *padded = (int8_t *)columns + tiles->pixels * sweep->layer.input_bytes;
    int32_t span = (tiles->pixels - 1) * sweep->in_step + sweep->run, halves = tiles->pixels * ((sweep->run + 1) & ~1);
    for (int32_t run = 0; run < sweep->runs; run++, start += sweep->run_step) {
        int32_t first = start < 0 ? 0 : start, stop = start + span < sweep->in_bytes ? start + span : sweep->in_bytes;
        if (stop - first < span)
            memset(padded, sweep->in_zero, (size_t)span);
        for (int32_t row = 0; row < sweep->rows; row++) {
            const int8_t *x = padded;
            if (!in[row])
                memset(padded, sweep->in_zero, (size_t)span);
            else if (stop - first == span)
                x = in[row] + start;
            else if (first < stop)
                memcpy(padded + (first - start), in[row] + first, (size_t)(stop - first));
            tiles->widen(columns + (row * sweep->runs + run) * halves, x, sweep->in_step, sweep->run >> 4);
        }
    }
}

static void $(prefix)_dsp_convolve(const $(prefix)_dsp_sweep *sweep, const int8_t *const *in,
    int8_t *out, int16_t *columns) {
    const int8_t *const *in_end = in + sweep->rows;
    int32_t start = sweep->start, in_step = sweep->in_step, rounds = sweep->run >> 4;
    int is_plain = sweep->runs == 1 && in[0] && in_end[-1];
    for (const $(prefix)_dsp_tiles *tiles = sweep->tiles; tiles != sweep->tiles + 2; tiles++) {
        int32_t last_inside = is_plain ? sweep->in_bytes - (tiles->pixels - 1) * in_step - sweep->run : -1;
        int32_t halves = tiles->pixels * ((sweep->run + 1) & ~1);
        for (int32_t left = tiles->count; left > 0; left--) {
            if (start >= 0 && start <= last_inside) {
                int16_t *to = columns;
                for (const int8_t *const *row = in; row != in_end; row++, to += halves)
                    tiles->widen(to, *row + start, in_step, rounds);
            } else {
                $(prefix)_dsp_widen_with_care(sweep, tiles, in, start, columns);
            }
            tiles->multiply(columns, &sweep->layer, out, sweep->out_step);
            start += tiles->pixels * in_step;
            out += tiles->pixels * sweep->out_step;
        }
    }
}
]],
  },
}
