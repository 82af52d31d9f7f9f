"""What a free-running run's summary says of its gaps, and of what the agents counted themselves."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from bandshare.display.words import counted, listed
from bandshare.metrics.gaps import Gaps

if TYPE_CHECKING:
    from bandshare.results.runs.run import Run

FREE_RUNNING = "free_running"
MOST_NAMED = 5


def free_running_summary(run: "Run", gaps: Gaps) -> dict[str, Any]:
    record = run.record
    name = run.topology.name
    began = record.began_at and datetime.fromtimestamp(record.began_at, UTC).isoformat(timespec="milliseconds")
    return {
        "began_at": began,
        "gap_count": gaps.count,
        "gaps": [
            {"user": user, "name": name(user), "first": first, "last": end - 1}
            for user, first, end in sorted(gaps.listed, key=lambda gap: (gap[1], gap[0]))
        ],
        "totals": [{"user": user, "name": name(user), **dict(each)} for user, each in sorted(record.totals.items())],
        "never_heard": [name(user) for user in range(record.users) if user not in record.totals],
    }


def gaps_in_words(summary: dict[str, Any]) -> str:
    """Empty if there are none."""
    if not summary.get("unheard_share"):
        return ""
    free = summary[FREE_RUNNING]
    text = (
        f"{summary['unheard_share']:.2%} of the users' rounds were not heard, in {counted(free['gap_count'], 'gap')}."
    )
    if never := free["never_heard"]:
        more = [f"{len(never) - MOST_NAMED:,} more"] if len(never) > MOST_NAMED else []
        text += f" Nothing came from {listed([*never[:MOST_NAMED], *more])}."
    return f"{text} Means leave them out, and counts lack them."


def totals_in_words(summary: dict[str, Any]) -> str:
    """They include what happened in the gaps, and before the record began."""
    totals = summary[FREE_RUNNING]["totals"]
    announcements, switches, rounds = (
        sum(each[key] for each in totals) for key in ("announcements", "switches", "rounds")
    )
    return f"{announcements:,} announcements and {switches:,} switches in {rounds:,} user-rounds, as last reported"
