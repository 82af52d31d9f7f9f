"""Translates a program, pass after pass, until the kinds of all its values are known."""

import inspect
import math
import operator
import zlib
from abc import ABCMeta
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from types import FunctionType, GeneratorType
from typing import Any, get_args

from bandshare.compiler.arithmetic import DECLARATIONS
from bandshare.compiler.flow import METADATA
from bandshare.compiler.functions import Function, function_of
from bandshare.compiler.program import C_FUNCTIONS, CannotCompileError, Obstacle, Program
from bandshare.compiler.runtime import built_ins, numbers, primitives, twister  # noqa: F401  (they list their stand-ins)
from bandshare.compiler.runtime.primitives import OUT_OF_LINE, Omitted
from bandshare.compiler.semantics import Named
from bandshare.compiler.syntax import Syntax
from bandshare.compiler.values import ABSENT, BOOL, FLOAT, INT, NUMBERS, Findings, Kind, Unreachable, Value

MOST_PASSES = 100
_WRAPPED = {"log": primitives.ln, "exp": primitives.e_to, "pow": primitives.raised}
_OF_MATH = {getattr(math, name): name for name in (*C_FUNCTIONS, "sqrt") if name not in _WRAPPED}
_OF_MATH |= {primitive: name for name, primitive in _WRAPPED.items()}
_ROUNDINGS = {int: None, math.trunc: None, math.floor: "floor", math.ceil: "ceil", round: "rint"}
_OPERATORS = operator.add, operator.sub, operator.mul, operator.truediv
_ARGUMENTS: dict[Any, tuple[int, ...]] = {getattr: (2, 3), setattr: (3,)}
_ARGUMENTS |= dict.fromkeys((isinstance, hasattr, math.fmod, *_OPERATORS), (2,))
"""How many of them a built-in function takes, if that is not one."""
_ARRAYS = {
    (primitives.int_at, primitives.set_int_at): (INT, 8),
    (primitives.float_at, primitives.set_float_at): (FLOAT, 8),
    (primitives.word_at, primitives.set_word_at): (INT, 4),
}


def translate(entries: Sequence[Callable[[int], None]], given: Any) -> Program:
    """Each entry becomes a function of its name. `given` is what `primitives.given` builds."""
    findings = Findings()
    for _ in range(MOST_PASSES):
        translator = Translator(findings, given)
        try:
            text = translator.module(entries)
        except RecursionError:
            raise CannotCompileError(Obstacle("", 0, "the rule's calls are nested too deeply")) from None
        except CannotCompileError:
            raise
        except Exception as error:
            fault = f"translating the rule raised {error!r}, which is a fault in bandshare"
            raise CannotCompileError(Obstacle("", 0, fault)) from error
        if findings.end_pass():
            return Program(zlib.compress(text.encode(), 1), tuple(translator.obstacles))
    raise CannotCompileError(Obstacle("", 0, "the types of the rule's values could not be worked out"))


