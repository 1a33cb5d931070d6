"""What an op means to the importer: the types of its outputs, whether it may be folded, and the type it is given."""

from typing import Optional

import onnx

from . import contrib, shapes
from .calls import Call, Unknown
from .inference import infer, is_newer, schema_of
from .messages import Impossible, Refusal, one_line
from .tensors import Partial

RANDOM = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"}
# The views of rules/shared/lowering.lua that are not standard ONNX ops.
OTHER_VIEWS = {"FlattenV2", "SqueezeV2", "SqueezeV3", "UnsqueezeV2", "UnsqueezeV3", "ExpandDims", "Bitcast", "ReFormat"}


def _rule(call: Call) -> Optional[shapes.Rule]:
    return contrib.RULES.get((call.domain, call.op)) or (None if call.domain else shapes.RULES.get(call.op))


def is_known(call: Call) -> bool:
    return bool(_rule(call) or schema_of(call.op, call.domain, call.version))


def output_types(call: Call) -> list[Partial]:
    rule = _rule(call)
    try:
        return rule(call) if rule else infer(call)
    except Unknown:  # every rule that reads a value keeps the element type of the first input
        return [Partial(call.input(0).dtype)] * len(call.written)
    except Impossible as error:  # which only the right version of the op can establish
        if rule or not is_newer(call):
            raise
        raise Refusal(f"is of operator set {call.version}, which is newer than onnx {onnx.__version__}, and does not "
                      f"suit the op's earlier form: {error}") from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Refusal(f"has inputs or attributes of the wrong form ({one_line(error)})") from None


def _drops(call: Call) -> bool:
    """Whether this is a Dropout that may change its input."""
    if call.domain or call.op != "Dropout":
        return False
    if call.version < 7:
        return not call.get("is_test")
    switches = call.optional(1), call.optional(2)  # the ratio and the training mode
    return bool(switches[1]) and not any(x and x.value is not None and not x.value.any() for x in switches)


def is_pure(call: Call) -> bool:
    """Whether equal inputs always give equal outputs. An op that nobody here knows may have a state."""
    return is_known(call) and call.op not in RANDOM and not _drops(call)


def reads_only_shape(call: Call) -> bool:
    return not call.domain and call.op in ("Shape", "Size")


def op_type(call: Call) -> str:
    """The rules go by type alone, so an op must not carry the name of a view or concat that it is not."""
    if _drops(call):
        return "TrainingDropout"
    if call.domain and (call.op in OTHER_VIEWS or call.op in shapes.RULES or onnx.defs.has(call.op)):
        return f"{call.domain}.{call.op}"
    return call.op
