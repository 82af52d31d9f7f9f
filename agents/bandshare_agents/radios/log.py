"""The log of an agent that has a radio."""

import logging

log = logging.getLogger("bandshare")


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s bandshare: %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.getLogger("bandshare.mqtt").propagate = False  # the runner reports what matters of that
