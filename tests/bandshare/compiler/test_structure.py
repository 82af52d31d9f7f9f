"""The translator's parts depend on each other in one direction, and the cache notices a change to any of them."""

import ast
import shutil
from graphlib import TopologicalSorter
from pathlib import Path

from bandshare import compiler
from bandshare.compiler import translations

FOLDER = Path(compiler.__file__).parent
LAYERS = ["calls", "syntax", "semantics", "codegen", "analysis", "source", "runtime"]


def imports_by_module():
    """Within the compiler. A module is its path below that, as a tuple."""
    found = {}
    for file in FOLDER.rglob("*.py"):
        nodes = [node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.ImportFrom)]
        names = [f"{node.module}.{alias.name}" for node in nodes for alias in node.names]
        paths = [tuple(name.split(".")[2:]) for name in names if name.startswith("bandshare.compiler.")]
        # The last name of a path is a module, or something in one.
        found[file.relative_to(FOLDER).with_suffix("").parts] = {*paths, *(path[:-1] for path in paths if path[:-1])}
    return found


def test_no_imports_form_a_circle_or_run_up_the_layers():
    imports = imports_by_module()
    TopologicalSorter(imports).prepare()
    steps = {(module[0], other[0]) for module, others in imports.items() for other in others}
    assert ("calls", "syntax") in steps
    upward = {(lower, upper) for index, lower in enumerate(LAYERS) for upper in LAYERS[:index]}
    assert steps & upward == set()


def test_the_key_of_a_cached_translation_covers_every_folder(tmp_path, monkeypatch):
    copy = shutil.copytree(FOLDER, tmp_path / "compiler")
    monkeypatch.setattr(compiler, "__file__", str(copy / "__init__.py"))
    keys = [translations._own_text.__wrapped__()]
    for file in copy.rglob("__init__.py"):
        file.write_text("")
        keys.append(translations._own_text.__wrapped__())
    assert len(set(keys)) == len(keys) > len(LAYERS)
