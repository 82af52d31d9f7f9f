"""Runs small functions both as machine code and in the interpreter."""

import importlib.util
import struct
import textwrap

import numpy as np

from bandshare.compiler.native.machine import Machine
from bandshare.compiler.program import CannotCompileError
from bandshare.compiler.translator import translate

HEAD = """
import bisect, collections, enum, itertools, math, operator, statistics, typing
from collections import defaultdict, deque
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple
from bandshare.compiler.runtime.primitives import float_at, int_at, out_of_line, set_float_at, set_int_at

def note(desk, value):
    at = int_at(desk, 5)
    set_int_at(desk, 5, at + 2)
    if isinstance(value, list | tuple):
        set_int_at(desk, at, 4 if isinstance(value, list) else 5)
        set_int_at(desk, at + 1, len(value))
        for item in value:
            note_apart(desk, item)
    elif isinstance(value, float):
        set_int_at(desk, at, 3)
        set_float_at(desk, at + 1, value)
    elif value is not None:
        set_int_at(desk, at, 1 if isinstance(value, bool) else 2)
        set_int_at(desk, at + 1, value)

@out_of_line
def note_apart(desk, value):
    note(desk, value)
"""


def flattened(value):
    if isinstance(value, list | tuple):
        return [4 + isinstance(value, tuple), len(value), *(word for item in value for word in flattened(item))]
    if isinstance(value, float):
        return [3, struct.unpack("q", struct.pack("d", value))[0] if value == value else "nan"]
    return [0, 0] if value is None else [2 - isinstance(value, bool), value]


class Snippets:
    """Each is the body of a function of the whole numbers a and b and the floats x and y."""

    def __init__(self, folder, bodies, shared=""):
        self.bodies, text = bodies, HEAD + textwrap.dedent(shared)
        entry = "def entry(desk):\n    a, b = int_at(desk, 1), int_at(desk, 2)\n"
        entry += "    x, y = float_at(desk, 3), float_at(desk, 4)\n"
        for index, body in enumerate(bodies):
            text += f"\ndef f{index}(a, b, x, y):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
            text += f"\n@out_of_line\ndef g{index}(desk, a, b, x, y):\n    note_apart(desk, f{index}(a, b, x, y))\n"
            entry += f"    if int_at(desk, 0) == {index}:\n        g{index}(desk, a, b, x, y)\n"
        (file := folder / "snippets.py").write_text(f"{text}\n{entry}")
        spec = importlib.util.spec_from_file_location("snippets", file)
        self.module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.module)
        self.machine = Machine(translate([self.module.entry], None), users=500)

    def compiled(self, index, a, b, x, y):
        """Its result as words, or the obstacle that it met."""
        desk = np.zeros(2_000, np.int64)
        desk[[0, 1, 2, 5]] = index, a, b, 6
        desk.view(np.float64)[3:5] = x, y
        try:
            self.machine.call("entry", desk.ctypes.data)
        except CannotCompileError as error:
            return error.args[0]
        words, floats = desk[6 : desk[5]].tolist(), desk.view(np.float64)[6:]
        return [
            "nan" if at % 2 and words[at - 1] == 3 and np.isnan(floats[at]) else word for at, word in enumerate(words)
        ]

    def interpreted(self, index, *arguments):
        try:
            return flattened(getattr(self.module, f"f{index}")(*arguments))
        except Exception as error:
            return error

    def agree(self, index, *arguments):
        """Machine code that does not give up must be right. Returns whether it did not."""
        compiled = self.compiled(index, *arguments)
        if isinstance(compiled, list):
            assert compiled == self.interpreted(index, *arguments), (self.bodies[index], arguments)
        return isinstance(compiled, list)
