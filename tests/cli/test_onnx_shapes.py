"""Shapes of single ops. Where ONNX Runtime is installed, it runs the same cases."""

import pytest
from onnx_models import INT32, Imported, array, helper, info, node, np, save

# Inputs are "TYPE:SHAPE" with float32 as the default, "-" for an absent one, or an array for a constant.
# Outputs are the same, with "<" before a bounded one.
TYPES = {"": "float32", "u8": "uint8", "i8": "int8", "i32": "int32", "i64": "int64", "b": "bool", "f16": "float16",
         "i16": "int16"}
HEADS = {"num_heads": 2}
GROUPS = {"num_heads": 4, "kv_num_heads": 2}


def i32(*values):
    return np.array(values, "int32")


def i64(*values):
    return np.array(values, "int64")


def f32(*values):
    return np.array(values, "float32")


CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear"}
STANDARD = [
    ("ConvTranspose", ["1x1x7x5", "1x1x3x3"], {"auto_pad": "SAME_UPPER", "strides": [2, 2], "output_padding": [1, 1]},
     ["1x1x14x10"]),
    ("ConvTranspose", ["1x1x7x5", "1x1x1x1"], {"auto_pad": "SAME_LOWER", "strides": [2, 3]}, ["<1x1x14x15"]),
    ("ConvTranspose", ["1x1x7x5", "1x2x3x3"], {"output_shape": [1, 2, 14, 10], "strides": [2, 2]}, ["1x2x14x10"]),
    ("ConvTranspose", ["1x1x7x5", "1x2x3x3"], {"output_shape": [16, 12], "strides": [2, 2]}, ["1x2x16x12"]),
    ("ConvTranspose", ["2x4x5", "4x3x3"], {"group": 2, "dilations": [2], "pads": [1, 2], "strides": [3],
                                           "output_padding": [2]}, ["2x6x16"]),
    ("Resize", ["1x1x8x8", f32(0, 0, .25, .25, 1, 1, .75, .75), f32(1, 1, 2, 2)], CROP, ["<1x1x16x16"]),
    ("Resize", ["1x1x8x8", f32(0, 0, -.5, 0, 1, 1, 1.5, 1), f32(1, 1, 2, 2)], CROP, ["<1x1x32x16"]),
    ("Resize", ["1x1x8x8", f32(0, 0, 0, 0, 1, 1, 1, 1), f32(1, 1, 2, 2)], CROP, ["1x1x16x16"]),
    ("Resize", ["1x1x8x8", f32(0, 0, .25, .25, 1, 1, .75, .75), f32(1, 1, 2, 2)], {}, ["1x1x16x16"]),
    ("Slice", ["5", i64(3), i64(2**63 - 1), i64(0), i64(-1)], {}, ["<4"]),
    ("ConvInteger", ["u8:1x2x5x5", "u8:3x2x2x2"], {"pads": [1, 0, 1, 0]}, ["i32:1x3x6x4"]),
    ("GatherND", ["2x3x4", "i64:2x5x1"], {"batch_dims": 1}, ["2x5x4"]),
    ("Range", [np.float32(0), np.float32(1), np.float32(0.01)], {}, ["101"]),
    ("PRelu", ["1x4", "3x1"], {}, ["3x4"]),
    ("Transpose", [""], {}, [""]),
    ("MaxPool", ["1x1x9x9"], {"kernel_shape": [3, 3], "auto_pad": "VALID", "pads": [1, 1, 1, 1]}, ["1x1x7x7"]),
    ("Pad", ["2x3", i64(), "-", i64()], {}, ["2x3"]),
    ("Expand", ["8x3", "i64:2"], {}, ["8x3"]),
    ("Where", ["b:3x1", "i64:1x4", "i64:"], {}, ["i64:3x4"]),
]
MICROSOFT = [
    ("Attention", ["1x8x32", "32x96", "96"], HEADS, ["1x8x32"]),
    ("Attention", ["1x8x32", "32x80", "80"], HEADS | {"qkv_hidden_sizes": [32, 32, 16]}, ["1x8x16"]),
    ("Attention", ["1x3x32", "32x48", "48", "-", "2x1x2x5x8"], HEADS, ["1x3x16", "2x1x2x8x8"]),
    ("QAttention", ["u8:1x8x32", "u8:32x96", "96", "", ""], HEADS, ["1x8x32"]),
    ("QAttention", ["u8:1x2x32", "u8:32x96", "96", "", "", "-", "-", "-", "2x1x2x5x16"], HEADS,
     ["1x2x32", "2x1x2x7x16"]),
    ("MultiHeadAttention", ["2x3x32", "2x5x32", "2x5x16"], HEADS, ["2x3x16", "2x2x5x16", "2x2x5x8"]),
    ("MultiHeadAttention", ["2x3x32", "2x2x5x16", "2x2x5x16"], HEADS, ["2x3x32"]),
    ("MultiHeadAttention", ["1x2x32", "1x2x32", "1x2x32", "-", "-", "-", "1x2x6x16", "1x2x6x16"], HEADS,
     ["1x2x32", "1x2x8x16", "1x2x8x16", "1x2x2x8"]),
    ("DecoderMaskedMultiHeadAttention", ["1x1x32", "1x1x32", "1x1x32", "-", "-", "1x2x9x16", "1x2x9x16", i32(3)],
     HEADS | {"past_present_share_buffer": 1}, ["1x1x32", "1x2x9x16", "1x2x9x16"]),
    ("GroupQueryAttention", ["1x1x64", "1x1x32", "1x1x32", "1x2x16x16", "1x2x16x16", i32(16), i32(17)], GROUPS,
     ["1x1x64", "1x2x17x16", "1x2x17x16"]),
    ("GroupQueryAttention", ["1x1x128", "-", "-", "1x2x16x16", "1x2x16x16", i32(4), i32(5)], GROUPS,
     ["1x1x64", "1x2x16x16", "1x2x16x16"]),
    ("GroupQueryAttention", ["1x3x64", "1x3x32", "1x3x32", "-", "-", i32(2), i32(3)], GROUPS,
     ["1x3x64", "1x2x3x16", "1x2x3x16"]),
    ("GroupQueryAttention", ["1x1x64", "1x1x32", "1x1x32", "1x2x16x16", "1x2x16x16", i32(0), "i32:"], GROUPS,
     ["1x1x64", "<1x2x17x16", "<1x2x17x16"]),
    ("FusedMatMul", ["5x2x3", "2x3x4"], {"transBatchA": 1}, ["2x5x4"]),
    ("FusedMatMul", ["3x2x5", "4x2x3"], {"transBatchA": 1, "transA": 1, "transBatchB": 1, "transB": 1}, ["2x5x4"]),
    ("CropAndResize", ["1x2x8x8", "3x4", i32(0, 0, 0), i32(5, 4)], {}, ["3x2x5x4"]),
    ("LinearAttention", ["1x3x32", "1x3x16", "1x3x8"], {"q_num_heads": 4, "kv_num_heads": 2, "update_rule": "linear"},
     ["1x3x16", "1x2x8x4"]),
    ("CausalConvWithState", ["2x4x5", "4x1x3"], {}, ["2x4x5", "2x4x2"]),
    ("EmbedLayerNormalization", ["i32:2x5", "i32:2x5", "9x8", "6x8", "2x8", "8", "8"], {}, ["2x5x8", "i32:2", "2x5x8"]),
    ("QEmbedLayerNormalization", ["i32:2x5", "-", "u8:9x8", "u8:6x8", "-", "u8:8", "u8:8", "-", "", "", "-", "", "",
                                  "u8:", "u8:", "-", "u8:", "u8:"], {}, ["2x5x8", "i32:2"]),
    ("SkipLayerNormalization", ["1x3x8", "1x3x8", "8"], {}, ["1x3x8", "-", "-", "1x3x8"]),
    ("GatherBlockQuantized", ["u8:10x16", "i64:2x3", "10x2"], {"block_size": 16}, ["2x3x32"]),
    ("GatherBlockQuantized", ["u8:10x16", "i64:2x3", "10x1"], {"block_size": 16, "bits": 8}, ["2x3x16"]),
    ("MatMulNBits", ["1x3x32", "u8:6x1x16", "6"], {"K": 32, "N": 6, "block_size": 32, "bits": 4}, ["1x3x6"]),
    ("MatMulBnb4", ["3x32", "u8:96", "6"], {"K": 32, "N": 6, "block_size": 32, "quant_type": 0}, ["3x6"]),
    ("MoE", ["3x8", "3x2", "2x16x8", "-", "2x8x8"], {"activation_type": "swiglu", "swiglu_fusion": 1}, ["3x8"]),
    ("DynamicQuantizeLSTM", ["5x2x3", "u8:1x3x16", "u8:1x4x16", "-", "-", "-", "-", "-", "1", "u8:1", "1", "u8:1"],
     {"hidden_size": 4}, ["5x1x2x4", "1x2x4", "1x2x4"]),
    ("QLinearWhere", ["b:3x1", "u8:1x4", "", "u8:", "u8:1x4", "", "u8:", "", "u8:"], {}, ["u8:3x4"]),
    ("NhwcMaxPool", ["u8:1x8x6x3"], {"kernel_shape": [2, 2], "strides": [2, 2]}, ["u8:1x4x3x3"]),
    ("TransposeMatMul", ["2x4x3", "2x4x5"], {"transA": 1}, ["2x3x5"]),
    ("Range", [np.int32(0), np.int32(5)], {}, ["i32:5"]),
    ("Range", [f32(9), f32(0), f32(-2)], {}, ["5"]),
    ("GatherND", ["2x3x4", "i64:5x2"], {}, ["5x4"]),
    ("GridSample", ["1x2x4x4", "1x3x5x2"], {}, ["1x2x3x5"]),
    ("UnfoldTensor", ["2x9"], {"size": 4, "step": 2}, ["2x3x4"]),
    ("MaxpoolWithMask", ["1x1x8x8", "i32:1x1x8x8"], {"kernel_shape": [2, 2], "strides": [2, 2]}, ["1x1x4x4"]),
    ("CDist", ["2x3", "5x3"], {"metric": "euclidean"}, ["2x5"]),
    ("MurmurHash3", ["i32:3"], {"positive": 0}, ["i32:3"]),
    ("MatMulInteger16", ["i16:2x3", "i16:3x5"], {}, ["i32:2x5"]),
    ("Unique", ["6"], {}, ["<6", "i64:6", "<i64:6"]),
]
NOT_RUN = [  # ONNX Runtime has no kernel on the CPU for these, or crashes on an axis in raw_data
    ("ExpandDims", ["2x3", np.int32(-1)], {}, ["2x3x1"]),
    ("Attention", ["1x1x32", "32x96", "96", "-", "2x1x2x9x16", "-", "i32:1"], HEADS | {"past_present_share_buffer": 1},
     ["1x1x32", "2x1x2x9x16"]),
    ("MultiHeadAttention", ["2x3x2x3x16"], HEADS, ["2x3x32"]),
    ("MultiHeadAttention", ["2x3x32", "2x5x2x2x16"], HEADS, ["2x3x32"]),
    ("PagedAttention", ["7x128", "-", "-", "3x256x2x16", "3x256x2x16"], GROUPS, ["7x64", "3x256x2x16", "3x256x2x16"]),
    ("PackedAttention", ["7x32", "32x96", "96"], HEADS, ["7x32"]),
    ("PackedMultiHeadAttention", ["7x2x3x16"], HEADS, ["7x32"]),
    ("RemovePadding", ["2x5x8", "i32:2"], {}, ["<10x8", "i32:2x5", "i32:3", "i32:1"]),
    ("RestorePadding", ["7x8", "i32:2x5"], {}, ["2x5x8"]),
    ("BiasSplitGelu", ["1x4x16", "16"], {}, ["1x4x8"]),
    ("GemmFastGelu", ["2x3x8", "8x5"], {}, ["2x3x5"]),
    ("NhwcConv", ["1x8x6x3", "5x3x3x3"], {}, ["1x6x4x5"]),
    ("SkipGroupNorm", ["1x4x4x8", "8", "8", "1x8"], {"groups": 2}, ["1x4x4x8", "1x4x4x8"]),
    ("RelativePositionBias", ["32x4", i64(5), i64(7)], {}, ["1x4x5x7"]),
    ("BeamSearch", ["i32:2x5", i32(20), "-", i32(4), i32(3)], {}, ["i32:2x3x20"]),
]


