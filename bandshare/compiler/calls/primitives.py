"""The code for the operations that runtime/primitives.py declares."""

from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, NoReturn

from bandshare.compiler.analysis.values import ABSENT, FLOAT, INT, Value
from bandshare.compiler.calls.intrinsics import Intrinsic, Intrinsics
from bandshare.compiler.codegen.arithmetic import Arithmetic
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.memory import FLOAT64, INT64, REGISTERS, UINT32, Memory
from bandshare.compiler.codegen.objects import Objects
from bandshare.compiler.runtime import primitives
from bandshare.compiler.semantics.copies import Copies


@dataclass
class Primitives:
    emitter: Emitter
    constants: Constants
    memory: Memory
    objects: Objects
    arithmetic: Arithmetic
    copies: Copies
    given: Any
    """The object that `primitives.given` builds."""

    def intrinsics(self) -> Intrinsics:
        any_shape = partial(Intrinsic, per_shape=False)
        return {
            primitives.give_up: any_shape(lambda reason: self.emitter.give_up(reason.known)),
            primitives.is_known: any_shape(lambda value: self.constants.of(value.known is not ABSENT)),
            primitives.tag_of: Intrinsic(lambda value: Value.of(INT, value.tag)),
            # Objects
            primitives.given: any_shape(self._given),
            primitives.root: any_shape(lambda class_: self.objects.root(class_.known)),
            primitives.copy_to_root: Intrinsic(self.copies.copy_to_root),
            primitives.new_cells: Intrinsic(self._new_cells, (2,)),
            primitives.size_of: any_shape(self.objects.length),
            primitives.cell: any_shape(self.objects.item, (2,)),
            primitives.set_cell: any_shape(self.objects.set_item, (3,)),
            # Registers and arrays
            primitives.registers: any_shape(lambda: Value.of(INT, REGISTERS), (0,)),
            primitives.register: any_shape(self._register),
            primitives.set_register: any_shape(self._set_register, (2,)),
            primitives.int_at: Intrinsic(partial(self.memory.array_item, INT64), (2,)),
            primitives.float_at: Intrinsic(partial(self.memory.array_item, FLOAT64), (2,)),
            primitives.word_at: Intrinsic(partial(self.memory.array_item, UINT32), (2,)),
            primitives.set_int_at: Intrinsic(partial(self.memory.set_array_item, INT64), (3,)),
            primitives.set_float_at: Intrinsic(partial(self.memory.set_array_item, FLOAT64), (3,)),
            primitives.set_word_at: Intrinsic(partial(self.memory.set_array_item, UINT32), (3,)),
            # Numbers
            primitives.as_float: Intrinsic(self.arithmetic.to_float),
            primitives.negate_float: Intrinsic(self.arithmetic.negate_float),
            primitives.c_log: Intrinsic(partial(self.arithmetic.math_function, "log")),
            primitives.c_exp: Intrinsic(partial(self.arithmetic.math_function, "exp")),
            primitives.c_pow: Intrinsic(partial(self.arithmetic.math_function, "pow"), (2,)),
            primitives.quotient: Intrinsic(self.arithmetic.quotient, (2,)),
            primitives.leading_zeros: Intrinsic(self.arithmetic.leading_zeros),
            primitives.select: Intrinsic(self.arithmetic.select, (3,)),
        }

    def _new_cells(self, runtime_class: Value, size: Value) -> Value:
        return self.objects.allocate(runtime_class.known._python_type, runtime_class.known, size.bits)

    def _register(self, index: Value) -> Value:
        return Value.of(INT, self.memory.load(self.memory.register(index.known)))

    def _set_register(self, index: Value, value: Value) -> None:
        self.memory.store(self.memory.register(index.known), value.bits)

    def _given(self, address: Value) -> Value:
        """Its numbers are loaded from an array, in the order in which `given.split` writes them."""
        indices = count()

        def load(number: float) -> Value:
            shape = self.constants.of(number).shape
            element = FLOAT64 if shape is FLOAT else INT64
            loaded = self.memory.array_item(element, address, self.constants.of(next(indices)))
            return Value.of(shape, loaded.bits)

        return self.copies.deep_copy(self.given, load, self._refuse_parameter)

    def _refuse_parameter(self, parameter: Any) -> NoReturn:
        self.emitter.give_up(f"a parameter of the type {type(parameter).__name__} is not compiled")
