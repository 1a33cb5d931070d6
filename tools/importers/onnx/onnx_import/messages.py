"""The kinds of refusal, and the wording that messages share."""

import difflib
import json
import shlex
from collections.abc import Iterable, Sequence
from typing import Optional

MAX_LISTED = 8


class Refusal(Exception):
    """The model cannot be imported, and the text says why."""


class Misuse(Refusal):
    """The command line is malformed."""


class Impossible(Refusal):
    """A node cannot run on the shapes it is given, as opposed to having shapes that we cannot tell."""


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


def flag(option: str, name: str, value: str) -> str:
    """An option as it is typed in a shell."""
    return f"--{option} {shlex.quote(f'{name}={value}')}"


def shape_text(shape: Optional[Sequence[object]]) -> str:
    return "of unknown rank" if shape is None else f"[{','.join('?' if n is None else str(n) for n in shape)}]"


def listed(items: Sequence[str], separator: str = ", ") -> str:
    rest = [f"and {len(items) - MAX_LISTED} more"] if len(items) > MAX_LISTED else []
    return separator.join([*items[:MAX_LISTED], *rest])


def nearest(name: str, known: Iterable[str], shown: Sequence[str]) -> str:
    """The end of a message about an unknown name: the closest known one, or else those worth showing."""
    folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    if close:
        return f"; did you mean {quoted(folded[close[0]])}?"
    return f"; it has {listed([quoted(candidate) for candidate in shown])}" if shown else ""