def parsed(text):
    kind, _, shape = text.lstrip("<").rpartition(":")
    return TYPES[kind], [int(size) for size in shape.split("x") if size]


def number_of(dtype):
    return array("", [], dtype).data_type


def build(domain, op, inputs, attributes, outputs, typed=False):
    names = ["-" if isinstance(x, str) and x == "-" else f"i{index}" for index, x in enumerate(inputs)]
    feed = {name: np.ones(parsed(x)[1], parsed(x)[0]) for name, x in zip(names, inputs)
            if isinstance(x, str) and x != "-"}
    constants = [array(name, x, x.dtype) for name, x in zip(names, inputs) if not isinstance(x, str)]
    written = ["-" if x == "-" else f"o{index}" for index, x in enumerate(outputs)]
    expected = {name: (*parsed(x), x.startswith("<")) for name, x in zip(written, outputs) if x != "-"}
    path = save([node(op, " ".join(names), " ".join(written), domain=domain, **attributes)],
                [info(name, x.shape, number_of(x.dtype)) for name, x in feed.items()],
                [info(name, None, number_of(x[0])) if typed else name for name, x in expected.items()], constants,
                opset=18)
    return path, feed, expected


def cases(*tables):
    return pytest.mark.parametrize("case", [("" if table is STANDARD else "com.microsoft", *case) for table in tables
                                            for case in table], ids=lambda case: case[1])


