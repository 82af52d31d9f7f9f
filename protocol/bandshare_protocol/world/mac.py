"""The MAC's share, which is public: the channel model pays by it, and a rule may plan with it."""

from functools import lru_cache

from bandshare_protocol.arithmetic import sum_in_order, whole_power

CSMA_WINDOW = 32
WITHOUT_DRAWS = ("equal", "collision")
"""The MACs that leave nothing to chance."""
NEGLIGIBLE = 1e-30
"""A term this much smaller than another is far below the last digit of their sum."""


@lru_cache(1 << 15)
def slot_share(mac: str, users: int, quiet: float = 0.0) -> float:
    """S(n): one user's chance to win a free slot among n on a band, who each miss it with the chance `quiet`."""
    contends = 1 - quiet
    if mac == "aloha":
        return contends * whole_power(1 - contends / users, users - 1) / users
    if mac == "csma":
        return contends * _csma_share(users - 1, quiet)
    if mac == "collision":
        return contends * whole_power(quiet, users - 1)
    return (1 - whole_power(quiet, users)) / users if quiet else 1 / users


def _csma_share(rivals: int, quiet: float) -> float:
    """The chance that all rivals keep quiet or draw a later backoff, averaged over the user's own."""
    chances: list[float] = []
    for later in reversed(range(CSMA_WINDOW)):
        chances.append(whole_power(quiet + (1 - quiet) * later / CSMA_WINDOW, rivals))
        if chances[-1] <= NEGLIGIBLE * chances[0]:
            break
    return sum_in_order(reversed(chances)) / CSMA_WINDOW
