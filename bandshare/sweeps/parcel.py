"""An experiment packed for a worker, which needs none of its files on disk."""

import linecache
import pickle
import sys
import threading
import uuid
from dataclasses import dataclass
from importlib.util import decode_source

from bandshare_agents.registry import fingerprint, split_file_rule
from bandshare_coordinator.experiment import Experiment

_loading = threading.Lock()  # Dask's workers have several threads


@dataclass(frozen=True)
class Parcel:
    """The graph and the primaries travel as they were read, and a user's own rule as its source."""

    key: str
    modules: dict[str, tuple[str, bytes]]
    """The path and the source of each rule file, by the name of its module."""
    experiment: bytes

    @classmethod
    def of(cls, experiment: Experiment) -> "Parcel":
        modules = {}
        for group, rule in zip(experiment.scenario.groups, experiment.rules, strict=True):
            if (parts := split_file_rule(group.rule)) and rule.rule_class:
                path = experiment.folder / parts[0]
                if rule.rule_class.__module__.endswith(fingerprint(path)):  # and not a class that the file imports
                    modules[rule.rule_class.__module__] = str(path), path.read_bytes()
        return cls(uuid.uuid4().hex, modules, pickle.dumps(experiment, pickle.HIGHEST_PROTOCOL))

    def open(self) -> Experiment:
        with _loading:
            for name, (path, source) in self.modules.items():
                if name not in sys.modules:
                    _load(name, path, source)
            experiment: Experiment = pickle.loads(self.experiment)
        return experiment


def _load(name: str, path: str, source: bytes) -> None:
    linecache.cache[path] = len(source), None, decode_source(source).splitlines(keepends=True), path  # for tracebacks
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = path
    try:
        exec(compile(source, path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
