"""What an op means to the importer: the types of its outputs, whether it is random, and the type it is given."""

from collections.abc import Container
from typing import Optional

import onnx

from . import shapes
from .calls import Call, Unknown
from .inference import infer, is_newer, schema_of
from .messages import Impossible, Refusal, one_line
from .shapes.common import Rule
from .tensors import Partial


def shape_rule(call: Call) -> Optional[Rule]:
    return shapes.RULES.get(call.domain, {}).get(call.op)


def is_known(call: Call) -> bool:
    return bool(shape_rule(call) or schema_of(call.op, call.domain, call.version))


def output_types(call: Call) -> list[Partial]:
    rule = shape_rule(call)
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


def drops(call: Call) -> bool:
    """Whether this is a Dropout that may change its input."""
    if call.domain or call.op != "Dropout":
        return False
    if call.version < 7:
        return not call.get("is_test")
    ratio, training = call.optional(1), call.optional(2)
    return bool(training) and not any(x and x.value is not None and not x.value.any() for x in (ratio, training))


def op_type(call: Call, reserved: Container[str]) -> str:
    """Rules may go by type alone, so an op must not carry a name that they know as something else."""
    if drops(call):
        return "TrainingDropout"
    standard = call.op in shapes.STANDARD or onnx.defs.has(call.op)
    if call.domain and (standard or call.op in reserved and not is_known(call)):
        return f"{call.domain}.{call.op}"
    return call.op
