"""The coordinator's container under `--on docker`. It only records, since the launcher sums the run up."""

import os
import sys
from pathlib import Path

from bandshare.launch.places import BROKER_URL, CREDENTIALS
from bandshare.roles.coordinator import run_coordinator
from bandshare.roles.process import RoleProcess
from bandshare_coordinator.preparation import Plan
from bandshare_coordinator.record import Record, versions
from bandshare_protocol.errors import BandshareError
from bandshare_protocol.links.endpoint import Endpoint


def main() -> None:
    endpoint = Endpoint(BROKER_URL, os.environ["BANDSHARE_LINK"])
    process = RoleProcess(CREDENTIALS, endpoint, float(os.environ["BANDSHARE_WAIT"]))
    process.watch_signals()
    try:
        folder = Path(Plan.read(CREDENTIALS).folder)
        record = Record.read(folder)
        record.versions = versions()  # the result depends on the image's, and not on the launcher's
        record.write(folder)
        run_coordinator(process)
    except BandshareError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
