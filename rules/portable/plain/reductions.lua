-- The plain kernels of pools, means and softmax.
return {
  facts = {
    op = {
      pool_name = "'max_pool' if type == 'MAX_POOL_2D' else 'average_pool'",
    },
  },
  templates = {
    -- Pools work on stored values, so their range has no zero point.
    pooling = "$(helper(include(pooling_text)))",
    pooling_text = [[
$include(finish)
typedef struct $(prefix)_pooling {
    int32_t height, width, stride_x, pad_left, in_width, channels;
    $(prefix)_range range;
} $(prefix)_pooling;
]],
    divide = "$(helper(include(divide_text)))",
    divide_text = [[
/* With halves away from zero. */
static int32_t $(prefix)_divide(int32_t total, int32_t count) {
    return (total > 0 ? total + count / 2 : total - count / 2) / count;
}
]],
    plain_pool = [[
$include(pool)
    static const $(prefix)_pooling pool = {
        .height = $kernel_height, .width = $kernel_width, .stride_x = $stride_x, .pad_left = $pad_left,
        .in_width = $in_width, .channels = $in_channels, .range = {.min = $out_min, .max = $out_max},
    };
    $(prefix)_$pool_name(&pool, call);
]],
    pool = "$(helper(include(pool_text)))",
    pool_text = [[
$include(pooling)
static void $(prefix)_$pool_name(const $(prefix)_pooling *pool, const $(prefix)_call *call) {
    int8_t *out = call->out;
    for (int32_t p = 0; p < call->pixels; p++) {
        const int32_t left = p * pool->stride_x - pool->pad_left, first = left < 0 ? 0 : left;
        const int32_t end = left + pool->width < pool->in_width ? left + pool->width : pool->in_width;
        for (int32_t c = 0; c < pool->channels; c++) {
$if(type == 'MAX_POOL_2D')
            int32_t most = INT8_MIN;
            for (int32_t i = 0; i < pool->height; i++)
                for (int32_t x = first; call->in[i] && x < end; x++)
                    if (call->in[i][x * pool->channels + c] > most)
                        most = call->in[i][x * pool->channels + c];
            *out++ = $(prefix)_finish(most, &pool->range);
$else
$include(divide)
            int32_t total = 0, count = 0;
            for (int32_t i = 0; i < pool->height; i++)
                for (int32_t x = first; call->in[i] && x < end; x++, count++)
                    total += call->in[i][x * pool->channels + c];
            *out++ = $(prefix)_finish($(prefix)_divide(total, count), &pool->range);
$end
        }
    }
}
]],

    add_row = "$(helper(include(add_row_text)))",
    add_row_text = [[
/* Adds a row to the total of each channel, which the first row starts. Gives those totals. */
static const int32_t *$(prefix)_add_row(const $(prefix)_call *call, int32_t channels) {
    int32_t *totals = call->scratch;
    for (int32_t c = 0; c < channels; c++) {
        int32_t total = call->row > 0 ? totals[c] : 0;
        for (int32_t p = 0; p < call->pixels; p++)
            total += call->in[0][p * channels + c];
        totals[c] = total;
    }
    return totals;
}
]],
    max_row = "$(helper(include(max_row_text)))",
    max_row_text = [[
/* Keeps the maximum of each channel, which the first row starts. Gives those maxima. */
static const int32_t *$(prefix)_max_row(const $(prefix)_call *call, int32_t channels) {
    int32_t *maxima = call->scratch;
    for (int32_t c = 0; c < channels; c++) {
        int32_t most = call->row > 0 ? maxima[c] : INT8_MIN;
        for (int32_t p = 0; p < call->pixels; p++)
            if (call->in[0][p * channels + c] > most)
                most = call->in[0][p * channels + c];
        maxima[c] = most;
    }
    return maxima;
}
]],
    plain_whole_image = [[
$if(type == 'MAX_POOL_2D')
$include(max_row)
    const int32_t *totals = $(prefix)_max_row(call, $in_channels);
$else
$include(add_row)
    const int32_t *totals = $(prefix)_add_row(call, $in_channels);
$end
$include(image_bytes)
]],
    -- After the last row, turns `totals` into the bytes of a global pool or a mean.
    image_bytes = [[
$include(finish)
    static const $(prefix)_range range = {.zero = $(0 if is_pool else out_zero), .min = $out_min, .max = $out_max};
    for (int32_t c = 0; call->row == $(in_height - 1) && c < $in_channels; c++)
$if(type == 'MEAN')
        call->out[c] = $include(mean_byte, total = 'totals[c]');
$elseif(type == 'MAX_POOL_2D')
        call->out[c] = $(prefix)_finish(totals[c], &range);
$else
$include(divide)
        call->out[c] = $(prefix)_finish($(prefix)_divide(totals[c], $(in_height * in_width)), &range);
$end
]],

    -- The byte of a mean, from the total of the stored values.
    mean_byte = "$include(rescale)$include(finish)$(prefix)_finish("
      .. "$(prefix)_rescale($total - ($(in_zero * reduced_count)), $(multipliers[0]), $(shifts[0])), &range)",
    plain_mean = [[
    static const $(prefix)_range range = $include(output_range);
    int8_t *out = call->out;
$for(a in range(data.rank) if a not in reduced_axes)
    for (int32_t i$a = 0; i$a < $(data.shape[a]); i$a++)
$end
    {
        int32_t total = 0;
$for(a in reduced_axes)
        for (int32_t i$a = 0; i$a < $(data.shape[a]); i$a++)
$end
            total += call->in[0][0$for(a in range(data.rank)) + i$a * $(data.strides[a])$end];
        *out++ = $include(mean_byte, total = 'total');
    }
]],

    plain_softmax = [[
$include(softmax)
    $(prefix)_softmax($(c_array(exponentials)), $in_channels, call);
]],
    reciprocal = "$(helper(include(reciprocal_text)))",
    reciprocal_text = [[
$include(rescale)
/* 1 / x for x from 1 to 2, both with 31 bits of fraction, by three of Newton's steps. */
static int32_t $(prefix)_reciprocal(uint32_t x) {
    const int32_t half = (int32_t)(x >> 1);
    int32_t guess = 1515870810 + $(prefix)_high_product(half, -1010580540);
    for (int step = 0; step < 3; step++)
        guess += 4 * $(prefix)_high_product(guess, (INT32_C(1) << 29) - $(prefix)_high_product(half, guess));
    return guess < INT32_C(1) << 30 ? 2 * guess : INT32_MAX;
}
]],
    softmax = "$(helper(include(softmax_text)))",
    softmax_text = [=[
$include(reciprocal)
/* `powers` has e to the power of each distance below the maximum, with 31 bits of fraction. */
static void $(prefix)_softmax(const int32_t *powers, int32_t channels, const $(prefix)_call *call) {
    const int8_t *x = call->in[0];
    int8_t *out = call->out;
    for (int32_t p = 0; p < call->pixels; p++, x += channels, out += channels) {
        int most = INT8_MIN;
        for (int32_t c = 0; c < channels; c++)
            most = x[c] > most ? x[c] : most;

        /* The total has 19 bits of fraction. From 512 on, every share rounds to nothing. */
        const uint32_t too_many = UINT32_C(512) << 19;
        uint32_t total = 0;
        for (int32_t c = 0; c < channels && total < too_many; c++)
            total += ((uint32_t)powers[most - x[c]] + 2048) >> 12;
        if (total >= too_many) {
            memset(out, INT8_MIN, (size_t)channels);
            continue;
        }
        int shift = -35;
        for (; total < UINT32_C(1) << 31; total <<= 1)
            shift++;
        const int32_t reciprocal = $(prefix)_reciprocal(total);

        for (int32_t c = 0; c < channels; c++) {
            const int32_t share = $(prefix)_rescale(powers[most - x[c]], reciprocal, shift);
            out[c] = (int8_t)(share > 255 ? INT8_MAX : share - 128);
        }
    }
}
]=],
  },
}
