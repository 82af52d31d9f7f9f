"""A rule of several files, as one that was trained elsewhere would be."""

SMALL = {"rounds": 12, "spectrum": {"availability": [0.3, 0.5, 0.8]}, "groups": [{"count": 3, "rule": "lastra"}]}
POLICY = """
from pathlib import Path
from bandshare import Rule
from network import Network

class Policy(Rule):
    files = ("weights",)

    def start(self):
        self.network = Network(float((Path(__file__).parent / "weights" / f"user{self.user % 2}.txt").read_text()))
        return super().start()

    def choose(self, seen):
        from layers.last import band
        return band(self) if self.rng.random() < self.network.hop else seen.band
"""


def write_trained(folder, hop):
    """Returns the rule's name."""
    files = {
        "policy.py": POLICY,
        "network.py": "class Network:\n    def __init__(self, hop):\n        self.hop = hop\n",
        "layers/last.py": "def band(rule):\n    return rule.rng.randrange(rule.bands)\n",
        "weights/user0.txt": str(hop),
        "weights/user1.txt": str(hop),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return f"{folder / 'policy.py'}:Policy"
