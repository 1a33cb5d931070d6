"""Gives an op the meaning that its type has in the latest operator set, so that one kernel serves all models. Where
attributes cannot say it in those terms, the attribute `opset` tells which definition holds."""

from collections.abc import Callable

from .calls import Call, axis_of
from .tensors import Json, Operands

LATEST = 27
FNUZ = 18, 20

Upgrade = Callable[[Call, Json], bool]  # edits the attributes, and says whether the op now has the latest meaning


def _never(_call: Call, _attrs: Json) -> bool:
    return False


def _defaults(**values: object) -> Upgrade:
    def upgrade(_: Call, attrs: Json) -> bool:
        attrs.update(values | attrs)
        return True
    return upgrade


def _softmax(call: Call, attrs: Json) -> bool:
    """It took all axes from `axis` on together, which is the same if only one of them is longer than 1."""
    shape = call.input(0).shape
    first = axis_of(attrs.setdefault("axis", 1), len(shape))
    longer = [axis for axis in range(first, len(shape)) if shape[axis] != 1]
    if len(longer) == 1 and longer != [first]:
        attrs["axis"] = longer[0]
    return len(longer) <= 1


def _broadcasting(call: Call, attrs: Json) -> bool:
    """The second input could be aligned with any axis of the first, and not only with its end."""
    rank, second = len(call.input(0).shape), call.input(1)
    trailing = -len(second.shape), rank - len(second.shape)
    if attrs.get("broadcast") and second.count != 1 and attrs.get("axis", trailing[0]) not in trailing:
        return False
    for name in "broadcast", "axis":
        attrs.pop(name, None)
    return True


def _gemm(_: Call, attrs: Json) -> bool:
    attrs.pop("broadcast", None)
    return True


def _leaky(call: Call, _: Json) -> bool:
    """A list of slopes had one for each channel."""
    return call.input(1).count == 1 or call.input(1).shape == call.input(0).shape


def _batch_normalization(call: Call, attrs: Json) -> bool:
    """A flag or further outputs meant training, with other statistics than now."""
    is_test = attrs.pop("is_test", call.version >= 7)
    if not is_test or any(call.written[1:]):
        attrs["training_mode"] = 1
    if attrs.get("spatial"):
        del attrs["spatial"]
    return "training_mode" not in attrs and "spatial" not in attrs


def _interpolation(_: Call, attrs: Json) -> bool:
    if attrs.get("mode") in ("bilinear", "bicubic"):
        attrs["mode"] = attrs["mode"].removeprefix("bi")
    return True


def _resize(call: Call, attrs: Json) -> bool:
    """Coordinates were only scaled. The nearest was the one below, but the one above along an axis that shrinks."""
    _interpolation(call, attrs)
    attrs["coordinate_transformation_mode"] = "asymmetric"
    if attrs.get("mode", "nearest") != "nearest":
        return True
    scales = call.input(1).value if call.op == "Resize" else None
    if call.op == "Upsample" or scales is not None and (scales >= 1).all():
        attrs["nearest_mode"] = "floor"
    elif scales is not None and (scales <= 1).all():
        attrs["nearest_mode"] = "ceil"
    return "nearest_mode" in attrs


def _top(_: Call, attrs: Json) -> bool:
    attrs["K"] = attrs["k"]
    return True


def _pad(_: Call, attrs: Json) -> bool:
    attrs["pads"] = attrs.get("paddings", [])  # in the order of the standard's text; its example has another
    return True


def _cast(call: Call, attrs: Json) -> bool:
    """The type was a name at first. Until lately, an infinity did not saturate in the types that have none."""
    attrs["to"] = call.element_type("to")
    return attrs["to"] not in FNUZ


def _pads_are_given(_: Call, attrs: Json) -> bool:
    """Of a ConvTranspose. Otherwise they are derived, and the odd one lay on the other side."""
    return "output_shape" not in attrs and not attrs.get("auto_pad", "").startswith("SAME")


# For each op, the first operator set that gives it its latest meaning, and what to do before that.
UPGRADES: dict[str, tuple[int, Upgrade]] = {
    **dict.fromkeys("Softmax LogSoftmax Hardmax".split(), (13, _softmax)),
    **dict.fromkeys("Add Sub Mul Div Pow And Or Xor Equal Less Greater".split(), (7, _broadcasting)),
    **dict.fromkeys("RNN GRU LSTM".split(), (7, _never)),  # whose recurrence weights were not transposed
    "BatchNormalization": (14, _batch_normalization),
    "Cast": (24, _cast),
    "CastLike": (24, lambda call, _: call.input(1).dtype not in FNUZ),
    "Concat": (4, _defaults(axis=1)),
    "ConvTranspose": (11, _pads_are_given),
    "DFT": (20, _defaults(axis=1)),
    "Gemm": (7, _gemm),
    "GridSample": (20, _interpolation),
    "GroupNormalization": (21, lambda call, _: call.input(1).count == call.input(0).shape[1]),  # a scale for each group
    "OneHot": (11, _never),  # a negative index selected nothing
    "Pad": (2, _pad),
    "PRelu": (7, _leaky),
    "Resize": (11, _resize),
    "RoiAlign": (16, _defaults(coordinate_transformation_mode="output_half_pixel")),
    "Scan": (9, _never),  # it had a batch axis
    "Selu": (6, _defaults(alpha=1.6732, gamma=1.0507)),
    "Tile": (6, _never),  # its operands were a count and an axis
    "TopK": (10, _top),
    "Upsample": (LATEST + 1, _resize),  # which was never given Resize's attributes
}


def upgrade(call: Call, attrs: Json) -> None:
    if call.domain:
        is_latest = call.version == 1  # of another domain we know no history, so only a first version goes unsaid
    else:
        attrs.pop("consumed_inputs", None)  # a hint for the first runtimes
        since, rule = UPGRADES.get(call.op, (0, _never))
        is_latest = call.version <= LATEST and (call.version >= since or rule(call, attrs))
    if not is_latest:
        attrs.setdefault("opset", call.version)


def inputs_of(call: Call) -> Operands:
    """In the places that the latest operator set gives them."""
    if not call.domain and call.op == "Resize" and call.version < 11:
        return [call.input(0), None, *call.inputs[1:]]
    return call.inputs
