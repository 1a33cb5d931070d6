-- Convolutions of every kind, as sweeps of a tile along a row.
return {
  facts = {
    op = {
      tuned_is_product = "type == 'FULLY_CONNECTED' or pointwise",
      tuned_groups = "groups if type == 'CONV_2D' else 1",
      tuned_filter = "transpose(weights, [3, 1, 2, 0]) if type == 'DEPTHWISE_CONV_2D' else weights",
      tuned_depth = "weights.elements / out_channels",
      -- Bytes are counted along a row and its padding in 32 bits.
      tuned_row_is_short = [[tuned_is_product
        or (pad_left + in_width + out_width * stride_x + (kernel_width + stride_x) * dilation_x)
          * max(in_channels, out_channels) < GiB / 2]],
      -- Over several chunks, so many channels at a time have their totals in scratch. Each block packs the inputs anew.
      tuned_block = [[let(channels = out_channels / tuned_groups, most = 21 if striping else 64,
        blocks = align(channels, most) / most,
        channels if tuned_depth <= 64 else align(channels, blocks) / blocks)]],
      tuned_padding = "c_array(array([in_zero for i in range(64)], 'int8'))",
      tuned_totals_bytes = "12 * tuned_block if tuned_depth > 64 else 0",
    },
  },
  decisions = {
    kernel_variant = {
      rule "tuned_convolution" {
        before = "none", use = "tuned_convolution", scratch = "tuned_totals_bytes",
        when = [[(type in ['CONV_2D', 'FULLY_CONNECTED'] or type == 'DEPTHWISE_CONV_2D' and in_channels == 1)
          and tuned_row_is_short and tuned_can_weigh]],
      },
      rule "tuned_transposed" {
        before = "none", use = "tuned_transposed", scratch = "tuned_totals_bytes",
        when = [[type == 'TRANSPOSE_CONV' and stride_y <= min(kernel_height, 4) and stride_x <= min(kernel_width, 4)
          and tuned_row_is_short and tuned_can_weigh]],
      },
    },
  },
  templates = {
    tuned_convolution = [[
$let(run = in_channels / tuned_groups, is_one_run = dilation_x == 1 and tuned_groups == 1)
    $include(tuned_scaling_constant, scales = tuned_scales, first = 0)
    static const $(prefix)_sweep sweep = {
        $include(tuned_matrix, filter = tuned_filter)
$if(tuned_is_product)
        .rows = 1, .runs = 1, .run = $run, .in_step = $in_channels, .in_bytes = INT32_MAX, .last_inside = INT32_MAX,
$else
        .rows = $kernel_height, .runs = $(1 if is_one_run else kernel_width), $\
.run = $(run * kernel_width if is_one_run else run), .run_step = $(dilation_x * in_channels),
        .start = $(-pad_left * in_channels), .in_step = $(stride_x * in_channels),
        .in_bytes = $(in_width * in_channels), .padding = $tuned_padding,
        .last_inside = $((in_width - (kernel_width - 1) * dilation_x) * in_channels - 1),
$end
        .out_step = $out_channels,
    };
$if(tuned_groups > 1)
    for (int32_t group = 0; group < $groups; group++)
        $(prefix)_sweep_row(&sweep, call, group);
$else
    $(prefix)_sweep_row(&sweep, call, 0);
$end
]],
    tuned_transposed = [[
    $include(tuned_scaling_constant, scales = tuned_scales, first = 0)
    static const $(prefix)_sweep phases[] = {
$for(p in transposed_phases)
        {
            $include(tuned_matrix, filter = p.matrix)
            .rows = $(p.rows), .runs = 1, .run = $(p.taps * in_channels),
            .start = $(p.column * in_channels), .in_step = $in_channels, .in_bytes = $(in_width * in_channels),
            .last_inside = $((in_width - p.taps) * in_channels), .padding = $tuned_padding,
            .out_step = $(stride_x * out_channels),
        },
$end
    };
    const $(prefix)_sweep *phase = phases + call->row % $stride_y * $stride_x;
    for (int32_t x = 0; x < $(min(stride_x, out_width)); x++, phase++) {
        const $(prefix)_call part = {
            .in = call->in + $window_size - phase->rows, .out = call->out + x * $out_channels, .scratch = call->scratch,
            .pixels = $(out_width / stride_x) + (x < $(out_width % stride_x)),
        };
        $(prefix)_sweep_row(phase, &part, 0);
    }
]],
    -- The last column of zeros reads one more weight.
    tuned_matrix = [[
$include(tuned_sweep)
$let(depth = filter.elements / out_channels, starts = tuned_starts(sum(filter, range(1, filter.rank)), 0))
.weights = $(c_array(convert(pad(reshape(filter + 128, [-1]), [0], [1], 0), 'uint8'))),
.starts = $(tuned_words([start - tuned_lift(depth) for start in starts])), .scaling = &scaling,
.add = $(tuned_tile_routine(true, false) if depth > 64 else 'NULL'), .finish = $(tuned_tile_routine(depth > 64, true)),
.depth = $depth, .channels = $(out_channels / tuned_groups), .block = $tuned_block,
]],

    tuned_sweep = "$(helper(include(tuned_sweep_text)))",
    tuned_sweep_text = [=[
$include(tuned_tile)
/* A window's way along a row. Each of its rows is some runs of bytes that follow each other. Places are in bytes. */
typedef struct $(prefix)_sweep {
    const uint8_t *weights;
    const uint32_t *starts;
    const $(prefix)_scaling *scaling;
    void (*add)($(prefix)_tile *tile), (*finish)($(prefix)_tile *tile);
    int32_t depth, channels, block; /* of a group */
    int32_t rows, runs, run, run_step;
    int32_t start, in_step, in_bytes, out_step;
    int32_t last_inside; /* where the last window starts that needs no padding */
    const int8_t *padding;
} $(prefix)_sweep;

/* Where the inputs from a place on are read. Shortens `count` so that all of them are padding, or none. */
static const int8_t *$(prefix)_source(const $(prefix)_sweep *sweep, const int8_t *row, int32_t at, int32_t *count) {
    if (!row || at >= sweep->in_bytes)
        return sweep->padding;
    const int32_t alike = at < 0 ? -at : sweep->in_bytes - at;
    if (alike < *count)
        *count = alike;
    return at < 0 ? sweep->padding : row + at;
}

/* Packs the windows that start at these places, and adds up each full chunk but the last. */
$(prefix)_apart static void $(prefix)_gather(const $(prefix)_sweep *sweep, $(prefix)_tile *tile,
        const int8_t *const *in, const int32_t places[3]) {
    const int is_inside = places[0] >= 0 && places[2] <= sweep->last_inside;
    $(prefix)_chunk *const chunk = &tile->chunk;
    chunk->count = chunk->low = chunk->high = 0;
    for (const int8_t *const *end = in + sweep->rows; in != end; in++) {
        for (int32_t run = 0; run < sweep->runs; run++) {
            for (int32_t at = run * sweep->run_step, stop = at + sweep->run, count; at < stop; at += count) {
                if (chunk->count == 64) {
                    $(prefix)_close(chunk, places[0] == places[1]);
                    sweep->add(tile);
                    tile->weights += 64;
                    chunk->count = chunk->low = chunk->high = 0;
                }
                const int8_t *from[3];
                count = stop - at < 64 - chunk->count ? stop - at : 64 - chunk->count;
                if (is_inside && *in) {
                    from[0] = *in + at + places[0];
                    from[1] = *in + at + places[1];
                    from[2] = *in + at + places[2];
                } else {
                    for (int k = 0; k < 3; k++)
                        from[k] = $(prefix)_source(sweep, *in, at + places[k], &count);
                }
                $(prefix)_pack(chunk, from, count);
            }
        }
    }
}

/* A tile that is short of pixels takes its last one again. */
$(prefix)_apart static void $(prefix)_sweep_row(const $(prefix)_sweep *sweep, const $(prefix)_call *call,
        int32_t group) {
    $(prefix)_tile tile;
    tile.depth = sweep->depth;
    tile.totals = call->scratch;
    tile.scaling = sweep->scaling;
    for (int32_t o = group * sweep->channels, end = o + sweep->channels; o < end; o += sweep->block) {
        tile.channels = end - o < sweep->block ? end - o : sweep->block;
        tile.starts = sweep->starts + o;
        tile.scale = sweep->scaling->scales + o * sweep->scaling->step;
        for (int32_t p = 0, last = call->pixels - 1; p <= last; p += 3) {
            int32_t places[3];
            places[0] = sweep->start + group * sweep->run + p * sweep->in_step;
            places[1] = places[0] + (p < last ? sweep->in_step : 0);
            places[2] = places[1] + (p + 1 < last ? sweep->in_step : 0);
            tile.out[0] = (uint8_t *)call->out + o + p * sweep->out_step;
            tile.out[1] = tile.out[0] + (p < last ? sweep->out_step : 0);
            tile.out[2] = tile.out[1] + (p + 1 < last ? sweep->out_step : 0);
            tile.weights = sweep->weights + o * sweep->depth;
            if (sweep->add)
                memset(tile.totals, 0, 3 * sizeof *tile.totals * (size_t)tile.channels);
            $(prefix)_gather(sweep, &tile, call->in, places);
            $(prefix)_close(&tile.chunk, p == last);
            sweep->finish(&tile);
        }
    }
}
]=],
  },
}