class Translator(Syntax):
    """One pass. It has the functions that are written in no Python."""

    def __init__(self, findings: Findings, given: Any) -> None:
        super().__init__(findings)
        self._given, self._called = given, list[Any]()
        self._on_any: dict[Any, Callable[..., Value]] = {
            len: self.size,
            bool: self.truth,
            object.__init__: lambda _: self.constant(None),
            primitives.give_up: lambda reason: self.give_up(reason.known),
            primitives.registers: lambda: Value.of(INT, "%registers"),
            primitives.register: lambda index: Value.of(INT, self.load(*self.register(index.known))),
            primitives.set_register: self._set_register,
            primitives.root: lambda class_: self.root(class_.known),
            primitives.given: self._build_given,
            primitives.size_of: self.length,
            primitives.is_known: lambda value: self.constant(value.known is not ABSENT),
            primitives.cell: self.item,
            primitives.set_cell: self._set_item,
            **{operation: partial(self.operate, operation) for operation in _OPERATORS},
        }
        self._on_one: dict[Any, Callable[..., Value]] = {
            type: lambda value: self.constant(self._type_of(value)),
            isinstance: self._is_instance,
            hasattr: self._has_attribute,
            getattr: self._get_attribute,
            setattr: lambda owner, name, value: self.set_attribute(owner, self._text(name), value),
            primitives.as_float: lambda number: self.of_double(self.double(number)),
            math.fabs: lambda number: self.of_double(self.exact_function("fabs", self.double(number))),
            primitives.minus: lambda number: self.of_double(self.emit(f"fneg double {self.double(number)}")),
            primitives.pick: self.pick,
            primitives.quotient: self.quotient,
            primitives.leading_zeros: lambda n: Value.of(
                INT, self.emit(f"call i64 @llvm.ctlz.i64(i64 {n.bits}, i1 0)")
            ),
            primitives.tag_of: lambda value: Value.of(INT, value.tag),
            primitives.new_cells: self._new_cells,
            primitives.copy_to_root: self.copy_to_root,
            **{function: partial(self.function, name) for function, name in _OF_MATH.items()},
            **{function: partial(self._rounded, name) for function, name in _ROUNDINGS.items()},
        }
        for (get, set_), form in _ARRAYS.items():
            self._on_one |= {get: partial(self._array_item, *form), set_: partial(self._set_array_item, *form)}

    def module(self, entries: Sequence[Callable[[int], None]]) -> str:
        for entry in entries:
            self.findings.add([Kind(INT)], "argument", entry, 0)
        self._called += entries
        functions = [self._function(function, function in entries) for function in self._called]  # the list grows
        return "\n".join([*DECLARATIONS, *functions, *METADATA, *self.region_metadata()])

    def _function(self, origin: FunctionType, is_entry: bool) -> str:
        function, names = function_of(origin), inspect.signature(origin).parameters
        assert function
        self.begin()
        self.path, self.place = self.findings.number(origin), ("", 0)
        kinds = (frozenset(self.findings.get("argument", origin, index)) for index in range(len(names)))
        with suppress(Unreachable):
            self.inline(function, [Value.among(each, f"%tag{at}", f"%bits{at}") for at, each in enumerate(kinds)], {})
            self.lines.append("ret i32 0")
        parameters = "".join(f", i64 %tag{index}, i64 %bits{index}" for index in range(len(names)))
        linkage = "external" if is_entry else "internal"
        return self.end(f"define {linkage} i32 @{origin.__name__}(i64 %registers{parameters}) noinline nounwind")

    def intrinsic(self, function: Any, arguments: Sequence[Value], named: Named) -> Value | None:
        if function in OUT_OF_LINE:
            return self._call_out(function, arguments)
        if isinstance(getattr(function, "__self__", None), str) and not named:
            return self._of_text(function, arguments)
        if function is round and len(arguments) + len(named) == 2:
            return self.call(self.constant(numbers.rounded), arguments, named)
        if function is dict and named and not arguments:
            return self.make_dict([(self.constant(name), value) for name, value in named.items()])
        if function is float and len(arguments) == 1 and type(arguments[0].known) is str:
            return self.worked_out(float, arguments[0].known)
        if not (method := self._on_any.get(function) or self._on_one.get(function)):
            return None
        if not arguments and not named and function in (int, bool):
            return self.constant(function())
        is_primitive = isinstance(function, FunctionType)
        if named or not (is_primitive or len(arguments) in _ARGUMENTS.get(function, (1,))):
            self.give_up(f"{function.__name__}() is not compiled with these arguments")
        return method(*arguments) if function in self._on_any else self._for_each_shape(method, arguments)

    def _for_each_shape(self, method: Callable[..., Value], arguments: Sequence[Value]) -> Value:
        if not arguments:
            return method()
        return self.cases(arguments[0], lambda one: self._for_each_shape(partial(method, one), arguments[1:]))

    def _call_out(self, function: FunctionType, arguments: Sequence[Value]) -> Value:
        if function not in self._called:
            self._called.append(function)
        for index, value in enumerate(arguments):
            self.findings.add(value.kinds, "argument", function, index)
        passed = "".join(f", i64 {value.tag}, i64 {value.bits}" for value in arguments)
        self.pass_on(self.emit(f"call i32 @{function.__name__}(i64 %registers{passed})"))
        return self.constant(None)

    def _of_text(self, method: Any, arguments: Sequence[Value]) -> Value:
        if method.__name__ not in ("startswith", "endswith") or len(arguments) != 1:
            self.give_up(f"str.{method.__name__}() is not compiled")
        return self.cases(
            arguments[0], lambda one: self.constant(method(one.known if type(one.known) is tuple else self._text(one)))
        )

    def _text(self, value: Value) -> str:
        return value.known if type(value.known) is str else self.give_up("a name is not a fixed text")

    def _type_of(self, value: Value) -> type:
        if not isinstance(thing := value.shape.constant, Function):
            return value.shape.type
        if thing.has_arguments and not self.in_runtime:  # zip() and the like are generators here
            self.give_up("the type of an iterator is not compiled")
        return GeneratorType if thing.has_arguments else FunctionType

    def _is_instance(self, value: Value, classes: Value) -> Value:
        if not _goes_by_type(classes.known):
            self.give_up("isinstance() is compiled only for ordinary classes that the code names")
        return self.worked_out(issubclass, self._type_of(value), classes.known)

    def _has_attribute(self, owner: Value, name: Value) -> Value:
        if owner.shape in NUMBERS or owner.shape.methods or isinstance(owner.known, Function):
            return self.constant(hasattr(self._type_of(owner), self._text(name)))
        return self.negation(
            self.each_pair(self._get_attribute(owner, name, missing := self.constant(Omitted)), missing, self.identical)
        )

    def _get_attribute(self, owner: Value, name: Value, usual: Value | None = None) -> Value:
        return self.attribute(owner, self._text(name), usual)

    def _rounded(self, rounding: str | None, number: Value) -> Value:
        return self.whole(number, rounding)

    def _new_cells(self, class_: Value, count: Value) -> Value:
        return self.allocate(self.object_shape(class_.known._stands_for, class_.known), count.bits)

    def _set_item(self, cells: Value, index: Value, value: Value) -> Value:
        self.set_item(cells, index, value)
        return self.constant(None)

    def _set_register(self, index: Value, value: Value) -> Value:
        self.store(*self.register(index.known), value.bits)
        return self.constant(None)

    def _array_item(self, shape: Any, width: int, address: Value, index: Value) -> Value:
        bits = self.load(self.offset(address.bits, index.bits, width), (shape, width), f"i{8 * width}")
        return Value.of(shape, bits if width == 8 else self.emit(f"zext i32 {bits} to i64"))

    def _set_array_item(self, shape: Any, width: int, address: Value, index: Value, value: Value) -> Value:
        if (INT if value.shape is BOOL else value.shape) is not shape:
            self.give_up(f"a {value.shape.type.__name__} stands where a {shape.type.__name__} should")
        bits = value.bits if width == 8 else self.emit(f"trunc i64 {value.bits} to i32")
        self.store(self.offset(address.bits, index.bits, width), (shape, width), bits, f"i{8 * width}")
        return self.constant(None)

    def _build_given(self, address: Value) -> Value:
        def number(value: float) -> Value:
            shape, index = self.constant(value).shape, self.constant(next(indices))
            return Value.of(shape, self._array_item(FLOAT if shape is FLOAT else INT, 8, address, index).bits)

        indices = count()
        return self.build(self._given, number, self._refuse)

    def _refuse(self, thing: Any) -> Value:
        self.give_up(f"a parameter of the type {type(thing).__name__} is not compiled")


def _goes_by_type(classes: Any) -> bool:
    if parts := classes if isinstance(classes, tuple) else get_args(classes):
        return all(map(_goes_by_type, parts))
    return getattr(type(classes), "__instancecheck__", None) in (type.__instancecheck__, ABCMeta.__instancecheck__)
