"""Shape inference is C++, and some malformed nodes crash it. A parent process survives to name the node."""

import mmap
import os
import signal
from collections.abc import Callable

from .messages import Refusal

_place = mmap.mmap(-1, 1024)  # shared across fork


def note_place(label: str) -> None:
    text = label.encode()[:len(_place) - 1] + b"\0"
    _place[:len(text)] = text


def place() -> str:
    return _place[:].partition(b"\0")[0].decode(errors="ignore") or "the model"


def supervise(work: Callable[[], int]) -> int:
    """Runs `work` in a child process and returns its status."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # an interrupt or a closed pipe ends both without a traceback
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if the caller ignores it, there is no status to wait for
    child = os.fork()
    if child == 0:
        os._exit(work())
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in (signal.SIGSEGV, signal.SIGFPE, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGTRAP):
        raise Refusal(f"{place()} crashed the onnx package ({signal.strsignal(-status)}); it is probably malformed")
    return status if status >= 0 else 128 - status