@cases(STANDARD, MICROSOFT, NOT_RUN)
def test_shapes(case):
    path, _, expected = build(*case)
    tensors = Imported(path).tensors
    assert {name: (tensors[name]["dtype"], tensors[name]["shape"], "bounded" in tensors[name])
            for name in expected} == expected


@cases(STANDARD, MICROSOFT)
def test_onnx_runtime_agrees(case):
    runtime = pytest.importorskip("onnxruntime")
    path, feed, expected = build(*case, typed=True)
    for result, (dtype, shape, bounded) in zip(runtime.InferenceSession(path).run(None, feed), expected.values()):
        assert result.dtype == dtype and result.ndim == len(shape)
        assert all(real <= planned if bounded else real == planned for real, planned in zip(result.shape, shape))


@pytest.mark.parametrize("domain", ["qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas"])
def test_qonnx(domain):
    nodes = [node("Quant", "x scale zero bits", "a", domain=domain),
             node("BipolarQuant", "a scale", "b", domain=domain),
             node("Trunc", "b scale zero bits bits", "c", domain=domain),
             node("QuantAvgPool2d", "c", "d", domain=domain, kernel=3, stride=2),
             node("MultiThreshold", "d scale", "y", domain=domain)]
    constants = [array("scale", np.ones((4, 1, 1))), array("zero", 0), array("bits", 4)]
    result = Imported(save(nodes, [info("x", [1, 4, 7, 5])], constants=constants))
    assert result.shapes("c y") == [[1, 4, 7, 5], [1, 4, 3, 2]] and not result.bounded and not result.warnings


def test_a_cache_that_is_declared_as_long_as_the_old_one_stays_exact():
    inputs = [info("q", [1, 1, 128]), info("k", [1, 2, "room", 16]), info("v", [1, 2, "room", 16]),
              info("lengths", [1], INT32), info("total", [], INT32)]
    one = helper.make_node("GroupQueryAttention", ["q", "", "", "k", "v", "lengths", "total"], ["y", "nk", "nv"],
                           domain="com.microsoft", **GROUPS)
    result = Imported(save([one], inputs, ["y", info("nk", [1, 2, "room", 16]), "nv"]), "--dim=room=64")
    assert result.shapes("nk nv") == [[1, 2, 64, 16], [1, 2, 65, 16]] and result.bounded == {"nv"}
