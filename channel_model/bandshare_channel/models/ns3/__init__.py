"""ns-3 as the channel model.

`plan.py` turns a round's actions into the input of `networks.cc`, which `build.py` compiles and `process.py` runs.
`simulation.py` steps it, `back_offs.py` joins one plan to the next, and `limits.py` says what it cannot play.
"""

from bandshare_channel.models.ns3.model import Ns3

__all__ = ["Ns3"]
