"""An emulator of decentralized spectrum sharing. This is the researcher's side, and the only package to import.

Its names load on first use, so that a rule's file or an agent pulls in no numpy, plotting or terminal library.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bandshare import theory as theory
    from bandshare.api import compare as compare
    from bandshare.api import inspect as inspect
    from bandshare.api import parallel_env as parallel_env
    from bandshare.api import resume as resume
    from bandshare.api import run as run
    from bandshare.api import save_policy as save_policy
    from bandshare.api import sweep as sweep
    from bandshare.api import vector_env as vector_env
    from bandshare.results.comparisons.comparison import Comparison as Comparison
    from bandshare.results.loading import load as load
    from bandshare.results.runs.run import Run as Run
    from bandshare.results.sweeps.sweep import Sweep as Sweep
    from bandshare.rule_check import check_model as check_model
    from bandshare.rule_check import check_rule as check_rule
    from bandshare_agents.radios import Radio as Radio
    from bandshare_agents.rule import Observation as Observation
    from bandshare_agents.rule import Rule as Rule
    from bandshare_agents.tuning import NOT_TUNED as NOT_TUNED
    from bandshare_agents.tuning import Tuned as Tuned
    from bandshare_channel.actions import Actions as Actions
    from bandshare_channel.controls import Control as Control
    from bandshare_channel.models.model import Model as Model
    from bandshare_channel.models.model import outcome as outcome
    from bandshare_channel.world.mobility import Mobility as Mobility
    from bandshare_protocol.errors import BandshareError as BandshareError
    from bandshare_protocol.errors import InputError as InputError
    from bandshare_protocol.errors import RunError as RunError
    from bandshare_protocol.wire.actions import Action as Action
    from bandshare_protocol.wire.actions import Announcement as Announcement

_IN_API = ("compare", "inspect", "parallel_env", "resume", "run", "save_policy", "sweep", "vector_env")
_HOMES = {
    "Action": "bandshare_protocol.wire.actions",
    "Actions": "bandshare_channel.actions",
    "Control": "bandshare_channel.controls",
    "Mobility": "bandshare_channel.world.mobility",
    "Model": "bandshare_channel.models.model",
    "outcome": "bandshare_channel.models.model",
    "Announcement": "bandshare_protocol.wire.actions",
    "BandshareError": "bandshare_protocol.errors",
    "Comparison": "bandshare.results.comparisons.comparison",
    "InputError": "bandshare_protocol.errors",
    "NOT_TUNED": "bandshare_agents.tuning",
    "Observation": "bandshare_agents.rule",
    "Radio": "bandshare_agents.radios",
    "Rule": "bandshare_agents.rule",
    "Run": "bandshare.results.runs.run",
    "RunError": "bandshare_protocol.errors",
    "Sweep": "bandshare.results.sweeps.sweep",
    "Tuned": "bandshare_agents.tuning",
    "check_model": "bandshare.rule_check",
    "check_rule": "bandshare.rule_check",
    "load": "bandshare.results.loading",
} | dict.fromkeys(_IN_API, "bandshare.api")
__all__ = [*_HOMES, "theory"]


def __getattr__(name: str) -> Any:
    if name == "theory":
        return importlib.import_module("bandshare.theory")
    if name not in _HOMES:
        raise AttributeError(f"module 'bandshare' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
