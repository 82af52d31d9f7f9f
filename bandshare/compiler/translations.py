"""An experiment's program, which is translated as seldom as is safe."""

import hashlib
import pickle
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

import bandshare_agents
import bandshare_protocol
from bandshare import compiler
from bandshare.compiler.driver.groups import given_to, outcomes_of
from bandshare.compiler.driver.stations import choose_everyone, seat_everyone
from bandshare.compiler.given import split
from bandshare.compiler.native.cache import cached
from bandshare.compiler.program import CannotCompileError, Program
from bandshare_experiment.experiment import Experiment

_programs: dict[Any, Program] = {}
MOST_PROGRAMS = 64
MOST_USERS = 100_000
"""Machine code may take several times the interpreter's memory, which is all that a sweep makes sure of."""


def program_for(experiment: Experiment) -> Program:
    """It serves every seed. Most obstacles show only when a run meets them.

    A user's own code is translated in every command, since its constants may come from anywhere.
    """
    if experiment.clocks:
        raise CannotCompileError.because("users on their own clocks are not compiled")
    if experiment.users > MOST_USERS:
        raise CannotCompileError.because(f"a run of more than {MOST_USERS:,} users is not compiled")
    outcomes = outcomes_of(experiment)
    given = given_to(experiment, outcomes)
    form = split(given, bytearray())
    if form not in _programs:
        if len(_programs) >= MOST_PROGRAMS:
            _programs.clear()
        if any(rule.code for rule in experiment.rules):
            _programs[form] = _in_users_terms(_translated(given, _packages_of_rules(experiment)), experiment)
        else:
            key = f"{form} {sys.version} {_own_text()}".encode()
            _programs[form] = pickle.loads(cached(key, lambda: pickle.dumps(_translated(given))))
    return _programs[form]._replace(outcomes=outcomes)


def _translated(given: Any, own_packages: Collection[str] = ()) -> Program:
    from bandshare.compiler.translator import translate  # a worker that is handed a program needs none of this

    return translate([seat_everyone, choose_everyone], given, own_packages)


def _packages_of_rules(experiment: Experiment) -> set[str]:
    classes = [rule.rule_class for rule in experiment.rules if rule.rule_class is not None]
    return {base.__module__.partition(".")[0] for class_ in classes for base in class_.__mro__}


def _in_users_terms(program: Program, experiment: Experiment) -> Program:
    """A user's file is named by its own path, and not by that of the copy that runs."""
    obstacles = program.obstacles
    for code in filter(None, (rule.code for rule in experiment.rules)):
        obstacles = tuple(each._replace(file=code.in_users_terms(each.file)) for each in obstacles)
    return program._replace(obstacles=obstacles)


@cache
def _own_text() -> str:
    """A hash of the compiler, and of all of bandshare that a built-in rule may call."""
    text = hashlib.sha256()
    for package in (compiler, bandshare_agents, bandshare_protocol):
        for file in sorted(Path(str(package.__file__)).parent.rglob("*.py")):
            text.update(bytes(file) + file.read_bytes())
    return text.hexdigest()
