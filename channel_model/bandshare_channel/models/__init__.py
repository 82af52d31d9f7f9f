"""The channel models, one to a file, and finding one by its name."""

import importlib

from bandshare_channel.models.model import Model
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.loading import FileCode
from bandshare_protocol.validation import suggestion
from bandshare_protocol.world.settings import REAL

BUILT_IN = {
    "congestion": "congestion.Congestion",
    "anti-coordination": "anti_coordination.AntiCoordination",
    "sinr": "sinr.Sinr",
    "wifi": "wifi.Wifi",
    "ns3": "ns3.Ns3",
}
GRAPH_GAMES = ("congestion", "anti-coordination")


def find_model(name: str, code: FileCode | None = None) -> type[Model]:
    """`code` is the loaded file of a name such as "my_model.py:MyModel"."""
    if code:
        return code.subclass(name.rpartition(":")[2], Model)
    if name == REAL:
        from bandshare_channel.models.real import Real

        return Real
    if name not in BUILT_IN:
        cure = f'Write "{name}:MyModel".' if name.endswith(".py") else suggestion(name, BUILT_IN)
        raise InputError(f"There is no model '{name}'. {cure}")
    module, class_name = BUILT_IN[name].split(".")
    found: type[Model] = getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    return found
