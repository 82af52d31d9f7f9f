"""The topics of a run, bandshare/<run>/<plane>/..., and the size of a message on the wire."""

import secrets
from typing import Any, TypeVar

RUN_ID_LENGTH = 12
CHANNEL = "channel"
"""The channel model's name where a user's number would stand."""


def new_run_id() -> str:
    return secrets.token_hex(RUN_ID_LENGTH // 2)


class Topics:
    """Wherever a method takes a user or a client, "+" gives the filter for all of them."""

    def __init__(self, run: str) -> None:
        self.root = f"bandshare/{run}"
        self.beat = f"{self.root}/control/beat"
        self.batch = f"{self.root}/control/batch"
        self.written = f"{self.root}/control/written"

    def announcement(self, user: int | str) -> str:
        return f"{self.root}/peer/{user}"

    def transmission(self, user: int | str) -> str:
        return f"{self.root}/medium/tx/{user}"

    def outcome(self, user: int | str) -> str:
        return f"{self.root}/medium/rx/{user}"

    def join(self, client: str) -> str:
        return f"{self.root}/control/join/{client}"

    def answer(self, client: str) -> str:
        return f"{self.root}/control/answer/{client}"

    def go(self, user: int | str) -> str:
        return f"{self.root}/control/go/{user}"

    def status(self, user: int | str) -> str:
        return f"{self.root}/control/status/{user}"


Size = TypeVar("Size", bound=Any)


def publish_bytes(topic_and_payload: Size, qos: int, mqtt5: Any) -> Size:
    """The bytes of a whole PUBLISH packet without properties. The size and `mqtt5` may be numpy arrays."""
    rest = 2 + topic_and_payload + (2 if qos else 0) + mqtt5
    return 2 + rest + (rest >= 1 << 7) + (rest >= 1 << 14) + (rest >= 1 << 21)  # type: ignore[no-any-return]
