"""The usual central baseline for power control. Its steps are in the channel model's `planning/wmmse.py`.

Source: Q. Shi, M. Razaviyayn, Z.-Q. Luo and C. He, "An Iteratively Weighted MMSE Approach to Distributed Sum-Utility
Maximization for a MIMO Interfering Broadcast Channel", IEEE Transactions on Signal Processing 59(9), 2011.
The steps are its well-known form for single antennas.
"""

from bandshare_agents.central_rule import CentralRule


class Wmmse(CentralRule):
    """Sets all powers on one band for a high sum rate, from the gains between all links."""
