"""A world in which users move, for the tests of what results say of it."""

DRIFT = """
from bandshare_channel.world.mobility import Mobility

class Drift(Mobility):
    def move(self, round):
        return self.first_positions * (1 + round)
"""


def drifting_apart(folder):
    """Settings for a radio scenario."""
    (folder / "drift.py").write_text(DRIFT)
    mobility = {"model": f"{folder / 'drift.py'}:Drift"}
    return {"rounds": 5, "round_ms": 500, "mobility": mobility, "metrics.optimum": False}
