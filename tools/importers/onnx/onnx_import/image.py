"""Writes the bytes of constants into an image.

The caller passes an open file that holds the image, all zeros, and then what to put there: for each constant its offset
in decimal, a space, its name and a zero byte. So neither the names nor the bytes need fit a command line or a pipe.
"""

from typing import BinaryIO

from .evaluation import Missing, bytes_of, evaluated
from .messages import Refusal, quoted
from .tensors import Tensor


def _requests(file: BinaryIO, size: int, constants: dict[str, Tensor]) -> dict[Tensor, list[int]]:
    file.seek(size)
    offsets: dict[Tensor, list[int]] = {}
    for record in file.read().split(b"\0")[:-1]:
        offset, _, name = record.decode(errors="replace").partition(" ")
        if name not in constants:
            raise Refusal(f"the model has no constant {quoted(name)}")
        if not 0 <= int(offset) <= size - constants[name].size:
            raise Refusal(f"constant {quoted(name)} has {constants[name].size} bytes, which do not fit at offset "
                          f"{offset} of an image of {size}")
        offsets.setdefault(constants[name], []).append(int(offset))
    return offsets


def write_image(descriptor: int, size: int, names: dict[Tensor, str]) -> None:
    with open(descriptor, "r+b") as file:
        offsets = _requests(file, size, {name: x for x, name in names.items() if x.constant})
        for tensor, outcome in evaluated(x for x in offsets if x.size):
            if isinstance(outcome, Missing):
                raise Refusal(f"constant {quoted(names[tensor])} {outcome.about(tensor)}")
            for offset in offsets[tensor]:
                file.seek(offset)
                file.write(bytes_of(tensor, outcome).data)
