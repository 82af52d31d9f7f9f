"""`bandshare broker`, `coordinator`, `channel` and `agent`.

These use argparse and not Typer, which every agent's container would otherwise have to hold in memory.
"""

import argparse
import os
from pathlib import Path
from typing import Any

ROLES = {
    "broker": "Serve a prepared run with a broker that enforces its access rules.",
    "coordinator": "Seat the agents, record the rounds, and sum the run up.",
    "channel": "Emulate the primaries and the medium.",
    "agent": "Play one user.",
}


def run_role(role: str, arguments: list[str]) -> None:
    options = _parser(role).parse_args(arguments)

    from bandshare.roles.process import RoleProcess
    from bandshare_protocol.links.endpoint import Endpoint, login_from_environment

    endpoint = Endpoint()
    if role != "broker":
        tls = options.ca, options.cert, options.key
        endpoint = Endpoint(options.broker, options.link, options.mqtt, *tls, login=login_from_environment())
    process = RoleProcess(options.credentials, endpoint, options.wait)
    process.watch_signals()
    if role == "agent":
        from bandshare.roles.agent import run_agent

        run_agent(process, options.seat)
    elif role == "channel":
        from bandshare.roles.channel import run_channel

        run_channel(process)
    elif role == "coordinator":
        from bandshare.cli.run import conclude
        from bandshare.results.finishing import finish
        from bandshare.roles.coordinator import run_coordinator

        conclude(finish(*run_coordinator(process)), options.json)
    else:
        from bandshare.brokers import Listener, choose_broker
        from bandshare.roles.broker import run_broker

        run_broker(process, choose_broker(options.kind), Listener(options.host, options.port))


def _parser(role: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"bandshare {role}",
        description=ROLES[role],
        epilog="Each option can also come from the environment: --credentials from BANDSHARE_CREDENTIALS, and so on.",
    )

    def option(name: str, default: Any, meaning: str, **details: Any) -> None:
        usual = "" if default is None else f" (default: {default})"
        value = os.environ.get(f"BANDSHARE_{name.upper()}") or default
        parser.add_argument(f"--{name}", default=value, help=meaning + usual, **details)

    option("credentials", "credentials", "the folder from `bandshare prepare`", type=Path, metavar="DIR")
    option("wait", 120, "seconds to wait for the other roles before the run", type=float, metavar="SECONDS")
    if role == "broker":
        option("kind", None, "Mosquitto by default, if it is installed", choices=("mosquitto", "embedded"))
        option("host", "127.0.0.1", "the address to listen on", metavar="ADDRESS")
        option("port", 1883, "the port to listen on", type=int)
        return parser
    option("broker", "mqtt://127.0.0.1:1883", "mqtt, mqtts, ws or wss", metavar="URL")
    option("link", "aiomqtt", "direct is faster, and needs MQTT 5 over plain TCP", choices=("aiomqtt", "direct"))
    option("mqtt", None, "the MQTT version of the aiomqtt link; 3.1.1 by default", choices=("3.1.1", "5"))
    option("ca", None, "the certificate of a private CA", metavar="FILE")
    option("cert", None, "a client certificate", metavar="FILE")
    option("key", None, "the client certificate's key", metavar="FILE")
    if role == "agent":
        option("seat", None, "play the user with this name, and not just any", metavar="NAME")
    if role == "coordinator":
        parser.add_argument("--json", action="store_true", help="print only the summary, as JSON")
    return parser
