"""Shape rules for the ops that onnx 1.12 lacks, gets wrong, knows only in an earlier form, or cannot bound.

They take precedence under every release, so that a model's graph does not depend on which is installed.
"""

from . import arithmetic, attention, generators, microsoft, moves, qonnx, sampling, selections, windows
from .common import Rule

STANDARD: dict[str, Rule] = (arithmetic.RULES | generators.RULES | moves.RULES | sampling.RULES | selections.RULES
                             | windows.RULES | attention.ALSO_STANDARD)
RULES: dict[str, dict[str, Rule]] = {  # by domain and op
    "": STANDARD | microsoft.IN_STANDARD_DOMAIN, "com.microsoft": microsoft.RULES,
    **dict.fromkeys(qonnx.DOMAINS, qonnx.RULES),
}
