/* Reads a TensorFlow Lite model into the graph that compile takes (docs/tflite.md). */
#pragma once

#include "core/call.h"

/* Whether the file carries the format's identifier. */
bool npr_is_tflite(npr_bytes file);

/* The model's first subgraph. Its constants point into `file`, which must last as long as the graph. */
npr_compile_request npr_read_tflite(npr_call *call, npr_bytes file);
