"""The `bandshare` command."""

import sys

from bandshare.cli.roles import ROLES, run_role
from bandshare_protocol.errors import BandshareError

INTERRUPTED = 130


def main() -> None:
    try:
        if sys.argv[1:] and sys.argv[1] in ROLES:
            run_role(sys.argv[1], sys.argv[2:])
        else:
            from bandshare.cli.app import build_app

            build_app(sys.argv[1:])(prog_name="bandshare")
    except BandshareError as error:
        print(f"bandshare: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
