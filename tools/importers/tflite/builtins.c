/* The schema's builtin operators: what each is called, which options it has, and what becomes of it. */
#include "importers/tflite/reader.h"

// clang-format off
#define OPTION(type, field) {.name = #field, .kind = TFL_##type}
#define FACTOR(field) {.name = #field, .kind = TFL_INT, .otherwise = 1}

static const tfl_options convolution = {.type = 1, .fields = {
    OPTION(PADDING, padding), OPTION(INT, stride_w), OPTION(INT, stride_h), OPTION(ACTIVATION, activation),
    FACTOR(dilation_w), FACTOR(dilation_h)}};
static const tfl_options depthwise = {.type = 2, .fields = {
    OPTION(PADDING, padding), OPTION(INT, stride_w), OPTION(INT, stride_h), OPTION(UNUSED, depth_multiplier),
    OPTION(ACTIVATION, activation), FACTOR(dilation_w), FACTOR(dilation_h)}};
static const tfl_options transposed = {.type = 49, .fields = {
    OPTION(PADDING, padding), OPTION(INT, stride_w), OPTION(INT, stride_h), OPTION(ACTIVATION, activation)}};
static const tfl_options convolution_3d = {.type = 106, .fields = {
    OPTION(PADDING, padding), OPTION(INT, stride_d), OPTION(INT, stride_w), OPTION(INT, stride_h),
    OPTION(ACTIVATION, activation), FACTOR(dilation_d), FACTOR(dilation_w), FACTOR(dilation_h)}};
static const tfl_options pool = {.type = 5, .fields = {
    OPTION(PADDING, padding), OPTION(INT, stride_w), OPTION(INT, stride_h), OPTION(INT, filter_w),
    OPTION(INT, filter_h), OPTION(ACTIVATION, activation)}};
static const tfl_options fully_connected = {.type = 8, .fields = {
    OPTION(ACTIVATION, activation), OPTION(BYTE, weights_format), OPTION(BOOL, keep_num_dims),
    OPTION(BOOL, asymmetric_quantize_inputs)}};
static const tfl_options softmax = {.type = 9, .fields = {OPTION(FLOAT, beta)}};
static const tfl_options concatenation = {.type = 10, .fields = {OPTION(INT, axis), OPTION(ACTIVATION, activation)}};
static const tfl_options add = {.type = 11, .fields = {OPTION(ACTIVATION, activation)}};
static const tfl_options sub = {.type = 28, .fields = {OPTION(ACTIVATION, activation)}};
static const tfl_options mul = {.type = 21, .fields = {OPTION(ACTIVATION, activation)}};
static const tfl_options divide = {.type = 29, .fields = {OPTION(ACTIVATION, activation)}};
static const tfl_options l2_norm = {.type = 12, .fields = {OPTION(ACTIVATION, activation)}};
static const tfl_options response_norm = {.type = 13, .fields = {
    OPTION(INT, radius), OPTION(FLOAT, bias), OPTION(FLOAT, alpha), OPTION(FLOAT, beta)}};
static const tfl_options bilinear = {.type = 15, .fields = {
    OPTION(UNUSED, new_height), OPTION(UNUSED, new_width), OPTION(BOOL, align_corners),
    OPTION(BOOL, half_pixel_centers)}};
static const tfl_options nearest = {.type = 74, .fields = {
    OPTION(BOOL, align_corners), OPTION(BOOL, half_pixel_centers)}};
static const tfl_options space_to_depth = {.type = 19, .fields = {OPTION(INT, block_size)}};
static const tfl_options depth_to_space = {.type = 94, .fields = {OPTION(INT, block_size)}};
static const tfl_options gather = {.type = 23, .fields = {OPTION(INT, axis), OPTION(INT, batch_dims)}};
static const tfl_options reducer = {.type = 27, .fields = {OPTION(BOOL, keep_dims)}};
static const tfl_options strided_slice = {.type = 32, .fields = {
    OPTION(INT, begin_mask), OPTION(INT, end_mask), OPTION(INT, ellipsis_mask), OPTION(INT, new_axis_mask),
    OPTION(INT, shrink_axis_mask), OPTION(BOOL, offset)}};
