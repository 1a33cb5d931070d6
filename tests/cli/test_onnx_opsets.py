"""An op means what the latest operator set says, or else has the attribute `opset`."""

import importlib

import pytest
from onnx_models import FLOAT, INT64, Imported, array, helper, info, node, np, onnx, save

opsets = importlib.import_module("onnx_import.opsets")
INPUTS = {"x": [1, 3, 4], "tall": [2, 1, 5, 1], "image": [1, 2, 5, 6], "grid": [1, 3, 3, 2], "three": [3], "four": [4],
          "one": [1]}
CONSTANTS = [array("up", [1, 1, 1.5, 2.6]), array("down", [1, 1, 0.7, 0.6]), array("mixed", [1, 1, 2, 0.5]),
             array("box", [[0.5, 1, 3, 4]]), array("first", [0], "int64"), array("gain", [1, 2, 3]),
             array("kernel", np.ones((2, 1, 3, 3)))]
ASYMMETRIC = {"coordinate_transformation_mode": "asymmetric"}
RUNNABLE = [
    (11, node("Softmax", "x", "y", axis=2), {"axis": 2}),
    (11, node("Softmax", "tall", "y"), {"axis": 2}),
    (11, node("Hardmax", "tall", "y", axis=-3), {"axis": 2}),
    (10, node("Resize", "image up", "y"), ASYMMETRIC | {"nearest_mode": "floor"}),
    (10, node("Resize", "image down", "y"), ASYMMETRIC | {"nearest_mode": "ceil"}),
    (10, node("Resize", "image mixed", "y", mode="linear"), ASYMMETRIC | {"mode": "linear"}),
    (10, node("RoiAlign", "image box first", "y"), {"coordinate_transformation_mode": "output_half_pixel"}),
    (16, node("GridSample", "image grid", "y", mode="bicubic"), {"mode": "cubic"}),
    (16, node("GridSample", "image grid", "y", mode="bilinear"), {"mode": "linear"}),
    (7, node("BatchNormalization", "x gain gain gain gain", "y", spatial=1), {}),
]
OTHERS = [
    *((11, node(op, "x", "y", axis=1), {"axis": 1, "opset": 11}) for op in ("Softmax", "LogSoftmax", "Hardmax")),
    (13, node("Softmax", "x", "y", axis=1), {"axis": 1}),
    (10, node("Resize", "image mixed", "y"), ASYMMETRIC | {"opset": 10}),
    (9, node("Upsample", "image up", "y"), ASYMMETRIC | {"nearest_mode": "floor"}),
    (6, node("Add", "x four", "y", broadcast=1, axis=2), {}),
    (6, node("Add", "x three", "y", broadcast=1, axis=1), {"broadcast": 1, "axis": 1, "opset": 6}),
    (6, node("PRelu", "x three", "y"), {"opset": 6}),
    (6, node("PRelu", "x one", "y"), {}),
    (6, node("BatchNormalization", "x gain gain gain gain", "y", is_test=1), {}),
    (6, node("BatchNormalization", "x gain gain gain gain", "y"), {"training_mode": 1, "opset": 6}),
    (9, node("BatchNormalization", "x gain gain gain gain", "y a b c d"), {"training_mode": 1, "opset": 9}),
    (1, node("Selu", "x", "y", consumed_inputs=[0]), {"alpha": 1.6732, "gamma": 1.0507}),
    (1, node("Cast", "x", "y", to="INT64"), {"to": INT64}),
    (1, node("TopK", "x", "y i", k=2), {"k": 2, "K": 2, "axis": -1}),
    (17, node("DFT", "tall", "y"), {"axis": 1}),
    (20, node("DFT", "tall", "y"), {"axis": -2}),
    (20, node("DFT", "tall - first", "y"), {"axis": 0}),
    (18, node("GroupNormalization", "x one one", "y", num_groups=1), {"num_groups": 1, "opset": 18}),
    (21, node("GroupNormalization", "x three three", "y", num_groups=1), {"num_groups": 1}),
    (1, node("ConvTranspose", "image kernel", "y", auto_pad="SAME_UPPER"), {"auto_pad": "SAME_UPPER", "opset": 1}),
    (99, node("Relu", "x", "y"), {"opset": 99}),
]


def model_of(one, opset):
    inputs = [info(name, shape) for name, shape in INPUTS.items() if name in one.input]
    return save([one], inputs, [info("y", None, 0 if one.op_type == "Cast" else FLOAT)],
                [x for x in CONSTANTS if x.name in one.input], opset)


def named(cases):
    return pytest.mark.parametrize("opset, one, expected", cases, ids=lambda value: getattr(value, "op_type", ""))


@named(RUNNABLE + OTHERS)
def test_attributes(opset, one, expected):
    assert Imported(model_of(one, opset)).attrs[0] == expected


@named(RUNNABLE)
def test_onnx_runtime_gives_the_same_for_the_upgraded_op(opset, one, expected):
    runtime = pytest.importorskip("onnxruntime")
    draw = np.random.default_rng(1)
    feed = {name: draw.normal(size=shape).astype("float32") for name, shape in INPUTS.items() if name in one.input}
    op, = Imported(model_of(one, opset)).ops
    upgraded = helper.make_node(op["type"], op["inputs"], op["outputs"], **op.get("attrs", {}))
    before = runtime.InferenceSession(model_of(one, opset)).run(None, feed)
    after = runtime.InferenceSession(model_of(upgraded, 21)).run(None, feed)
    np.testing.assert_allclose(after, before, rtol=1e-6)


def test_every_default_that_changed_is_upgraded():
    defaults = {}
    for schema in onnx.defs.get_all_schemas_with_history():
        for name, attribute in schema.attributes.items():
            if attribute.default_value.type and not schema.domain:
                value = helper.get_attribute_value(attribute.default_value)
                defaults.setdefault((schema.name, name), set()).add(tuple(value) if isinstance(value, list) else value)
    changed = {op for (op, _), found in defaults.items() if len(found) > 1}
    assert "Softmax" in changed and changed <= set(opsets.UPGRADES)


def test_another_domain_gives_any_version_but_its_first():
    path = save([node("Mystery", "x", "y", domain="acme")], [info("x", [1])], [info("y", [1])])
    model = onnx.load(path)
    next(entry for entry in model.opset_import if entry.domain == "acme").version = 2
    onnx.save(model, "later.onnx")
    assert (Imported(path).attrs, Imported("later.onnx").attrs) == ([{}], [{"opset": 2}])
