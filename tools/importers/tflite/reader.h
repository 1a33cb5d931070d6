/* What the parts of the reader share: the graph so far, and the operator in hand. */
#pragma once

#include "core/checked.h"
#include "core/text.h"
#include "importers/tflite/flatbuffer.h"

enum { TFL_MAX_RANK = 16 };

typedef struct tfl_shape {
    size_t rank;
    int64_t dims[TFL_MAX_RANK];
} tfl_shape;

typedef struct tfl_numbers {
    const int64_t *items;
    size_t count;
} tfl_numbers;

/* Its name need not be unique until the graph is finished. */
typedef struct tfl_tensor {
    npr_tensor described;
    size_t index; /* in the reader's list, which starts with the file's tensors */
    int64_t elements;
    size_t element_bytes; /* 0 if an element is less than a byte */
    bool ready;           /* an op may read it by now */
} tfl_tensor;

/* NULL stands for an absent operand. */
typedef struct tfl_tensors {
    tfl_tensor **items;
    size_t count;
} tfl_tensors;

typedef NPR_LIST(npr_attribute) tfl_attributes;

/* An op of the graph. An operator of the file becomes any number of them. */
typedef struct tfl_op {
    const char *name, *type, *domain;
    tfl_tensors inputs, outputs;
    tfl_attributes attributes;
} tfl_op;

typedef struct tfl_reader {
    npr_call *call;
    fb_file file;
    fb_vector codes, buffers, stored_tensors;
    NPR_LIST(tfl_tensor *) tensors; /* the file's are NULL until they are used */
    NPR_LIST(tfl_op) ops;
} tfl_reader;

/* An operator of the file, while it is translated. */
typedef struct tfl_operator {
    tfl_reader *reader;
    npr_call *call;
    tfl_op op; /* as it would be if it were left as it is */
    size_t emitted;
} tfl_operator;

#define TFL_REFUSE(holder, ...) npr_fail((holder)->call, NPR_BAD_INPUT, __VA_ARGS__)

/* ---- tensors.c ---- */

/* The tensor with this index in the file, which is read at its first use. */
tfl_tensor *tfl_stored_tensor(tfl_reader *reader, int64_t index);

/* A new tensor with the type of `like`, and its quantisation if that has one scale. */
tfl_tensor *tfl_new_tensor(tfl_reader *reader, const char *name, const tfl_tensor *like, tfl_shape shape);

bool tfl_is(const tfl_tensor *tensor, const char *dtype);
tfl_shape tfl_shape_of(const tfl_tensor *tensor);
const char *tfl_shape_text(npr_call *call, tfl_shape shape);

/* Whether it is a constant of plain int32 or int64, as shapes, axes and bounds are. */
bool tfl_is_known(const tfl_tensor *tensor);
tfl_numbers tfl_values(tfl_reader *reader, const tfl_tensor *known);

/* Makes it a constant with these elements, each cut to the width of its type. */
void tfl_set_values(tfl_reader *reader, tfl_tensor *tensor, const int64_t *values);

/* ---- operators.c ---- */

void tfl_read_operator(tfl_reader *reader, fb_table stored, size_t index);

/* Requires from `least` to `most` inputs, of which the first `least` are present, and `outputs` outputs. */
void tfl_require_operands(const tfl_operator *source, size_t least, size_t most, size_t outputs);
void tfl_require_rank(const tfl_operator *source, const tfl_tensor *tensor, const char *role, size_t rank);

/* Requires that an output has this shape, but for axes of 1, which converters add and drop freely. */
void tfl_require_result(const tfl_operator *source, const tfl_tensor *output, tfl_shape shape);

/* An axis of a shape of this rank, which may be counted from the end. */
size_t tfl_axis(const tfl_operator *source, int64_t axis, size_t rank);

/* The values of an input that is known, which must be `count`. */
const int64_t *tfl_parameter(tfl_operator *source, size_t input, const char *role, size_t count);

/* Adds an op to the graph, or works it out now if it computes a shape. */
void tfl_emit(tfl_operator *source, tfl_op op);

