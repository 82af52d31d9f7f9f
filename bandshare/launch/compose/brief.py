"""What `prepare` tells the other containers. Nothing in it is secret."""

from bandshare.launch.places import COMMON, IMAGE_USER
from bandshare_protocol.errors import InputError
from bandshare_protocol.messages import Message

_FILE = COMMON / "brief.json"


class Brief(Message):
    refusal: str | None = None
    """Why there will be no run."""
    users: int = 0
    patience: float = 0.0
    owner: tuple[int, int] = IMAGE_USER
    """The user and group that the run's files belong to."""

    @classmethod
    def read(cls) -> "Brief":
        try:
            return cls.model_validate_json(_FILE.read_bytes())
        except OSError:
            raise InputError("The service `prepare` has not run. Start them all with `docker compose up`.") from None

    def write(self) -> None:
        _FILE.write_bytes(self.encode())
