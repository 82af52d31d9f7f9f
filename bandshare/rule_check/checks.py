"""The names of the checks that a rule can fail while it plays."""

from bandshare_protocol.errors import RunError

BANDS = "valid bands"
CONTROLS = "valid controls"
ANNOUNCEMENTS = "valid announcements"
DECLARED = "it reads only what it lists in `needs`"
RUNS = "it runs without an error"


class TrialError(RunError):
    """A rule stopped a trial."""

    check = RUNS
