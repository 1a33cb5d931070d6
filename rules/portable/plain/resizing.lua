-- The plain kernels of the resizes. Where each row and column reads is worked out by the rules.
return {
  templates = {
    plain_nearest = [[
    const int32_t *columns = $(c_array(array(nearest_sources(2), 'int32')));
    for (int32_t p = 0; p < $out_width; p++)
        memcpy(call->out + p * $in_channels, call->in[0] + columns[p] * $in_channels, $in_channels);
]],

    plain_bilinear = [[
$include(interpolate)
    const int32_t *rows = $(c_array(array(bilinear_places(1), 'int32')));
    $(prefix)_interpolate(rows[call->row], $(c_array(array(bilinear_places(2), 'int32'))), $in_channels, call);
]],
    interpolate = "$(helper(include(interpolate_text)))",
    interpolate_text = [[
/* Places are in 1024ths of a pixel. A neighbour with no weight may lie outside the image, and is not read. */
static void $(prefix)_interpolate(int32_t row, const int32_t *columns, int32_t channels, const $(prefix)_call *call) {
    const int32_t down = row & 1023;
    const int8_t *upper = call->in[0], *lower = call->in[down > 0];
    int8_t *out = call->out;
    for (int32_t p = 0; p < call->pixels; p++) {
        const int32_t across = columns[p] & 1023, left = (columns[p] >> 10) * channels;
        const int32_t right = across > 0 ? left + channels : left;
        for (int32_t c = 0; c < channels; c++) {
            const int32_t above = upper[left + c] * (1024 - across) + upper[right + c] * across;
            const int32_t below = lower[left + c] * (1024 - across) + lower[right + c] * across;
            const int32_t sum = above * (1024 - down) + below * down;
            *out++ = (int8_t)((sum + (INT32_C(1) << 19) - (sum < 0)) >> 20);
        }
    }
}
]],
  },
}
