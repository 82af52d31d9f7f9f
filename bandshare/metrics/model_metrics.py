"""The outcomes that a channel model declares as metrics. They belong to its runs, and never join METRICS."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from bandshare.metrics.metric import MODEL_UNIT, JudgedBlock, Metric
from bandshare_channel.arrays import Floats
from bandshare_channel.network import Network
from bandshare_protocol.wire.measurements import ADVICE_ONLY, CHANGE_REFUSED, OUT_OF_SERVICE, RADAR_MOVES, SERVICE_RATE

MODEL_METRICS = "model_metrics"
"""The key of a run's summary, and of a sweep's setting, that has what the model declared."""
Declared = Mapping[str, Mapping[str, Any]]
"""For each outcome's name, its `fold` and its `definition`."""

_FOLDS = {"last": "last value", "mean": "mean over its rounds on the air", "total": "total"}
_OF_REAL_RADIOS: dict[str, dict[str, Any]] = {
    SERVICE_RATE: {"unit": MODEL_UNIT},
    CHANGE_REFUSED: {"unit": "%", "high": 1, "is_rare": True},
    OUT_OF_SERVICE: {"unit": "%", "high": 1, "is_rare": True},
    ADVICE_ONLY: {"unit": "%", "high": 1, "is_rare": True},
    RADAR_MOVES: {"is_rare": True},
}


def declared_by(network: Network) -> Declared:
    return {name: asdict(each) for name, each in network.traits.metrics.items()}


def metrics_of_model(network: Network) -> dict[str, Metric]:
    return metrics_from(declared_by(network))


def metrics_from(declared: Declared) -> dict[str, Metric]:
    metrics = {name: _metric(name, each["fold"], each["definition"]) for name, each in declared.items()}
    if metrics.keys() == _OF_REAL_RADIOS.keys():
        return {name: replace(metric, low=0, **_OF_REAL_RADIOS[name]) for name, metric in metrics.items()}
    return metrics


def fold_in_words(metric: Metric) -> str:
    return f"each user's {_FOLDS[str(metric.over_rounds)]}, averaged over the users"


def _metric(name: str, fold: Any, docstring: str) -> Metric:
    words = name.replace("_", " ").strip()
    definition = docstring
    if definition and not definition.endswith((".", "?", "!")):
        definition += "."
    return Metric(
        name,
        words[:1].upper() + words[1:],
        definition,
        low=-np.inf,
        each_round=partial(_mean_over_users, name, fold == "total"),
        over_rounds=fold,
        cumulative=fold == "total",
        column=True,
        figure=name,
        of_the_model=True,
    )


def _mean_over_users(name: str, is_summed: bool, rounds: JudgedBlock) -> Floats:
    """A round with nobody on the air adds nothing to a total, and is a gap in any other curve."""
    sums = rounds.block.columns[name][:, rounds.network.counted].sum(axis=1)  # a user off the air has 0
    users = rounds.judged.users
    means = np.full(len(sums), 0.0 if is_summed else np.nan)
    np.divide(sums, users, out=means, where=users > 0)
    return means
