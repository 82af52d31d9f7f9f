"""Questions about Python's classes and their special methods, which are answered while translating."""

from typing import Any

from bandshare.compiler.analysis.values import ABSENT

SIGNS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "matmul": "@",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "and": "&",
    "or": "|",
    "xor": "^",
    "lshift": "<<",
    "rshift": ">>",
    "eq": "==",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}
SPECIAL_METHODS = {
    "__getitem__": "reading an item of",
    "__setitem__": "setting an item of",
    "__delitem__": "deleting an item of",
    "__iter__": "a loop over",
    "__len__": "the length of",
    "__bool__": "the truth of",
    **{f"__{name}__": f"`{sign}` on" for name, sign in SIGNS.items()},
    **{f"__i{name}__": f"`{sign}=` on" for name, sign in SIGNS.items()},
}
"""Those that the translator calls, each with the words for its use in an obstacle."""
_TUPLE_OPERATIONS = (*SPECIAL_METHODS, "__contains__", "__reversed__", "__hash__", "__radd__", "__rmul__")


def in_class(class_: type, name: str) -> Any:
    """What a class or one of its bases defines under a name, or ABSENT. No descriptor is run."""
    for base in class_.__mro__:
        if name in vars(base):
            return vars(base)[name]
    return ABSENT


def is_named_tuple(class_: type) -> bool:
    """One that has changed what a tuple's operators do does not count."""
    if not (issubclass(class_, tuple) and hasattr(class_, "_field_defaults")):
        return False
    return all(in_class(class_, name) is in_class(tuple, name) for name in _TUPLE_OPERATIONS)
