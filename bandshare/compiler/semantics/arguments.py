"""Passing arguments: each call gets a scope of its own, in which they are the first variables."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.values import Value
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.runtime.marks import Iterated
from bandshare.compiler.semantics.caller import Keywords
from bandshare.compiler.semantics.containers import Containers
from bandshare.compiler.source.functions import Function

NOT_STARTED = "a generator"
"""A variable that a generator's scope has until it starts, so that a second loop over it gives up and names it."""


@dataclass
class Arguments:
    context: Context
    emitter: Emitter
    constants: Constants
    flow: Flow
    containers: Containers

    def match(self, signature: inspect.Signature, arguments: Sequence[Value], keywords: Keywords) -> dict[str, Any]:
        """By parameter: its value, or the tuple of `*args`, or the dict of `**kwargs`. Defaults are left out."""
        try:
            return signature.bind(*arguments, **keywords).arguments
        except TypeError as error:
            self.emitter.give_up(f"a call is not compiled with these arguments: {error}")

    def pass_to(self, function: Function, arguments: Sequence[Value], keywords: Keywords) -> Function:
        """Returns the called function, whose scope has the number of the current path."""
        signature = function.source.signature
        given = self.match(signature, arguments, keywords)
        values = {}
        for name, parameter in signature.parameters.items():
            with self.context.within(name):
                values[name] = self._value_for(parameter, given)
        scope = self.context.path
        self.flow.clear_scope(scope)
        for name, value in values.items():
            self.flow.variables[scope, name] = value
        return function.called_in(scope)

    def new_generator(self, function: Function, arguments: Sequence[Value], keywords: Keywords) -> Value:
        """Its body is translated later, in the loop that runs it."""
        with self.context.within(function.node):
            generator = self.pass_to(function, arguments, keywords)
        self.flow.variables[generator.own_scope, NOT_STARTED] = self.constants.of(True)
        return self.constants.of(generator)

    def _value_for(self, parameter: inspect.Parameter, given: dict[str, Any]) -> Value:
        if parameter.kind is parameter.VAR_POSITIONAL:
            return self.containers.new_tuple(given.get(parameter.name, ()))
        if parameter.kind is parameter.VAR_KEYWORD:
            return self.containers.dict_of_keywords(given.get(parameter.name, {}))
        value: Value = given[parameter.name] if parameter.name in given else self.constants.of(parameter.default)
        if parameter.annotation is Iterated:
            return self.containers.iterator(value)
        return value
