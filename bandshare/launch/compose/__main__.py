"""The entry point of every service."""

import signal
import sys

from bandshare_protocol.errors import BandshareError, InputError


def main() -> None:
    # A container's first process ignores a signal that it has no handler for, and the imports take a while.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    from bandshare.launch.compose.brief import Brief

    service = sys.argv[1]
    if service == "prepare":
        from bandshare.launch.compose.preparing import prepare_or_refuse

        return prepare_or_refuse()
    brief = Brief.read()
    if brief.refusal and service != "coordinator":
        return None
    if service not in ("coordinator", "watch"):
        from bandshare.launch.compose.members import play

        return play(service, brief)
    from bandshare.launch.compose.peers import wait_until_alone

    if brief.refusal:
        wait_until_alone()
        raise InputError(brief.refusal)
    from bandshare.launch.compose.owner import become

    become(brief.owner)
    if service == "watch":
        from bandshare.__main__ import main as command

        return command()
    from bandshare.launch.compose.coordinating import coordinate

    return coordinate(brief)


try:
    main()
except BandshareError as error:
    print(f"bandshare: {error}")  # Compose keeps the order of lines only within one stream
    sys.exit(error.exit_status)
