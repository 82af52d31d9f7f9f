"""Tests a user's rule or channel model, in fresh processes.

For a rule, one process plays the trial worlds, and notes what each user was told and did. A second, with another hash
seed, tells each user the same again, but alone, as an agent is. A sound rule cannot tell the difference.
For a model, the second process repeats the first one's calls in the opposite order.
"""

import os
import pickle
import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bandshare.rule_check.checks import BANDS, RUNS, TrialError
from bandshare.rule_check.traces import Evidence, first_difference
from bandshare.scenarios import ScenarioLike, open_scenario
from bandshare_agents.central_rule import CENTRAL_RULES
from bandshare_agents.registry import POLICY, open_rule
from bandshare_protocol.errors import BandshareError, InputError, RunError
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.user_code.debuggers import forbid_debugging
from bandshare_protocol.validation import validate
from bandshare_protocol.world.fields import MAX_BANDS

SECONDS_ALLOWED = 300
REPEATABLE = "the same result for the same seed"
PRIVATE = "no state shared between users"
HEARS = "it hears what it listens for"
COMPILED = "large sweeps compile it"
INTERPRETED = "large sweeps interpret it, which is slower."
CENTRAL = "it is central: the channel model plans for its users, and that signalling is not counted"
SHAPES = "shapes and finite values"
FRESH = "the same result in a fresh process"
UNTOUCHED = "no change to its arguments"
_TOGETHER = "trials:play_together"
_ALONE = "traces:play_alone"


@dataclass(frozen=True)
class Finding:
    check: str
    faults: list[str] | None
    """Empty if the check passed, and None if an earlier fault kept it from running."""
    is_note: bool = False
    """It says how things are, and cannot fail."""

    def __str__(self) -> str:
        verdict = (
            "not run" if self.faults is None else "FAILED" if self.faults else "note" if self.is_note else "passed"
        )
        details = "".join(f"\n{'':9}{line}" for fault in self.faults or () for line in fault.splitlines())
        return f"{verdict:9}{self.check}{details}"


def check_rule(
    rule: str, parameters: Mapping[str, Any] | None = None, *, bands: int | None = None, model: str | None = None
) -> list[Finding]:
    """Test a rule, named as in a scenario. Raises RunError, with every finding, unless all checks pass.

    `bands` keeps to one number of bands, for a rule or parameters that need it. `model` keeps to one channel model.
    """
    from bandshare.rule_check.worlds import radio_keys  # the fresh process of a rule alone must load no NumPy

    parameters = dict(parameters or {})
    _check_request("rule", rule, bands)
    if rule == POLICY:
        raise InputError("policy has no code of yours to check. A run says whether its file fits the scenario.")
    found = open_rule(rule, Path.cwd(), parameters)
    fields = found.rule_class.Parameters.model_fields
    of_the_group = {"sensing", *radio_keys(), *(found.parameters if model else ())} - fields.keys()
    with code_context.inside(found.code):
        own = {key: value for key, value in found.parameters.items() if key not in of_the_group}
        validate(found.rule_class.Parameters, own, rule)
    if rule == "wmmse":  # it is refused in any other trial world
        bands = bands or 1
        model = model or "sinr"
    findings = _all_passed(rule, _examine(rule, parameters, bands, model))
    if rule in CENTRAL_RULES:
        findings.insert(0, Finding(CENTRAL, [], is_note=True))
    return findings


def check_model(
    model: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    bands: int | None = None,
    scenario: ScenarioLike | None = None,
) -> list[Finding]:
    """Test a channel model, named as in a scenario. Raises RunError, with every finding, unless all checks pass.

    `bands` keeps to one number of bands. `scenario` gives the world, for a model that needs one of its own.
    """
    _check_request("model", model, bands)
    payoff = {**(parameters or {}), "model": model}
    file = None
    if scenario is not None:
        if bands is not None:
            raise InputError("The scenario has its own bands. Give either a scenario or a number of bands.")
        path, colon, name = model.rpartition(":")  # a scenario's paths start from its own folder
        payoff["model"] = f"{Path(path).absolute()}:{name}" if colon else model
        file = open_scenario(scenario, {f"payoff.{key}": value for key, value in payoff.items()})
    try:
        first, changed, further = _in_fresh_process(1, "model_worlds:try_model", payoff, bands, file)
    except RunError as error:
        return _all_passed(model, [Finding(SHAPES, [str(error)]), Finding(UNTOUCHED, None), Finding(FRESH, None)])
    cure = (
        "Read no clock. Draw from self.rng in start() and step(), or from the rng of measured(). "
        "Only step() may keep anything from one call to the next."
    )
    try:
        second = _in_fresh_process(2, "model_worlds:results_backwards", payoff, bands, file)
        varied = [f"The second result differs for {call}. {cure}" for call in first if first[call] != second.get(call)]
    except RunError as error:
        varied = [f"It failed where it had not before.\n{error}\n{cure}"]
    checks = {SHAPES: [], UNTOUCHED: changed, FRESH: varied[:1]} | further
    return _all_passed(model, [Finding(*each) for each in checks.items()])


