"""The results of `bandshare reproduce`, their form as JSON, and the reruns that confirm them over a real broker."""

from dataclasses import asdict, dataclass, field
from math import isfinite
from pathlib import Path
from typing import Any

from bandshare.api import run
from bandshare.metrics.intervals import CONFIDENCE
from bandshare.reproduce.study import Check, Claim, Study
from bandshare.reproduce.trials import Trial
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.store.digest import Digest
from bandshare_experiment.store.record import versions
from bandshare_protocol.errors import RunError

MESSAGES = {"mosquitto": (60_000, 10_000), "embedded": (12_000, 1_000)}
"""The most transmissions and deliveries in a rerun: in full, and with --quick."""
FEWEST_ROUNDS = 3
PATIENCE = 60
"""Seconds. A busy machine is no reason to lose a rerun."""
FORMAT = 1


@dataclass(frozen=True)
class Rerun:
    trial: str
    broker: str
    users: int
    rounds: int
    of_rounds: int
    in_memory: str
    """The digest of those rounds of the trial's own run."""
    over_broker: str | None
    failure: str | None = None

    @property
    def agrees(self) -> bool:
        return self.in_memory == self.over_broker


def rerun(trial: Trial, whole: bool, broker: str, quick: bool, folder: Path) -> Rerun:
    """A run that fails is reported, so that the other results are not lost."""
    experiment = trial.experiment()
    rounds = horizon = experiment.world.rounds
    if not whole:
        in_a_round = experiment.users + experiment.peer_subscriptions
        in_full, when_quick = MESSAGES[broker]
        messages = when_quick if quick else in_full
        rounds = min(horizon, max(FEWEST_ROUNDS, messages // in_a_round))
    digest = Digest()
    for block in MemoryEngine(experiment).blocks(until=rounds):
        digest.add(block)
    known = trial.label, broker, experiment.users, rounds, horizon, digest.hex()
    try:
        settings = trial.settings | {"seed": 0, "rounds": rounds, "patience": PATIENCE}
        played = run(trial.scenario, on="processes", broker=broker, settings=settings, out=folder, progress=False)
    except RunError as error:
        return Rerun(*known, None, str(error))
    return Rerun(*known, played.summary["digest"])


@dataclass
class Reproduction:
    """Each table is by the experiment's name."""

    quick: bool
    studies: dict[str, Study] = field(default_factory=dict)
    trials: dict[str, list[tuple[Trial, int]]] = field(default_factory=dict)
    """With the runs that each was given."""
    reruns: dict[str, Rerun] = field(default_factory=dict)

    @property
    def claims(self) -> list[Claim]:
        return [claim for study in self.studies.values() for claim in study.claims]

    @property
    def problems(self) -> list[str]:
        return [
            f"The rerun of {name} over the broker "
            + (f"failed: {rerun.failure}" if rerun.failure else "gave another digest than the same seed in memory.")
            for name, rerun in self.reruns.items()
            if not rerun.agrees
        ]

    @property
    def coverage(self) -> str:
        """What the reruns leave out."""
        possible = sum(study.rerun is not None for study in self.studies.values())
        cut = sum(rerun.rounds < rerun.of_rounds for rerun in self.reruns.values())
        sentences = []
        if len(self.reruns) < possible:
            sentences.append(f"Only {len(self.reruns)} of the {possible} experiments that play rounds were rerun.")
        if cut:
            sentences.append(f"{cut} of the reruns covered only the first rounds.")
        return " ".join(sentences)

    def as_json(self) -> dict[str, Any]:
        experiments = {name: self._experiment(name) for name in self.studies}
        heading = {"format": FORMAT, "versions": versions(), "quick": self.quick, "confidence": CONFIDENCE}
        return heading | {"digests_agree": not self.problems if self.reruns else None, "experiments": experiments}

    def _experiment(self, name: str) -> dict[str, Any]:
        study = self.studies[name]
        rerun = self.reruns.get(name)
        return {
            "title": study.title,
            "method": study.method,
            "figures": [figure.name for figure in study.figures],
            "claims": {claim.name: _claim(claim) for claim in study.claims},
            "trials": [
                {"label": trial.label, "scenario": trial.scenario, "settings": trial.settings, "runs": runs}
                for trial, runs in self.trials[name]
            ],
            "rerun": None if rerun is None else asdict(rerun) | {"agrees": rerun.agrees},
        }


def _claim(claim: Claim) -> dict[str, Any]:
    checks = [{"role": role, **_check(check)} for role, check in claim.checks]
    return {"source": claim.source, "claim": claim.text, "verdict": claim.verdict, "checks": checks}


def _check(check: Check) -> dict[str, Any]:
    numbers = check.measured._asdict() | {"least": check.least, "most": check.most}
    finite = {name: value if isfinite(value) else None for name, value in numbers.items()}
    return {"label": check.label, **finite, "strict": check.strict, "met": check.met}
