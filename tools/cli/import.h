/* What `compile` needs of a model. */
#pragma once

#include "cli/cli.h"

/* A .tflite gives the graph itself, and the other formats give its JSON. */
typedef struct cli_model {
    const npr_compile_request *graph;
    npr_bytes text;
} cli_model;

cli_model cli_read_model(npr_call *call, const cli_run *run, const char *path);

bool cli_is_onnx(const char *path);

/* An image of `size` bytes, with each named constant of the model's graph at its offset, dense and little-endian, and
 * zero elsewhere. It lasts until the innermost npr_try() ends. Fails, naming the constant, where the model lacks the
 * bytes. */
npr_bytes cli_constant_image(npr_call *call, const cli_run *run, const char *path, const char *const *names,
                             const int64_t *offsets, size_t count, int64_t size);
