"""What an op means to the importer: the types of its outputs, whether it may be folded, and the type it is given."""

from collections.abc import Container
from typing import Optional

import onnx

from . import attention, contrib, selections, shapes, values, windows
from .bounds import is_bound
from .calls import Call, Unknown
from .inference import infer, is_newer, schema_of
from .messages import Impossible, Refusal, one_line
from .tensors import Partial

RANDOM = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"}
STANDARD = shapes.RULES | windows.RULES | selections.RULES | attention.ALSO_STANDARD


def _rule(call: Call) -> Optional[shapes.Rule]:
    return contrib.RULES.get((call.domain, call.op)) or (None if call.domain else STANDARD.get(call.op))


def is_known(call: Call) -> bool:
    return bool(_rule(call) or schema_of(call.op, call.domain, call.version))


def output_types(call: Call) -> list[Partial]:
    rule = _rule(call)
    try:
        return rule(call) if rule else infer(call)
    except Unknown as unknown:  # every rule that lets this pass keeps the element type of the first input
        return [Partial(call.input(0).dtype, varies=unknown.at_run_time)] * len(call.written)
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


def folds(call: Call) -> bool:
    """Whether the outputs are constants. Where nothing could compute their bytes, the op has to run."""
    if not call.domain and call.op in ("Shape", "Size"):
        return not any(map(is_bound, call.input(0).shape[call.get("start"):call.get("end")]))
    computable = values.has_rule(call) or (call.domain, call.op) not in contrib.RULES
    return all(x.constant for x in call.inputs if x) and is_pure(call) and computable


def op_type(call: Call, reserved: Container[str]) -> str:
    """Rules may go by type alone, so an op must not carry a name that they know as something else."""
    if _drops(call):
        return "TrainingDropout"
    standard = call.op in STANDARD or onnx.defs.has(call.op)
    if call.domain and (standard or call.op in reserved and not is_known(call)):
        return f"{call.domain}.{call.op}"
    return call.op
