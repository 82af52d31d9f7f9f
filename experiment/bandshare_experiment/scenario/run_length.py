"""How long a run is, against a file that tells of a limited time."""

import math
from pathlib import Path

from bandshare_experiment.inputs.files.text import fault
from bandshare_protocol.world.settings import World


def last_round_start(world: World) -> float:
    """The seconds at which the last round starts."""
    return (world.rounds - 1) * (world.round_seconds or 0)


def longer_than_file(path: Path, world: World, seconds: float, other_cure: str = "") -> Exception:
    """The error for a run that outlasts the `seconds` of which a file tells."""
    length = world.round_seconds or 1
    rounds = max(1, math.ceil(round(seconds / length, 6)))
    what = f"it covers {seconds:,.6g} s, and {world.rounds:,} rounds take {world.rounds * length:,.6g} s."
    return fault(path, None, f"{what} Set rounds = {rounds}, or make round_ms shorter.{other_cure}")
