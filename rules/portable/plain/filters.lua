-- The plain kernels of the ops with weights.
return {
  templates = {
    weighting = "$(helper(include(weighting_text)))",
    weighting_text = [[
$include(rescale)
$include(finish)
/* What every op with weights has. */
typedef struct $(prefix)_weighting {
    const int8_t *weights;
    const int32_t *biases, *multipliers;
    const int8_t *shifts;
    int32_t in_channels, out_channels;
    int16_t per_channel; /* 0 if all channels have the first multiplier and shift */
    int16_t in_zero, weight_zero;
    $(prefix)_range range;
} $(prefix)_weighting;

/* The byte of output channel o, from its sum of products. */
static int8_t $(prefix)_channel_byte(const $(prefix)_weighting *layer, int32_t o, int32_t sum) {
    const int32_t k = layer->per_channel ? o : 0;
    sum = (int32_t)((uint32_t)sum + (uint32_t)layer->biases[o]);
    return $(prefix)_finish($(prefix)_rescale(sum, layer->multipliers[k], layer->shifts[k]), &layer->range);
}
]],
    weighting_fields = [[
$let(kept = out_channels if per_channel else 1)
.weights = $(c_array(weights)), .biases = $(c_array(biases)),
.multipliers = $(c_array(array(multipliers[:kept], 'int32'))), .shifts = $(c_array(array(shifts[:kept], 'int8'))),
.in_channels = $in_channels, .out_channels = $out_channels, .per_channel = $(1 if per_channel else 0),
.in_zero = $in_zero, .weight_zero = $weight_zero, .range = $include(output_range),
]],

    dot = "$(helper(include(dot_text)))",
    dot_text = [[
$include(weighting)
static int32_t $(prefix)_dot(const $(prefix)_weighting *layer, const int8_t *x, const int8_t *weights, int32_t count) {
    const int32_t in_zero = layer->in_zero, weight_zero = layer->weight_zero;
    int32_t sum = 0;
    for (int32_t i = 0; i < count; i++)
        sum += (x[i] - in_zero) * (weights[i] - weight_zero);
    return sum;
}
]],

    filter = "$(helper(include(filter_text)))",
    filter_text = [[
$include(weighting)
typedef struct $(prefix)_filter {
    $(prefix)_weighting layer;
    int32_t height, width, stride_y, stride_x, dilation_x, pad_top, pad_left;
    int32_t in_width, groups;
} $(prefix)_filter;
]],
    -- A pointwise convolution may get any number of pixels as its row.
    filter_constant = [[
$include(filter)
    static const $(prefix)_filter filter = {
        .layer = {
            $include(weighting_fields)
        },
        .height = $kernel_height, .width = $kernel_width, .stride_y = $stride_y, .stride_x = $stride_x, $\
.dilation_x = $dilation_x,
        .pad_top = $pad_top, .pad_left = $pad_left, .in_width = $(pixel_count if pointwise else in_width), $\
.groups = $groups,
    };
]],

    plain_convolution = [[
$include(filter_constant)
$include(convolve)
    $(prefix)_convolve(&filter, call);
]],
    convolve = "$(helper(include(convolve_text)))",
    convolve_text = [[
$include(dot)
/* The weights are [output channel][row][column][input channel of the group]. */
static void $(prefix)_convolve(const $(prefix)_filter *filter, const $(prefix)_call *call) {
    const $(prefix)_weighting *layer = &filter->layer;
    const int32_t depth = layer->in_channels / filter->groups, group_outputs = layer->out_channels / filter->groups;
    int8_t *out = call->out;
    for (int32_t p = 0; p < call->pixels; p++) {
        const int8_t *weights = layer->weights;
        for (int32_t o = 0, first = 0; first < layer->in_channels; first += depth) {
            for (const int32_t end = o + group_outputs; o < end; o++) {
                int32_t sum = 0;
                for (int32_t i = 0; i < filter->height; i++) {
                    int32_t x = p * filter->stride_x - filter->pad_left;
                    for (int32_t j = 0; j < filter->width; j++, x += filter->dilation_x, weights += depth)
                        if (call->in[i] && x >= 0 && x < filter->in_width)
                            sum += $(prefix)_dot(layer, call->in[i] + x * layer->in_channels + first, weights, depth);
                }
                *out++ = $(prefix)_channel_byte(layer, o, sum);
            }
        }
    }
}
]],

    plain_depthwise = [[
$include(filter_constant)
$include(depthwise)
    $(prefix)_depthwise(&filter, call);
]],
    depthwise = "$(helper(include(depthwise_text)))",
    depthwise_text = [[
/* The weights are [row][column][output channel]. */
static void $(prefix)_depthwise(const $(prefix)_filter *filter, const $(prefix)_call *call) {
    const $(prefix)_weighting *layer = &filter->layer;
    const int32_t multiplier = layer->out_channels / layer->in_channels;
    int8_t *out = call->out;
    for (int32_t p = 0; p < call->pixels; p++) {
        for (int32_t o = 0, c = 0; c < layer->in_channels; c++) {
            for (const int32_t end = o + multiplier; o < end; o++) {
                int32_t sum = 0, tap = o;
                for (int32_t i = 0; i < filter->height; i++) {
                    int32_t x = p * filter->stride_x - filter->pad_left;
                    for (int32_t j = 0; j < filter->width; j++, x += filter->dilation_x, tap += layer->out_channels)
                        if (call->in[i] && x >= 0 && x < filter->in_width)
                            sum += (call->in[i][x * layer->in_channels + c] - layer->in_zero) * layer->weights[tap];
                }
                *out++ = $(prefix)_channel_byte(layer, o, sum);
            }
        }
    }
}
]],

    plain_transposed = [[
$include(filter_constant)
$include(convolve_transposed)
    $(prefix)_convolve_transposed(&filter, call);
]],
    convolve_transposed = "$(helper(include(convolve_transposed_text)))",
    convolve_transposed_text = [[
$include(dot)
/* Each output gathers the taps that land on it. They are a stride apart, and the first comes from the last input. */
static void $(prefix)_convolve_transposed(const $(prefix)_filter *filter, const $(prefix)_call *call) {
    const $(prefix)_weighting *layer = &filter->layer;
    const int32_t depth = layer->in_channels, last_row = (filter->height - 1) / filter->stride_y;
    const int32_t first_i = (call->row + filter->pad_top) % filter->stride_y;
    int8_t *out = call->out;
    for (int32_t p = filter->pad_left; p < filter->pad_left + call->pixels; p++) {
        const int32_t last_x = p / filter->stride_x, first_j = p % filter->stride_x;
        for (int32_t o = 0; o < layer->out_channels; o++) {
            int32_t sum = 0;
            for (int32_t i = first_i, y = last_row; i < filter->height; i += filter->stride_y, y--) {
                const int8_t *weights = layer->weights + (o * filter->height + i) * filter->width * depth;
                for (int32_t j = first_j, x = last_x; j < filter->width && x >= 0; j += filter->stride_x, x--)
                    if (call->in[y] && x < filter->in_width)
                        sum += $(prefix)_dot(layer, call->in[y] + x * depth, weights + j * depth, depth);
            }
            *out++ = $(prefix)_channel_byte(layer, o, sum);
        }
    }
}
]],

    dense_constant = [[
$include(dot)
    static const $(prefix)_weighting layer = {
        $include(weighting_fields)
    };
]],
    plain_dense = [[
$include(dense_constant)
$include(dense)
    $(prefix)_dense(&layer, call);
]],
    dense = "$(helper(include(dense_text)))",
    dense_text = [[
static void $(prefix)_dense(const $(prefix)_weighting *layer, const $(prefix)_call *call) {
    const int32_t depth = layer->in_channels;
    const int8_t *x = call->in[0];
    int8_t *out = call->out;
    for (int32_t p = 0; p < call->pixels; p++, x += depth)
        for (int32_t o = 0; o < layer->out_channels; o++)
            *out++ = $(prefix)_channel_byte(layer, o, $(prefix)_dot(layer, x, layer->weights + o * depth, depth));
}
]],

    plain_dense_rows = [[
$include(dense_constant)
$include(dense_rows)
    $(prefix)_dense_rows(&layer, $(data.image_row_bytes), call);
]],
    dense_rows = "$(helper(include(dense_rows_text)))",
    dense_rows_text = [[
/* Takes the input a row of `length` values at a time. */
static void $(prefix)_dense_rows(const $(prefix)_weighting *layer, int32_t length, const $(prefix)_call *call) {
    const int32_t done = call->row * length;
    int32_t *totals = call->scratch;
    for (int32_t o = 0; o < layer->out_channels; o++) {
        const int8_t *weights = layer->weights + o * layer->in_channels + done;
        totals[o] = (done > 0 ? totals[o] : 0) + $(prefix)_dot(layer, call->in[0], weights, length);
        if (done + length == layer->in_channels)
            call->out[o] = $(prefix)_channel_byte(layer, o, totals[o]);
    }
}
]],
  },
}