/* ---- options.c ---- */

typedef enum tfl_option_kind {
    TFL_INT,
    TFL_BYTE,
    TFL_BOOL,
    TFL_FLOAT,
    TFL_ACTIVATION,
    TFL_PADDING,
    TFL_UNUSED
} tfl_option_kind;

typedef struct tfl_option {
    const char *name;
    tfl_option_kind kind;
    int64_t otherwise;
} tfl_option;

/* A table of options: its number in the schema's union, and its first fields in order of id. */
typedef struct tfl_options {
    unsigned type;
    tfl_option fields[8];
} tfl_options;

void tfl_set_integer(npr_call *call, tfl_op *op, const char *name, int64_t value);
void tfl_set_integers(npr_call *call, tfl_op *op, const char *name, const int64_t *values, size_t count);
void tfl_set_word(npr_call *call, tfl_op *op, const char *name, const char *word);

/* Gives the operator one attribute for each field. */
void tfl_read_options(tfl_operator *source, fb_table stored, const tfl_options *options);

/* NULL if the op has none of that name. */
const npr_attribute *tfl_attribute(const tfl_op *op, const char *name);

/* An integer that tfl_read_options() gave. */
int64_t tfl_option_value(const tfl_operator *source, const char *name);
bool tfl_option_is(const tfl_op *op, const char *name, const char *word);
void tfl_drop_option(tfl_operator *source, const char *name);

/* ---- builtins.c ---- */

/* Checks an operator and emits its ops. It gives false, having changed nothing, to leave the operator as it is. */
typedef bool tfl_translator(tfl_operator *source);

typedef struct tfl_builtin {
    const char *name;
    tfl_translator *translate;
    const tfl_options *options;
    const char *refusal;
} tfl_builtin;

/* NULL for a code that the schema does not have. */
const tfl_builtin *tfl_find_builtin(int64_t code);

/* ---- arithmetic.c ---- */

tfl_translator tfl_convolution, tfl_depthwise, tfl_transposed_convolution, tfl_fully_connected, tfl_pool, tfl_mean,
    tfl_resize, tfl_unary, tfl_binary, tfl_conversion;

tfl_shape tfl_broadcast_shape(const tfl_operator *source, tfl_shape a, tfl_shape b);

/* ---- moves.c and selections.c ---- */

tfl_translator tfl_reshape, tfl_concatenation, tfl_pack, tfl_transpose, tfl_depth_to_space, tfl_space_to_depth,
    tfl_tile, tfl_broadcast, tfl_pad, tfl_mirror_pad;
tfl_translator tfl_split, tfl_split_v, tfl_unpack, tfl_slice, tfl_strided_slice, tfl_reverse, tfl_gather;

/* An op of the standard domain with one input. */
tfl_op tfl_move(tfl_operator *source, const char *type, tfl_tensor *input);

/* Emits a move whose outputs have these shapes, and a Reshape for each output of the operator that has another. */
void tfl_finish_move(tfl_operator *source, tfl_op move, const tfl_shape *shapes);

/* ---- folding.c ---- */

tfl_translator tfl_fold_shape;

/* Makes the op's output a constant, if it is a short list of integers that follows from constants. */
bool tfl_fold(tfl_reader *reader, const tfl_op *op);

/* ---- finish.c ---- */

/* The graph, without what nothing needs, and with a name of its own for each tensor. */
npr_compile_request tfl_finish(tfl_reader *reader, tfl_tensors inputs, tfl_tensors outputs);

static inline tfl_tensors tfl_only(npr_call *call, tfl_tensor *tensor) {
    return (tfl_tensors){.items = npr_copy(call, &tensor, sizeof tensor), .count = 1};
}

/* NULL if it is absent. */
static inline tfl_tensor *tfl_input(const tfl_operator *source, size_t position) {
    return position < source->op.inputs.count ? source->op.inputs.items[position] : NULL;
}

static inline tfl_tensor *tfl_output(const tfl_operator *source) {
    return source->op.outputs.items[0];
}
