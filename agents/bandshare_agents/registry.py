"""Finds a rule by name: built in, installed as an entry point, or in a file that was given to this process."""

import hashlib
import importlib
import os
import sys
import traceback
from pathlib import Path

from bandshare_agents.rule import Rule
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion

ENTRY_POINT_GROUP = "bandshare.rules"
EXTERNAL = "external"
"""The rule of a seat that a foreign agent takes."""

BUILT_IN = {
    "lastra": "lastra.Lastra",
    "exponential": "exponential.Exponential",
    "trial-and-error": "trial_and_error.TrialAndError",
    "dla": "dla.Dla",
    "proportional-imitation": "proportional_imitation.ProportionalImitation",
    "double-imitation": "double_imitation.DoubleImitation",
    "random": "random_hopping.RandomHopping",
    "best-response": "best_response.BestResponse",
    "cheater": "cheater.Cheater",
    "anneal": "anneal.Anneal",
    "probe": "probe.Probe",
}


def rule_names() -> list[str]:
    from importlib.metadata import entry_points  # slow to import, and built-in rules do not need it

    return list(dict.fromkeys([*BUILT_IN, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]))


def split_file_rule(name: str) -> tuple[str, str] | None:
    """The file and the class in a name such as "my_rule.py:MyRule"."""
    file, _, class_name = name.rpartition(":")
    return (file, class_name) if file.endswith(".py") else None


def find_rule(name: str, folder: Path) -> type[Rule]:
    """The rule with this name. A file is looked for from `folder`."""
    if name in BUILT_IN:
        module, class_name = BUILT_IN[name].split(".")
        found = getattr(importlib.import_module(f"bandshare_agents.rules.{module}"), class_name)
    elif parts := split_file_rule(name):
        found = _from_file(folder / parts[0], parts[1])
    else:
        found = _from_entry_point(name)
    if not (isinstance(found, type) and issubclass(found, Rule)):
        raise InputError(f"'{name}' is not a rule. Make it a subclass of bandshare.Rule.")
    if not issubclass(found.Parameters, Rule.Parameters):
        raise InputError(f"The parameters of '{name}' cannot be checked. Write class Parameters(Rule.Parameters).")
    return found


def fingerprint(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _from_entry_point(name: str) -> object:
    from importlib.metadata import entry_points

    entries = entry_points(group=ENTRY_POINT_GROUP, name=name)
    if len(targets := sorted({entry.value for entry in entries})) > 1:
        raise InputError(f"The name '{name}' is installed for {' and '.join(targets)}. Uninstall all but one.")
    for entry in entries:
        try:
            return entry.load()
        except Exception as error:
            raise InputError(f"The installed rule '{name}' does not load: {error!r}. Reinstall it.") from error
    if name.endswith(".py"):
        raise InputError(f"'{name}' names no class. Write \"{name}:MyRule\".")
    raise InputError(f"There is no rule '{name}'. {suggestion(name, [*rule_names(), EXTERNAL])}")


def _from_file(path: Path, class_name: str) -> object:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113  (Path.is_file can raise)
        raise InputError(
            f"There is no file {path} that can be read. A rule's file is looked for from its scenario's folder."
        )
    # Named for its content, so that an edited file is read afresh and a copy is the same module.
    module_name = f"bandshare_rule_{fingerprint(path)}"
    if module_name not in sys.modules:
        module = sys.modules[module_name] = type(sys)(module_name)
        module.__file__ = str(path)
        try:
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
        except (Exception, SystemExit) as error:
            del sys.modules[module_name]
            frames = error.__traceback__.tb_next if error.__traceback__ else None
            trace = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
            raise InputError(f"{path} does not load. Mend it:\n{trace}") from error
    names = vars(sys.modules[module_name])
    if class_name not in names:
        rules = [key for key, value in names.items() if isinstance(value, type) and Rule in value.__mro__[1:]]
        raise InputError(f"{path} has no class {class_name}. {suggestion(class_name, rules)}")
    return names[class_name]