static const tfl_options fake_quant = {.type = 58, .fields = {
    OPTION(FLOAT, min), OPTION(FLOAT, max), OPTION(INT, num_bits), OPTION(BOOL, narrow_range)}};
static const tfl_options pack = {.type = 59, .fields = {OPTION(UNUSED, values_count), OPTION(INT, axis)}};
static const tfl_options unpack = {.type = 64, .fields = {OPTION(UNUSED, num), OPTION(INT, axis)}};
static const tfl_options one_hot = {.type = 61, .fields = {OPTION(INT, axis)}};
static const tfl_options leaky_relu = {.type = 75, .fields = {OPTION(FLOAT, alpha)}};
static const tfl_options mirror_pad = {.type = 77, .fields = {OPTION(BYTE, mode)}};
static const tfl_options reverse_sequence = {.type = 87, .fields = {OPTION(INT, seq_dim), OPTION(INT, batch_dim)}};
static const tfl_options batch_matmul = {.type = 101, .fields = {
    OPTION(BOOL, adj_x), OPTION(BOOL, adj_y), OPTION(BOOL, asymmetric_quantize_inputs)}};
static const tfl_options cumsum = {.type = 102, .fields = {OPTION(BOOL, exclusive), OPTION(BOOL, reverse)}};
static const tfl_options gelu = {.type = 116, .fields = {OPTION(BOOL, approximate)}};
static const tfl_options lstm = {.type = 14, .fields = {
    OPTION(ACTIVATION, activation), OPTION(FLOAT, cell_clip), OPTION(FLOAT, proj_clip), OPTION(BYTE, kernel_type)}};
// clang-format on

static const char runs_subgraph[] = "it runs another subgraph, and control flow is not supported";
static const char keeps_state[] = "it uses a variable, and models that keep state are not supported";

