#!/usr/bin/env python3
"""embed.py [LIBRARY]: uses the engine from Python, through ctypes and the JSON entry point."""

from __future__ import annotations

import ctypes
import json
import sys
from ctypes import POINTER, c_char_p, c_size_t, c_uint32, c_void_p
from typing import Any


class Rules(ctypes.Structure):
    """The start of npr_rules. The engine takes the fields that are left out as zero."""

    _fields_ = [("struct_size", c_size_t), ("target", c_char_p)]


class Engine:
    def __init__(self, library: str, target: str) -> None:
        self.api = ctypes.CDLL(library)
        self.api.npr_engine_create.restype = c_void_p
        self.api.npr_engine_message.restype = c_char_p
        self.api.npr_eval.argtypes = [c_void_p, c_char_p, c_size_t, c_uint32, POINTER(c_char_p)]
        self.handle = c_void_p(self.api.npr_engine_create(None))
        if self.api.npr_engine_load(self.handle, ctypes.byref(Rules(ctypes.sizeof(Rules), target.encode()))):
            message = self.api.npr_engine_message(self.handle).decode()
            self.close()
            raise ValueError(message)

    def eval(self, **request: Any) -> Any:
        text, result = json.dumps(request).encode(), c_char_p()
        if self.api.npr_eval(self.handle, text, len(text), 0, ctypes.byref(result)):
            raise ValueError(self.api.npr_engine_message(self.handle).decode())
        return json.loads(result.value or b"")

    def close(self) -> None:
        self.api.npr_engine_destroy(self.handle)


if __name__ == "__main__":
    engine = Engine(sys.argv[1] if len(sys.argv) > 1 else "libnpurules.so.0", "ascend950")
    print(engine.eval(op="tensor_size", dtype="int4", shape=[3, 3]))
    engine.close()
