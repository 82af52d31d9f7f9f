"""How Linux shares the cores among the processes of a large run."""

import os
import sys
from contextlib import suppress

CROWDED_FROM = 200
"""Transmissions and deliveries in a round. A smaller run would be slower with `wait_for_turns` on a busy machine."""


def wait_for_turns() -> None:
    """Use SCHED_BATCH, so that this process does not preempt the broker for each message, and reads several at once."""
    if sys.platform == "linux":
        with suppress(OSError):  # a sandbox may forbid it
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
