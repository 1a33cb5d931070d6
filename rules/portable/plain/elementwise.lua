-- The plain kernels that work element by element. Each reads an element before it writes that one.
return {
  facts = {
    op = {
      pair_name = [[ ['add', 'subtract', 'multiply', 'maximum', 'minimum', 'prelu']
        [position(['ADD', 'SUB', 'MUL', 'MAXIMUM', 'MINIMUM', 'PRELU'], type)] ]],
    },
  },
  templates = {
    plain_pairwise = [[
$include(pairwise)
    static const $(prefix)_pair pair = {
        .channels = $out_channels, .pixel_steps = {$pixel_steps}, .channel_steps = {$channel_steps},
$if(not ignores_scales)
        .multipliers = {$multipliers}, .shifts = {$shifts},
        .zeros = {$zero_points_in}, .range = $include(output_range),
$end
    };
$include(pairwise_runs, opening = prefix + '_' + pair_name + '(&pair, ')
]],
    -- Calls a function for each run of pixels. Its `opening` is all that comes before the inputs.
    pairwise_runs = [[
$if(outer_rank == 0)
    $(opening)call->in[0], call->in[1], call->out, call->pixels);
$else
    int8_t *out = call->out;
$for(a in range(outer_rank))
    for (int32_t i$a = 0; i$a < $(joint_shape[a]); i$a++)
$end
    {
$for(x in inputs)
        const int8_t *in$(x.index) = call->in[$(x.index)]$\
$for(a in range(outer_rank)) + i$a * $(x.broadcast_steps[a])$end;
$end
        $(opening)in0, in1, out, $inner_pixels);
        out += $(inner_pixels * out_channels);
    }
$end
]],
    pair = "$(helper(include(pair_text)))",
    pair_text = [[
$include(finish)
/* An op with two operands. A step is 0 where the operand is broadcast. */
typedef struct $(prefix)_pair {
    int32_t channels, pixel_steps[2], channel_steps[2];
    int32_t multipliers[3];
    int8_t shifts[3], zeros[2];
    $(prefix)_range range;
} $(prefix)_pair;
]],
    pairwise = "$(helper(include(pairwise_text)))",
    pairwise_text = [=[
$include(pair)
static void $(prefix)_$pair_name(const $(prefix)_pair *pair, const int8_t *first, const int8_t *second, int8_t *out,
        int32_t pixels) {
    for (int32_t p = 0; p < pixels; p++) {
        for (int32_t c = 0; c < pair->channels; c++) {
            int32_t a = first[p * pair->pixel_steps[0] + c * pair->channel_steps[0]] - pair->zeros[0];
            int32_t b = second[p * pair->pixel_steps[1] + c * pair->channel_steps[1]] - pair->zeros[1];
$if(ignores_scales)
            *out++ = (int8_t)(a $('>' if type == 'MAXIMUM' else '<') b ? a : b);
$else
$include(rescale)
$if(type == 'MUL')
            const int32_t value = $include(by_pair, x = 'a * b', k = 0);
$elseif(type == 'PRELU')
            const int32_t value = a >= 0 ? $include(by_pair, x = 'a', k = 0)
                                         : $include(by_pair, x = 'a * b', k = 1);
$else
            a = $include(by_pair, x = 'a * (INT32_C(1) << 20)', k = 0);
            b = $include(by_pair, x = 'b * (INT32_C(1) << 20)', k = 1);
            const int32_t value = $include(by_pair, x = 'a + b' if type == 'ADD' else 'a - b', k = 2);
$end
            *out++ = $(prefix)_finish(value, &pair->range);
$end
        }
    }
}
]=],
    by_pair = "$(prefix)_rescale($x, pair->multipliers[$k], pair->shifts[$k])",

    plain_lookup = [[
$include(look_up)
    const int8_t *table = $(c_array(reinterpret(lookup_table, 'int8')));
    $(prefix)_look_up(table, call->in[0], call->out, call->pixels * $out_channels);
]],
    look_up = "$(helper(include(look_up_text)))",
    look_up_text = [=[
static void $(prefix)_look_up(const int8_t *table, const int8_t *in, int8_t *out, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        out[i] = table[(uint8_t)in[i]];
}
]=],

    plain_quantize = [[
$include(finish)
$include(steps_of_float)
    static const $(prefix)_range range = $include(output_range);
    for (int32_t i = 0; i < call->pixels * $out_channels; i++)
        call->out[i] = $(prefix)_finish($(prefix)_steps_of_float(call->in[0] + 4 * i, $(result.scale)f), &range);
]],
    steps_of_float = "$(helper(include(steps_of_float_text)))",
    steps_of_float_text = [[
/* The float at this address over the scale, with halves away from zero. It must be a true division. What is too large
 * for any byte stops at 512, and what is not a number counts as too low. */
static int32_t $(prefix)_steps_of_float(const int8_t *address, float scale) {
    float value;
    memcpy(&value, address, sizeof value);
    value /= scale;
    if (value > 512)
        return 512;
    if (!(value > -512))
        return -512;
    const int32_t halves = (int32_t)(2 * value);
    return (halves + (halves > 0) - (halves < 0)) / 2;
}
]],
    plain_dequantize = [[
    for (int32_t i = 0; i < call->pixels * $out_channels; i++) {
        const float value = (float)(($(data.ctype))call->in[0][i] - ($in_zero)) * $(data.scale)f;
        memcpy(call->out + 4 * i, &value, sizeof value);
    }
]],
  },
}
