"""The functions in a user's source: which of them run after the import, their names, and their lazy loads."""

import ast
from collections.abc import Iterator, Sequence

Function = ast.FunctionDef | ast.Lambda


def run_after_import(trees: Sequence[ast.Module]) -> list[Function]:
    """The outermost functions and methods, without those that only the import calls, as to build a table."""
    functions = [function for tree in trees for function in _outermost_functions(tree)]
    top_level = {node for tree in trees for node in tree.body}
    idle = {each for each in functions if each in top_level and _is_plain(each)}
    nodes = [node for tree in trees for node in ast.walk(tree)]
    calls = {node.func for node in nodes if isinstance(node, ast.Call)}
    calls |= {each for node in nodes for each in getattr(node, "decorator_list", ())}
    used = {last_name(node) for node in nodes if node not in calls}
    running = [each for each in functions if each not in idle]
    for function in running:  # it grows meanwhile
        used |= set(map(last_name, ast.walk(function)))
        woken = [each for each in functions if each in idle and name_of(each) in used]
        idle.difference_update(woken)
        running += woken
    return running


def _outermost_functions(node: ast.AST) -> Iterator[Function]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield child
        else:
            yield from _outermost_functions(child)


def _is_plain(function: Function) -> bool:
    """Whether nothing can run it but by its name."""
    return not getattr(function, "decorator_list", None) and not any(_outermost_functions(function))


def lazily_loaded(node: ast.If, function: Function) -> ast.expr | None:
    """The target in `if TABLE is None: TABLE = ...`, if that neither goes by the caller nor tells it anything."""
    match node:
        case ast.If(test=ast.Compare(left=tested, ops=[ast.Is()], comparators=[ast.Constant(value=None)]), orelse=[]):
            inside = [part for statement in node.body for part in ast.walk(statement)]
        case _:
            return None
    targets = [part for part in inside if isinstance(part, ast.Name | ast.Attribute) and type(part.ctx) is ast.Store]
    target = next((each for each in targets if ast.unparse(each) == ast.unparse(tested)), None)
    if target is None or (isinstance(target, ast.Attribute) and ast.unparse(target.value) == "self"):
        return None
    own = {part.id for part in inside if isinstance(part, ast.Name) and part not in ast.walk(target)}
    elsewhere = {part.id for part in ast.walk(function) if isinstance(part, ast.Name) and part not in inside}
    elsewhere |= {part.arg for part in ast.walk(function) if isinstance(part, ast.arg)}
    leaves_early = any(isinstance(part, ast.Return | ast.Break | ast.Continue | ast.Yield) for part in inside)
    is_local = isinstance(target, ast.Name) and target.id in locals_of(function)
    return None if leaves_early or is_local or own & elsewhere & locals_of(function) else target


def locals_of(function: Function) -> set[str]:
    """With those of the functions inside it."""
    nodes = list(ast.walk(function))
    arguments = {node.arg for node in nodes if isinstance(node, ast.arg)}
    declared_global = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return (arguments | names_in(function, ast.Store) | names_in(function, ast.Del)) - declared_global


def names_in(tree: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def name_of(function: Function) -> str:
    return getattr(function, "name", "<lambda>")


def last_name(node: ast.AST) -> str:
    """The c of a.b.c, and nothing for what is not a name."""
    return getattr(node, "id", None) or getattr(node, "attr", "")