static const tfl_builtin builtins[] = {
    [0] = {.name = "ADD", .translate = tfl_binary, .options = &add},
    [1] = {.name = "AVERAGE_POOL_2D", .translate = tfl_pool, .options = &pool},
    [2] = {.name = "CONCATENATION", .translate = tfl_concatenation, .options = &concatenation},
    [3] = {.name = "CONV_2D", .translate = tfl_convolution, .options = &convolution},
    [4] = {.name = "DEPTHWISE_CONV_2D", .translate = tfl_depthwise, .options = &depthwise},
    [5] = {.name = "DEPTH_TO_SPACE", .translate = tfl_depth_to_space, .options = &depth_to_space},
    [6] = {.name = "DEQUANTIZE", .translate = tfl_conversion},
    [7] = {.name = "EMBEDDING_LOOKUP"},
    [8] = {.name = "FLOOR"},
    [9] = {.name = "FULLY_CONNECTED", .translate = tfl_fully_connected, .options = &fully_connected},
    [10] = {.name = "HASHTABLE_LOOKUP"},
    [11] = {.name = "L2_NORMALIZATION", .options = &l2_norm},
    [12] = {.name = "L2_POOL_2D", .translate = tfl_pool, .options = &pool},
    [13] = {.name = "LOCAL_RESPONSE_NORMALIZATION", .options = &response_norm},
    [14] = {.name = "LOGISTIC", .translate = tfl_unary},
    [15] = {.name = "LSH_PROJECTION"},
    [16] = {.name = "LSTM", .options = &lstm},
    [17] = {.name = "MAX_POOL_2D", .translate = tfl_pool, .options = &pool},
    [18] = {.name = "MUL", .translate = tfl_binary, .options = &mul},
    [19] = {.name = "RELU", .translate = tfl_unary},
    [20] = {.name = "RELU_N1_TO_1", .translate = tfl_unary},
    [21] = {.name = "RELU6", .translate = tfl_unary},
    [22] = {.name = "RESHAPE", .translate = tfl_reshape},
    [23] = {.name = "RESIZE_BILINEAR", .translate = tfl_resize, .options = &bilinear},
    [24] = {.name = "RNN"},
    [25] = {.name = "SOFTMAX", .translate = tfl_unary, .options = &softmax},
    [26] = {.name = "SPACE_TO_DEPTH", .translate = tfl_space_to_depth, .options = &space_to_depth},
    [27] = {.name = "SVDF"},
    [28] = {.name = "TANH", .translate = tfl_unary},
    [29] = {.name = "CONCAT_EMBEDDINGS"},
    [30] = {.name = "SKIP_GRAM"},
    [31] = {.name = "CALL", .refusal = runs_subgraph},
    [32] = {.name = "CUSTOM"},
    [33] = {.name = "EMBEDDING_LOOKUP_SPARSE"},
    [34] = {.name = "PAD", .translate = tfl_pad},
    [35] = {.name = "UNIDIRECTIONAL_SEQUENCE_RNN"},
    [36] = {.name = "GATHER", .translate = tfl_gather, .options = &gather},
    [37] = {.name = "BATCH_TO_SPACE_ND"},
    [38] = {.name = "SPACE_TO_BATCH_ND"},
    [39] = {.name = "TRANSPOSE", .translate = tfl_transpose},
    [40] = {.name = "MEAN", .translate = tfl_mean, .options = &reducer},
    [41] = {.name = "SUB", .translate = tfl_binary, .options = &sub},
    [42] = {.name = "DIV", .options = &divide},
    [43] = {.name = "SQUEEZE", .translate = tfl_reshape},
    [44] = {.name = "UNIDIRECTIONAL_SEQUENCE_LSTM"},
    [45] = {.name = "STRIDED_SLICE", .translate = tfl_strided_slice, .options = &strided_slice},
    [46] = {.name = "BIDIRECTIONAL_SEQUENCE_RNN"},
    [47] = {.name = "EXP"},
    [48] = {.name = "TOPK_V2"},
    [49] = {.name = "SPLIT", .translate = tfl_split},
    [50] = {.name = "LOG_SOFTMAX"},
    [51] = {.name = "DELEGATE"},
    [52] = {.name = "BIDIRECTIONAL_SEQUENCE_LSTM"},
    [53] = {.name = "CAST"},
    [54] = {.name = "PRELU", .translate = tfl_binary},
    [55] = {.name = "MAXIMUM", .translate = tfl_binary},
    [56] = {.name = "ARG_MAX"},
    [57] = {.name = "MINIMUM", .translate = tfl_binary},
    [58] = {.name = "LESS"},
    [59] = {.name = "NEG"},
    [60] = {.name = "PADV2", .translate = tfl_pad},
    [61] = {.name = "GREATER"},
    [62] = {.name = "GREATER_EQUAL"},
    [63] = {.name = "LESS_EQUAL"},
    [64] = {.name = "SELECT"},
    [65] = {.name = "SLICE", .translate = tfl_slice},
    [66] = {.name = "SIN"},
    [67] = {.name = "TRANSPOSE_CONV", .translate = tfl_transposed_convolution, .options = &transposed},
    [68] = {.name = "SPARSE_TO_DENSE"},
    [69] = {.name = "TILE", .translate = tfl_tile},
    [70] = {.name = "EXPAND_DIMS", .translate = tfl_reshape},
    [71] = {.name = "EQUAL"},
    [72] = {.name = "NOT_EQUAL"},
    [73] = {.name = "LOG"},
    [74] = {.name = "SUM", .options = &reducer},
    [75] = {.name = "SQRT"},
    [76] = {.name = "RSQRT"},
    [77] = {.name = "SHAPE", .translate = tfl_fold_shape},
    [78] = {.name = "POW"},
    [79] = {.name = "ARG_MIN"},
    [80] = {.name = "FAKE_QUANT", .options = &fake_quant},
    [81] = {.name = "REDUCE_PROD", .options = &reducer},
    [82] = {.name = "REDUCE_MAX", .options = &reducer},
    [83] = {.name = "PACK", .translate = tfl_pack, .options = &pack},
    [84] = {.name = "LOGICAL_OR"},
    [85] = {.name = "ONE_HOT", .options = &one_hot},
    [86] = {.name = "LOGICAL_AND"},
    [87] = {.name = "LOGICAL_NOT"},
    [88] = {.name = "UNPACK", .translate = tfl_unpack, .options = &unpack},
    [89] = {.name = "REDUCE_MIN", .options = &reducer},
    [90] = {.name = "FLOOR_DIV"},
    [91] = {.name = "REDUCE_ANY", .options = &reducer},
    [92] = {.name = "SQUARE"},
    [93] = {.name = "ZEROS_LIKE"},
    [94] = {.name = "FILL"},
    [95] = {.name = "FLOOR_MOD"},
    [96] = {.name = "RANGE"},
    [97] = {.name = "RESIZE_NEAREST_NEIGHBOR", .translate = tfl_resize, .options = &nearest},
    [98] = {.name = "LEAKY_RELU", .translate = tfl_unary, .options = &leaky_relu},
    [99] = {.name = "SQUARED_DIFFERENCE"},
    [100] = {.name = "MIRROR_PAD", .translate = tfl_mirror_pad, .options = &mirror_pad},
    [101] = {.name = "ABS"},
    [102] = {.name = "SPLIT_V", .translate = tfl_split_v},
    [103] = {.name = "UNIQUE"},
    [104] = {.name = "CEIL"},
    [105] = {.name = "REVERSE_V2", .translate = tfl_reverse},
    [106] = {.name = "ADD_N"},
    [107] = {.name = "GATHER_ND"},
    [108] = {.name = "COS"},
    [109] = {.name = "WHERE"},
    [110] = {.name = "RANK"},
    [111] = {.name = "ELU"},
    [112] = {.name = "REVERSE_SEQUENCE", .options = &reverse_sequence},
    [113] = {.name = "MATRIX_DIAG"},
    [114] = {.name = "QUANTIZE", .translate = tfl_conversion},
    [115] = {.name = "MATRIX_SET_DIAG"},
    [116] = {.name = "ROUND"},
    [117] = {.name = "HARD_SWISH", .translate = tfl_unary},
    [118] = {.name = "IF", .refusal = runs_subgraph},
    [119] = {.name = "WHILE", .refusal = runs_subgraph},
    [120] = {.name = "NON_MAX_SUPPRESSION_V4"},
    [121] = {.name = "NON_MAX_SUPPRESSION_V5"},
    [122] = {.name = "SCATTER_ND"},
    [123] = {.name = "SELECT_V2"},
    [124] = {.name = "DENSIFY"},
    [125] = {.name = "SEGMENT_SUM"},
    [126] = {.name = "BATCH_MATMUL", .options = &batch_matmul},
    [127] = {.name = "PLACEHOLDER_FOR_GREATER_OP_CODES"},
    [128] = {.name = "CUMSUM", .options = &cumsum},
    [129] = {.name = "CALL_ONCE", .refusal = runs_subgraph},
    [130] = {.name = "BROADCAST_TO", .translate = tfl_broadcast},
    [131] = {.name = "RFFT2D"},
    [132] = {.name = "CONV_3D", .options = &convolution_3d},
    [133] = {.name = "IMAG"},
    [134] = {.name = "REAL"},
    [135] = {.name = "COMPLEX_ABS"},
    [136] = {.name = "HASHTABLE"},
    [137] = {.name = "HASHTABLE_FIND"},
    [138] = {.name = "HASHTABLE_IMPORT"},
    [139] = {.name = "HASHTABLE_SIZE"},
    [140] = {.name = "REDUCE_ALL", .options = &reducer},
    [141] = {.name = "CONV_3D_TRANSPOSE", .options = &convolution_3d},
    [142] = {.name = "VAR_HANDLE", .refusal = keeps_state},
    [143] = {.name = "READ_VARIABLE", .refusal = keeps_state},
    [144] = {.name = "ASSIGN_VARIABLE", .refusal = keeps_state},
    [145] = {.name = "BROADCAST_ARGS"},
    [146] = {.name = "RANDOM_STANDARD_NORMAL"},
    [147] = {.name = "BUCKETIZE"},
    [148] = {.name = "RANDOM_UNIFORM"},
    [149] = {.name = "MULTINOMIAL"},
    [150] = {.name = "GELU", .options = &gelu},
    [151] = {.name = "DYNAMIC_UPDATE_SLICE"},
    [152] = {.name = "RELU_0_TO_1"},
    [153] = {.name = "UNSORTED_SEGMENT_PROD"},
    [154] = {.name = "UNSORTED_SEGMENT_MAX"},
    [155] = {.name = "UNSORTED_SEGMENT_SUM"},
    [156] = {.name = "ATAN2"},
    [157] = {.name = "UNSORTED_SEGMENT_MIN"},
    [158] = {.name = "SIGN"},
    [159] = {.name = "BITCAST"},
    [160] = {.name = "BITWISE_XOR"},
    [161] = {.name = "RIGHT_SHIFT"},
    [162] = {.name = "STABLEHLO_LOGISTIC"},
    [163] = {.name = "STABLEHLO_ADD"},
    [164] = {.name = "STABLEHLO_DIVIDE"},
    [165] = {.name = "STABLEHLO_MULTIPLY"},
    [166] = {.name = "STABLEHLO_MAXIMUM"},
    [167] = {.name = "STABLEHLO_RESHAPE"},
    [168] = {.name = "STABLEHLO_CLAMP"},
    [169] = {.name = "STABLEHLO_CONCATENATE"},
    [170] = {.name = "STABLEHLO_BROADCAST_IN_DIM"},
    [171] = {.name = "STABLEHLO_CONVOLUTION"},
    [172] = {.name = "STABLEHLO_SLICE"},
    [173] = {.name = "STABLEHLO_CUSTOM_CALL"},
    [174] = {.name = "STABLEHLO_REDUCE", .refusal = runs_subgraph},
    [175] = {.name = "STABLEHLO_ABS"},
    [176] = {.name = "STABLEHLO_AND"},
    [177] = {.name = "STABLEHLO_COSINE"},
    [178] = {.name = "STABLEHLO_EXPONENTIAL"},
    [179] = {.name = "STABLEHLO_FLOOR"},
    [180] = {.name = "STABLEHLO_LOG"},
    [181] = {.name = "STABLEHLO_MINIMUM"},
    [182] = {.name = "STABLEHLO_NEGATE"},
    [183] = {.name = "STABLEHLO_OR"},
    [184] = {.name = "STABLEHLO_POWER"},
    [185] = {.name = "STABLEHLO_REMAINDER"},
    [186] = {.name = "STABLEHLO_RSQRT"},
    [187] = {.name = "STABLEHLO_SELECT"},
    [188] = {.name = "STABLEHLO_SUBTRACT"},
    [189] = {.name = "STABLEHLO_TANH"},
    [190] = {.name = "STABLEHLO_SCATTER", .refusal = runs_subgraph},
    [191] = {.name = "STABLEHLO_COMPARE"},
    [192] = {.name = "STABLEHLO_CONVERT"},
    [193] = {.name = "STABLEHLO_DYNAMIC_SLICE"},
    [194] = {.name = "STABLEHLO_DYNAMIC_UPDATE_SLICE"},
    [195] = {.name = "STABLEHLO_PAD"},
    [196] = {.name = "STABLEHLO_IOTA"},
    [197] = {.name = "STABLEHLO_DOT_GENERAL"},
    [198] = {.name = "STABLEHLO_REDUCE_WINDOW", .refusal = runs_subgraph},
    [199] = {.name = "STABLEHLO_SORT", .refusal = runs_subgraph},
    [200] = {.name = "STABLEHLO_WHILE", .refusal = runs_subgraph},
    [201] = {.name = "STABLEHLO_GATHER"},
    [202] = {.name = "STABLEHLO_TRANSPOSE"},
    [203] = {.name = "DILATE"},
    [204] = {.name = "STABLEHLO_RNG_BIT_GENERATOR"},
    [205] = {.name = "REDUCE_WINDOW"},
    [206] = {.name = "STABLEHLO_COMPOSITE", .refusal = runs_subgraph},
    [207] = {.name = "STABLEHLO_SHIFT_LEFT"},
    [208] = {.name = "STABLEHLO_CBRT"},
    [209] = {.name = "STABLEHLO_CASE", .refusal = runs_subgraph},
};

const tfl_builtin *tfl_find_builtin(int64_t code) {
    return (uint64_t)code < NPR_COUNT(builtins) ? &builtins[code] : NULL;
}
