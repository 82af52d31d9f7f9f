"""What one plan hands to the next: each access point's contention window, and the slots that it has still to wait.

Windows take far longer to settle than a round. If all began anew with each plan, ten 802.11ax links in one room would
lose a tenth of their throughput to collisions whenever anybody switched.
"""

import numpy as np

from bandshare_channel.arrays import Ints

LEAST_WINDOW = 16


def first_back_offs(users: int) -> Ints:
    """[user, 2]. ns-3 gives a window as its last slot."""
    return np.tile((LEAST_WINDOW - 1, 0), (users, 1))


def after_a_move(back_offs: Ints, rivals: Ints) -> Ints:
    """A link that was starved or out of reach has a huge window, which would still punish it for its old choice.

    So it keeps only as much as is common among its new rivals: up to 64 slots with one, and all 1,024 from seven on.
    """
    windows = back_offs[:, 0] + 1
    widest = LEAST_WINDOW << np.floor(2 * np.log2(1 + rivals)).astype(np.int64)
    kept = np.minimum(windows, widest)
    return np.column_stack((kept - 1, back_offs[:, 1] * kept // windows))
