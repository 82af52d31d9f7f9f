"""Where a broker is, and how to speak to it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.messages import Login

DEFAULT_URL = "mqtt://127.0.0.1:1883"
_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
USUAL_PATH = "/mqtt"
_ADDRESS = re.compile(r"\s*(\w+:/+)?[\w.:%\[\]-]*")
_URL = re.compile(r"\b(?:mqtt|ws)s?://\S*[^\s.,]", re.IGNORECASE)


def without_secrets(text: str) -> str:
    """The text, with each broker's URL in it cut down to its address."""
    return _URL.sub(lambda url: _address(url[0]), text)


def _address(url: str) -> str:
    """This also takes what is no valid URL, since an error has to name that too."""
    start = _ADDRESS.match(url)
    return start[0] if start else ""


@dataclass(frozen=True)
class Endpoint:
    url: str = field(default=DEFAULT_URL, repr=False)
    """It may hold a token, in its path or its query. Show and record only `address`."""
    link: str = "aiomqtt"
    mqtt: str | None = None
    """Either 3.1.1 or 5. By default the direct link speaks 5, and the standard link 3.1.1."""
    ca: str | None = None
    certificate: str | None = None
    key: str | None = None
    login: Login | None = None
    """One login for every role, in place of those from `prepare`."""

    def __post_init__(self) -> None:
        if "@" in self.url:
            raise InputError(
                "--broker: other users of this machine can read a password in a URL. "
                "Set BANDSHARE_USERNAME and BANDSHARE_PASSWORD instead."
            )
        try:
            valid = self.scheme in _PORTS and self.host and self.port
        except ValueError:
            valid = False
        if not valid:
            raise InputError(
                f"--broker: '{self.address}' is not a broker's URL. Write mqtt://HOST:PORT, or use mqtts, ws or wss."
            )
        if self.link not in ("aiomqtt", "direct"):
            raise InputError(f"--link: there is no link '{self.link}'. Use aiomqtt or direct.")
        if self.mqtt not in (None, "3.1.1", "5"):
            raise InputError(f"--mqtt: there is no version '{self.mqtt}'. Use 3.1.1 or 5.")
        if self.link == "direct" and (self.scheme != "mqtt" or self.mqtt == "3.1.1"):
            raise InputError("--link: the direct link speaks only MQTT 5 over plain TCP. Use --link aiomqtt.")
        if (self.ca or self.certificate or self.key) and not self.secure:
            raise InputError(
                f"--broker: {self.address} does not use TLS, but certificates were given. Use mqtts or wss."
            )
        if self.key and not self.certificate:
            raise InputError("--key: a key needs its certificate. Give --cert too.")

    @property
    def address(self) -> str:
        """The URL's scheme, host and port."""
        return _address(self.url)

    @property
    def scheme(self) -> str:
        return urlsplit(self.url).scheme

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or _PORTS[self.scheme]

    @property
    def secure(self) -> bool:
        return self.scheme in ("mqtts", "wss")

    @property
    def websocket(self) -> bool:
        return self.scheme in ("ws", "wss")

    @property
    def path(self) -> str:
        """Where a WebSocket listener takes MQTT."""
        return urlsplit(self.url).path or USUAL_PATH

    @property
    def target(self) -> str:
        """What the WebSocket handshake asks for: the path, and any query."""
        query = urlsplit(self.url).query
        return f"{self.path}?{query}" if query else self.path

    @property
    def mqtt5(self) -> bool:
        return self.link == "direct" or self.mqtt == "5"


def login_from_environment() -> Login | None:
    username = os.environ.get("BANDSHARE_USERNAME")
    return Login(username=username, password=os.environ.get("BANDSHARE_PASSWORD", "")) if username else None