def _check_request(kind: str, name: object, bands: int | None) -> None:
    if not isinstance(name, str):
        example = f"my_{kind}.py:My{kind.capitalize()}"
        raise InputError(f'{name!r} is not the name of a {kind}. Name it as a scenario does, like "{example}".')
    if bands is not None and not 1 <= bands <= MAX_BANDS:
        raise InputError(f"bands: {bands} is not allowed. Use 1 to {MAX_BANDS}.")


def _all_passed(name: str, findings: list[Finding]) -> list[Finding]:
    if any(finding.faults for finding in findings):
        raise RunError("\n".join([f"{name} failed its checks.", *map(str, findings)]))
    return findings


def _examine(rule: str, parameters: dict[str, Any], bands: int | None, model: str | None) -> list[Finding]:
    try:
        together: Evidence = _in_fresh_process(1, _TOGETHER, rule, parameters, bands, model)
    except RunError as error:
        failed = error.check if isinstance(error, TrialError) else RUNS
        not_run = [Finding(check, None) for check in (BANDS, REPEATABLE, PRIVATE) if check != failed]
        return [Finding(failed, [str(error)]), *not_run]
    unrepeatable = []
    shared = together.shared
    if alone := _difference(together, 2, _ALONE, rule, parameters, together.traces):
        # Either chance or company made the difference. The same company again tells which.
        if again := _difference(together, 2, _TOGETHER, rule, parameters, bands, model):
            unrepeatable.append(
                f"In a second run, {again}. Draw only from self.rng, read no clock, and sort any set of strings."
            )
        elif not shared:
            shared.append(f"When told the same in a process of its own, {alone}. Keep all state on self.")
    if shared:
        shared += together.filled
    valid = f"{BANDS}{together.trials[0]}"
    if len(together.trials) > 1:  # each has more than the one before
        valid += f", and also{together.trials[-1]}"
    findings = [Finding(valid, []), Finding(REPEATABLE, unrepeatable), Finding(PRIVATE, shared)]
    if together.unheard:
        fault = "It reads seen.heard, which stays empty for a rule that does not talk. Set talks = True in its class."
        findings.append(Finding(HEARS, [fault]))
    if not any(finding.faults for finding in findings):
        group = parameters | {"rule": rule}
        obstacle = _in_fresh_process(1, "worlds:obstacle_to_compiling", group, bands, together.trials[0])
        findings.append(Finding(f"{INTERPRETED} {obstacle}" if obstacle else COMPILED, [], is_note=True))
    return findings


def _difference(first: Evidence, hash_seed: int, *job: Any) -> str | None:
    try:
        return first_difference(first, _in_fresh_process(hash_seed, *job))
    except RunError as error:
        return f"it failed where it had not before.\n{error}\nThat must not vary"


def _in_fresh_process(hash_seed: int, *job: Any) -> Any:
    """A job is a function of this package, as "module:name", and its arguments."""
    environment = os.environ | {"PYTHONHASHSEED": str(hash_seed), "PYTHONPATH": os.pathsep.join(sys.path)}
    with tempfile.TemporaryDirectory() as folder:
        result_file = Path(folder) / "result"
        try:
            ended = subprocess.run(
                [sys.executable, "-P", "-c", f"from {__name__} import _work; _work()", result_file],
                input=pickle.dumps(job),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=environment,
                timeout=SECONDS_ALLOWED,
            )
        except subprocess.TimeoutExpired:
            raise RunError(f"The code did not finish in {SECONDS_ALLOWED} s. Look for a loop with no end.") from None
        if not result_file.exists():
            error_output = ended.stderr[-2000:].decode(errors="replace")
            raise RunError(f"The code ended its process, with status {ended.returncode}.\n{error_output}")
        result = pickle.loads(result_file.read_bytes())
    if isinstance(result, BandshareError):
        raise result
    return result


def _work() -> None:
    """In the fresh process. The job comes on standard input, and the result goes to the named file."""
    how, *arguments = pickle.load(sys.stdin.buffer)
    forbid_debugging()
    code_context.is_examining = True
    try:
        result = pkgutil.resolve_name(f"{__name__}.{how}")(*arguments)  # a rule alone loads no numpy, like an agent
    except BandshareError as error:
        result = error
    Path(sys.argv[1]).write_bytes(pickle.dumps(result))
