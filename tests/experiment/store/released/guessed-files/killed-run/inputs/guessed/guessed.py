from pathlib import Path

import helper

from bandshare import Rule

EARLY = int(Path("working.txt").read_text())


class Guessed(Rule):
    class Parameters(Rule.Parameters):
        near: str
        far: Path

    def choose(self, seen):
        here = Path(__file__).parent
        paths = [here / "beside.txt", here / "tables" / "one.txt", Path(self.parameters.near), self.parameters.far]
        total = helper.NUMBER + EARLY + sum(int(path.read_text()) for path in paths)
        return (total + self.rng.randrange(2)) % self.bands
