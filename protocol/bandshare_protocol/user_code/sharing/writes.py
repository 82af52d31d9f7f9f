"""Finds where a user's functions may change state that all its instances share. The source is only read.

It follows shared objects through assignments, arguments and results, by name and in no order. An error on either side
changes no result: code that is wrongly suspected runs more slowly, and a change that is missed here stops the run.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from types import ModuleType

from bandshare_protocol.user_code.sharing.functions import (
    Function,
    last_name,
    lazily_loaded,
    locals_of,
    name_of,
    names_in,
    run_after_import,
)
from bandshare_protocol.user_code.sharing.levels import EVERY_LEVEL, ITSELF, Levels, holding, levels_of, union_of
from bandshare_protocol.user_code.sharing.variables import DEFINITIONS, Variable, is_cache

_ADDERS = {"append", "appendleft", "add", "insert", "setdefault", "put"}
_CHANGING_METHODS = _ADDERS | {
    *("extend", "extendleft", "update", "pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse"),
    *("rotate", "subtract", "move_to_end", "fill", "resize", "send", "seed", "shuffle", "permutation"),
    *("random", "randrange", "randint", "integers", "choice", "choices", "sample", "uniform", "gauss", "normal"),
}
_CHANGE_THEIR_ARGUMENT = {"next", "setattr", "delattr", "shuffle", "heappush", "heappop", "insort", "copyto", "at"}
_GIVE_AN_ITEM = {"get", "setdefault", "getattr", "min", "max", "choice"}
_GIVE_A_VIEW = {"asarray", "reshape", "ravel", "view", "transpose", "iter"}
_GIVE_A_SHALLOW_COPY = {"copy", "list", "dict", "tuple", "sorted", "reversed", "values"}
_GIVE_PAIRS = {"items", "enumerate", "zip"}


class Writes:
    def __init__(self, trees: Sequence[ast.Module], unloaded: Sequence[ast.Module], variables: list[Variable]) -> None:
        """`variables` are those of the loaded `trees`. A helper that only a function imports is still `unloaded`."""
        self.lazy: set[str] = set()
        """The names of the variables that are filled on first use, with the same value for every user."""
        self._levels = defaultdict[tuple[str, str], Levels](int)
        """By scope and name. A scope is a function's name, or "global", "attribute" or "result"."""
        self._owners = {"cls", "__class__"}
        """The names of modules, classes and functions, all of whose attributes are shared."""
        self._closures: set[tuple[str, str]] = set()
        self._functions = run_after_import([*trees, *unloaded])
        for variable in variables:
            self._note(variable)
        for tree in unloaded:
            self._note_unloaded(tree)
        self._nodes = {function: list(self._without_lazy_loads(function)) for function in self._functions}
        self._locals_of = {function: locals_of(function) for function in self._functions}
        self._named = defaultdict[str, list[Function]](list)
        for function in self._functions:
            self._named[name_of(function)].append(function)
        known = -1
        while known < sum(self._levels.values()):  # until a pass finds nothing new
            known = sum(self._levels.values())
            for node in self._each_node():
                self._follow(node)

    def first(self) -> str | None:
        """What the first write changes, as the source has it."""
        changed = (target for node in self._each_node() for target in self._changed_by(node))
        return next(map(ast.unparse, changed), None)

    def _note(self, variable: Variable) -> None:
        value = variable.value
        if (function := variable.function) is None:
            scope = "global" if isinstance(variable.holder, ModuleType) else "attribute"
            self._share(scope, variable.attribute, levels_of(value))
            self._share("result", variable.attribute, EVERY_LEVEL if is_cache(value) else 0)
            if isinstance(value, DEFINITIONS) and scope == "global":
                self._owners.add(variable.attribute)
            return
        code = function.__code__
        scope = code.co_qualname.partition(".<locals>")[0].rpartition(".")[2]
        if variable.attribute == "cell_contents":
            position = [id(cell) for cell in function.__closure__ or ()].index(id(variable.holder))
            value = {code.co_freevars[position]: value}
            self._closures.add((scope, code.co_freevars[position]))
        elif variable.attribute == "__defaults__":
            value = dict(zip(code.co_varnames[code.co_argcount - len(value) :], value, strict=False))
        for name, each in value.items():
            self._share(scope, name, levels_of(each))

    def _note_unloaded(self, tree: ast.Module | ast.ClassDef) -> None:
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                self._owners.add(node.name)
                self._note_unloaded(node)
            elif isinstance(node, ast.FunctionDef):
                self._owners.add(node.name)
                for argument, default in zip(node.args.args[::-1], node.args.defaults[::-1], strict=False):
                    self._share(node.name, argument.arg, 0 if isinstance(default, ast.Constant) else EVERY_LEVEL)
            elif not isinstance(getattr(node, "value", None), ast.Constant):
                for name in names_in(node, ast.Store):
                    self._share("global" if isinstance(tree, ast.Module) else "attribute", name, EVERY_LEVEL)

    def _without_lazy_loads(self, function: Function) -> Iterator[ast.AST]:
        skipped = set()
        for node in ast.walk(function):
            if isinstance(node, ast.Import):
                self._owners |= {alias.asname or alias.name.partition(".")[0] for alias in node.names}
            if isinstance(node, ast.If) and (target := lazily_loaded(node, function)):
                name = last_name(target)
                self.lazy.add(name)
                self._share("global" if isinstance(target, ast.Name) else "attribute", name, EVERY_LEVEL)
                skipped.add(target)
            if node not in skipped:
                yield node

    def _each_node(self) -> Iterator[ast.AST]:
        """Sets the scope in which the other methods look names up."""
        for function, nodes in self._nodes.items():
            self._scope = name_of(function)
            self._locals = self._locals_of[function]
            self._nonlocals = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
            yield from nodes

    def _changed_by(self, node: ast.AST) -> Iterator[ast.expr]:
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                if name not in self._locals or (name in self._nonlocals and (self._scope, name) in self._closures):
                    yield node
            case ast.Attribute(value=base, ctx=ast.Store() | ast.Del()) if self._can_change(base):
                yield node
            case ast.Subscript(value=base, ctx=ast.Store() | ast.Del()) if self._can_change(base):
                yield base
            case ast.AugAssign(target=ast.Name() | ast.Attribute() as target) if self._shared(target) & ITSELF:
                yield target
            case ast.Call(func=function, args=arguments, keywords=keywords):
                candidates = [keyword.value for keyword in keywords if keyword.arg == "out"]
                if last_name(function) in _CHANGE_THEIR_ARGUMENT:
                    candidates += arguments[:1]
                yield from filter(self._can_change, candidates)
                match function:
                    case ast.Attribute(value=base, attr=name) if name in _CHANGING_METHODS:
                        if self._shared(base) & ITSELF:
                            yield base

    def _can_change(self, node: ast.expr) -> bool:
        return bool(self._shared(node) & ITSELF) or self._is_owner(node)

    def _is_owner(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(id=name):
                return name == "cls" or (name in self._owners and name not in self._locals)
            case ast.Attribute(value=base, attr=name):
                return name == "__class__" or (name in {*self._owners, "__dict__"} and self._is_owner(base))
            case ast.Call(func=ast.Name(id="type" | "globals")):
                return True
        return False

    def _follow(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._assign(target, self._passed(value))
            case ast.AnnAssign(target=target, value=ast.expr() as value) | ast.NamedExpr(target=target, value=value):
                self._assign(target, self._passed(value))
            case ast.For(target=target, iter=items) | ast.comprehension(target=target, iter=items):
                self._assign(target, self._shared(items) >> 1)
            case ast.Return(value=ast.expr() as value) | ast.Lambda(body=value):
                self._share("result", self._scope, self._passed(value))
            case ast.Call():
                self._follow_call(node)

    def _follow_call(self, call: ast.Call) -> None:
        name = last_name(call.func)
        receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
        if receiver and name in _ADDERS and call.args:
            self._assign(receiver, holding(self._shared(call.args[-1])))
        is_class = name in self._owners and not self._named[name]
        scope = "__init__" if is_class else name
        for function in self._named[scope]:
            parameters = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
            if parameters[:1] in (["self"], ["cls"]):
                self._share(scope, parameters.pop(0), self._shared(receiver) if receiver else 0)
            named = ((keyword.arg or "", keyword.value) for keyword in call.keywords)
            for parameter, argument in (*zip(parameters, call.args, strict=False), *named):
                self._share(scope, parameter, self._passed(argument))

    def _assign(self, target: ast.expr, levels: Levels) -> None:
        match target:
            case ast.Name(id=name):
                self._share(self._scope if name in self._locals else "global", name, levels)
            case ast.Attribute(attr=name):
                self._share("attribute", name, levels)
            case ast.Subscript(value=base):
                self._assign(base, holding(levels))
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                for part in parts:
                    self._assign(part, levels >> 1)

    def _share(self, scope: str, name: str, levels: Levels) -> None:
        self._levels[scope, name] |= levels

    def _passed(self, node: ast.expr) -> Levels:
        """A class that is given another name can be changed under that name."""
        return ITSELF if self._is_owner(node) else self._shared(node)

    def _shared(self, node: ast.AST) -> Levels:
        match node:
            case ast.Name(id=name):
                return self._levels[self._scope if name in self._locals else "global", name]
            case ast.Attribute(value=base, attr=name):
                of_a_module = self._levels["global", name] if self._is_owner(base) else 0
                return self._levels["attribute", name] | self._shared(base) >> 1 | of_a_module
            case ast.Subscript(value=base, slice=index):
                indices = index.elts if isinstance(index, ast.Tuple) else [index]
                return self._shared(base) >> sum(not isinstance(each, ast.Slice) for each in indices)
            case ast.IfExp(body=one, orelse=other):
                return self._shared(one) | self._shared(other)
            case ast.BoolOp(values=parts):
                return union_of(map(self._shared, parts))
            case ast.NamedExpr(value=value):
                return self._shared(value)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Dict(values=parts):
                return holding(union_of(map(self._shared, parts)))
            case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item) | ast.DictComp(value=item):
                return holding(self._shared(item))
            case ast.Call():
                return self._result_of(node)
        return 0

    def _result_of(self, call: ast.Call) -> Levels:
        name = last_name(call.func)
        receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
        if name not in _GIVE_AN_ITEM | _GIVE_A_VIEW | _GIVE_A_SHALLOW_COPY | _GIVE_PAIRS:
            return self._levels["result", name]
        given = union_of(map(self._shared, [*receiver, *call.args]))
        if name in _GIVE_AN_ITEM:
            given >>= 1
        elif name in _GIVE_A_SHALLOW_COPY:
            given &= ~ITSELF
        elif name in _GIVE_PAIRS:
            given = holding(given & ~ITSELF)
        return given | self._levels["result", name]
