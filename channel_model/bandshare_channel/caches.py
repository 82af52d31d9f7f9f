"""Ways to avoid calling a pure function again. No result depends on them."""

from collections.abc import Callable, Hashable
from operator import is_
from typing import Any, Generic, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

MOST_NUMBERS = 1 << 20
LEAST_NUMBERS_OF_AN_ENTRY = 64


class NoCaches:
    """The parts of a medium pass their pure functions through this, or through `Caches`."""

    def last(self, function: Function, equal_results: bool = False) -> Function:
        return function

    def by_value(self, function: Function, key: Callable[..., Hashable], users: int) -> Function:
        return function

    def while_equal(self, function: Function) -> Function:
        return function


class Caches(NoCaches):
    def last(self, function: Function, equal_results: bool = False) -> Function:
        return cast(Function, Reused(function, equal_results).call)

    def by_value(self, function: Function, key: Callable[..., Hashable], users: int) -> Function:
        return cast(Function, Remembered(function, key, users).call)

    def while_equal(self, function: Function) -> Function:
        return cast(Function, WhileEqual(function).call)


class WhileEqual:
    """For a function of one list or dict. Given one that equals the last, it returns the last result."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function
        self.argument: Any = None
        self.result: Any = None

    def call(self, argument: Any) -> Any:
        if argument is not self.argument and argument != self.argument:
            self.result = self.function(argument)
        self.argument = argument
        return self.result


class Reused:
    """Given the very objects that it got last time, it returns the last result. Nobody may alter them.

    With `equal_results`, it also returns the last array if the new one equals it, so that later steps are reused too.
    """

    def __init__(self, function: Callable[..., Any], equal_results: bool) -> None:
        self.function = function
        self.equal_results = equal_results
        self.arguments: tuple[Any, ...] = ()
        self.result: Any = None

    def call(self, *arguments: Any) -> Any:
        if not (self.arguments and all(map(is_, arguments, self.arguments))):
            result = self.function(*arguments)
            if not (self.equal_results and self.arguments and result.tobytes() == self.result.tobytes()):
                self.result = result
            self.arguments = arguments
        return self.result


class Remembered(Generic[Result]):
    """Arguments with the same `key` get the same result. A key or a result holds a few numbers for each user."""

    def __init__(self, function: Callable[..., Result], key: Callable[..., Hashable], users: int) -> None:
        self.function = function
        self.key = key
        self.most_entries = MOST_NUMBERS // max(4 * users, LEAST_NUMBERS_OF_AN_ENTRY)
        self.results: dict[Hashable, Result] = {}

    def call(self, *arguments: Any) -> Result:
        key = self.key(*arguments)
        if key not in self.results:
            if len(self.results) > self.most_entries:
                self.results.clear()
            self.results[key] = self.function(*arguments)
        return self.results[key]
