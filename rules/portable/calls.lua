-- The C around the kernels: their types and constants, and the loops that call them for whole tensors.
return {
  templates = {
    definition_entry = [[
$if(kind == 'array')

static const union {
    $(c_type(data.dtype)) items[$(data.elements)];
    int32_t alignment;
} $(prefix)_array_$number = {{
    $data
}};
$elseif(kind == 'helper')

$text$\
$elseif(kind == 'kernel')

static void $(prefix)_kernel_$number(const $(prefix)_call *call) {
$text$\
}
$end
]],

    kernel_heading = "    /* $(identifier(type)) */\n",

    call_type = "$(helper(include(call_type_text)))",
    call_type_text = [[
/* What a kernel is given. No two rows need follow each other in memory. */
typedef struct $(prefix)_call {
    const int8_t *const *in; /* the rows that it reads; NULL for one in the padding */
    int8_t *out;             /* the row that it writes */
    void *scratch;
    int32_t row;    /* the number of that row in its image */
    int32_t pixels; /* how many it has */
} $(prefix)_call;

typedef void $(prefix)_kernel(const $(prefix)_call *call);
]],

    walk_window = "$(helper(include(walk_window_text)))",
    walk_window_text = [[
typedef struct $(prefix)_window {
    $(prefix)_kernel *kernel;
    const int32_t *starts; /* the first input row for each output row, where no stride gives that */
    int32_t images, in_height, out_height, out_width, in_row_bytes, out_row_bytes;
    int32_t size, stride, dilation, pad;
} $(prefix)_window;

/* Calls a kernel for each output row. `rows` has room for the addresses of a window's rows. */
static void $(prefix)_walk_window(const $(prefix)_window *window, const int8_t *image, int8_t *out, void *scratch,
                              const int8_t **rows) {
    $(prefix)_call call = {.in = rows, .out = out, .scratch = scratch, .pixels = window->out_width};
    for (int32_t n = 0; n < window->images; n++, image += window->in_height * window->in_row_bytes) {
        for (call.row = 0; call.row < window->out_height; call.row++, call.out += window->out_row_bytes) {
            int32_t y = window->starts ? window->starts[call.row] : call.row * window->stride - window->pad;
            for (int32_t k = 0; k < window->size; k++, y += window->dilation)
                rows[k] = y >= 0 && y < window->in_height ? image + y * window->in_row_bytes : NULL;
            window->kernel(&call);
        }
    }
}
]],

    -- An op's step of the run. Its places are those of the output, the inputs and the workspaces.
    kernel_step = [[
$include(call_type)
    int8_t *const out = $(prefix)_locate(spaces, places[0]);
$if(workspace_bytes > 0)
    void *const scratch = $(prefix)_locate(spaces, places[$(place_count - 1)]);
$else
    void *const scratch = NULL;
$end
$if(kernel_walk == 'window')
$include(window_step)
$elseif(kernel_walk == 'sums')
$include(sums_step)
$else
    const int8_t *const in[] = {$(list(include(input_address, k = x.index) for x in tensor_inputs))};
    const $(prefix)_call call = {.in = in, .out = out, .scratch = scratch, .pixels = $pixel_count};
    $(prefix)_kernel_$kernel_number(&call);
$end
]],
    input_address = "$(prefix)_locate(spaces, places[$(k + 1)])",
    window_step = [[
$include(walk_window)
    static const $(prefix)_window window = {
        .kernel = $(prefix)_kernel_$kernel_number,
$if(#window_starts > 0)
        .starts = $(c_array(array(window_starts, 'int32'))),
$end
        .images = $batch, .in_height = $in_height, .out_height = $out_height, .out_width = $out_width,
        .in_row_bytes = $(data.image_row_bytes), .out_row_bytes = $(result.image_row_bytes),
        .size = $window_size, .stride = $window_stride, .dilation = $window_dilation, .pad = $window_pad,
    };
$if(rows_in_arena)
    const int8_t **rows = (void *)((char *)scratch + $(align(kernel_scratch, 8)));
$else
    const int8_t *rows[$window_size];
$end
    $(prefix)_walk_window(&window, $include(input_address, k = 0), out, scratch, rows);
]],
    sums_step = [[
    const int8_t *row = $include(input_address, k = 0);
    $(prefix)_call call = {.in = &row, .out = out, .scratch = scratch, .pixels = $in_width};
    for (int32_t n = 0; n < $batch; n++, call.out += $(result.bytes / batch))
        for (call.row = 0; call.row < $in_height; call.row++, row += $(data.image_row_bytes))
            $(prefix)_kernel_$kernel_number(&call);
]],
  },
}
