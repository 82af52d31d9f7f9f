"""The command line of a role. Each option can also come from the environment, which is how a container gets it.

This uses argparse and not Typer, which every agent would otherwise have to install and hold in memory.
"""

import argparse
import os
from pathlib import Path
from typing import Any

from bandshare_protocol.links.endpoint import DEFAULT_URL, Endpoint, login_from_environment
from bandshare_protocol.roles.runner import DEFAULT_WAIT, RoleProcess

_YES = ("1", "true", "yes", "on")
_NO = ("", "0", "false", "no", "off")


def variable_for(option: str) -> str:
    return f"BANDSHARE_{option.upper().replace('-', '_')}"


def seconds(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text} is not allowed. Give a number of seconds above 0.")
    return float(text)


class RoleOptions(argparse.ArgumentParser):
    """Begins with the options that the roles share."""

    def __init__(self, role: str, description: str) -> None:
        epilog = "Each option can also come from the environment: --credentials from BANDSHARE_CREDENTIALS, and so on."
        super().__init__(f"bandshare {role}", description=description, epilog=epilog)
        self.add("credentials", "credentials", "the folder from `bandshare prepare`", type=Path, metavar="DIR")
        meaning = "seconds to wait for the other roles before the run"
        self.add("wait", f"{DEFAULT_WAIT:g}", meaning, type=seconds, metavar="SECONDS")
        if role != "broker":
            self._add_connection()

    def add(self, name: str, default: str | None, meaning: str, **details: Any) -> None:
        usual = "" if default is None else f" (default: {default})"
        value = os.environ.get(variable_for(name)) or default
        if value not in (default, *details.get("choices", [value])):  # argparse checks no default
            self.error(f"{variable_for(name)} is '{value}'. Use {' or '.join(details['choices'])}.")
        self.add_argument(f"--{name}", default=value, help=meaning + usual, **details)

    def add_flag(self, name: str, meaning: str) -> None:
        variable = variable_for(name)
        value = os.environ.get(variable, "").lower()
        if value not in (*_YES, *_NO):
            self.error(f"{variable} is '{os.environ[variable]}'. Use 1 or 0.")
        self.add_argument(f"--{name}", action="store_true", default=value in _YES, help=meaning)

    def _add_connection(self) -> None:
        self.add("broker", DEFAULT_URL, "mqtt, mqtts, ws or wss", metavar="URL")
        self.add("link", "aiomqtt", "direct is faster, and needs MQTT 5 over plain TCP", choices=("aiomqtt", "direct"))
        self.add("mqtt", None, "the MQTT version of the aiomqtt link; 3.1.1 by default", choices=("3.1.1", "5"))
        self.add("ca", None, "the certificate of a private CA", metavar="FILE")
        self.add("cert", None, "a client certificate", metavar="FILE")
        self.add("key", None, "the client certificate's key", metavar="FILE")

    def read(self, arguments: list[str]) -> tuple[RoleProcess, dict[str, Any]]:
        """The process that the shared options describe, and the role's own options."""
        own = vars(self.parse_args(arguments))
        endpoint = Endpoint()
        if "broker" in own:
            url, link, mqtt, ca, cert, key = map(own.pop, ("broker", "link", "mqtt", "ca", "cert", "key"))
            endpoint = Endpoint(url, link, mqtt, ca, cert, key, login_from_environment())
        return RoleProcess(own.pop("credentials"), endpoint, own.pop("wait")), own
