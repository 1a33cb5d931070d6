"""The command line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Optional

from .messages import Misuse, quoted

MAX_SIZE = 2**63 - 1
FORMS = {"--dim": "NAME=N, such as batch=1", "--shape": "INPUT=SIZES, such as image=1x3x224x224"}


@dataclass(frozen=True)
class Arguments:
    model: str
    dims: dict[str, int]
    shapes: dict[str, tuple[int, ...]]
    dtypes: dict[str, str]  # for those of the shapes that name one
    reserved: frozenset[str] = frozenset()  # the op types to which the shipped rules give a meaning
    image: Optional[tuple[int, int]] = None  # a file descriptor and a size; see image.py
    with_weights: bool = False  # large constants have their `data` too


def _sizes(text: str) -> Optional[tuple[int, ...]]:
    parts = text.split("x") if text else []  # a scalar has none
    if all(re.fullmatch("[0-9]{1,19}", part) and int(part) <= MAX_SIZE for part in parts):
        return tuple(map(int, parts))
    return None


def parse_arguments(words: Sequence[str]) -> Arguments:
    if len(words) < 2 or words[-2] != "--":
        raise Misuse("usage: importer [--dim=NAME=N]... [--shape=INPUT=1x2]... -- MODEL")
    given: dict[str, dict[str, tuple[int, ...]]] = {option: {} for option in FORMS}
    dtypes = {}
    own = {"--reserved": "", "--image": "", "--weights": ""}  # from the program, not from its user
    for word in words[:-2]:
        option, _, binding = word.partition("=")
        if option in own:
            own[option] = binding
            continue
        if option not in FORMS:
            raise Misuse(f"unknown option {quoted(option)}")
        name, _, text = binding.rpartition("=")  # a name may hold "=", a size may not
        if option == "--shape" and ":" in text:
            dtypes[name], _, text = text.partition(":")
        sizes = _sizes(text)
        if not name or sizes is None or option == "--dim" and len(sizes) != 1:
            raise Misuse(f"{option} takes {FORMS[option]}, with whole numbers below 2^63, not {quoted(binding)}")
        if given[option].setdefault(name, sizes) != sizes:
            raise Misuse(f"{option} gives {quoted(name)} two different values")
    file, _, size = own["--image"].partition(",")
    return Arguments(words[-1], {name: sizes[0] for name, sizes in given["--dim"].items()}, given["--shape"], dtypes,
                     reserved=frozenset(own["--reserved"].split(",")), image=(int(file), int(size)) if file else None,
                     with_weights="--weights" in words[:-2])
