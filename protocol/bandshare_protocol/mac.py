"""The MAC's share, which is public: the channel model pays by it, and a rule may plan with it."""

from typing import Any, TypeVar, cast

CSMA_WINDOW = 32

Crowd = TypeVar("Crowd", bound=Any)


def share_of_slots(mac: str, users: Crowd) -> Crowd:
    """S(n): one user's chance to win a free slot among n on a band. `users` is a float, or a numpy array of them."""
    share: Any = 1 / users
    if mac == "aloha":
        share = (1 - 1 / users) ** (users - 1) / users
    elif mac == "csma":
        share = sum((later / CSMA_WINDOW) ** (users - 1) for later in range(CSMA_WINDOW)) / CSMA_WINDOW
    return cast(Crowd, share)
