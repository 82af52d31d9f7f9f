"""The part of the compiled engine that is itself translated: it takes the real stations through a round.

It meets the engine in a table, which is an array of numbers and of the addresses of other arrays.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bandshare.compiler.runtime.heap import drop_temporaries, tidy
from bandshare.compiler.runtime.primitives import (
    float_at,
    given,
    int_at,
    new_cells,
    out_of_line,
    root,
    set_cell,
    set_float_at,
    set_int_at,
    size_of,
)
from bandshare.compiler.runtime.sequences import Tuple
from bandshare_agents.rule import Rule
from bandshare_agents.station import Station
from bandshare_channel.arrays import OFF_AIR
from bandshare_protocol.wire.actions import MAX_VALUES, Action, Announcement
from bandshare_protocol.wire.seating import Place, Public
from bandshare_protocol.world.fields import MAX_ROUNDS
from bandshare_protocol.world.settings import Announcing

(
    COMING,  # the round that is being chosen for
    HAS_CHANGED,  # whether anybody's choice differs from the last
    HAS_SECOND,  # whether anybody was ever on two bands
    SIZES_MAY_DIFFER,  # from those of the last round's announcements
    NEXT_DUE,  # the first round for which some user has to be asked
    USERS,
    USERS_OF_A_RUN,
    DELAY,
    QUALITIES,  # how many different ones there are, if they are new, and otherwise 0
    # The rest are addresses. These arrays have an entry for each user.
    GROUP,
    JOIN,
    LEAVE,
    SEED,
    MAX_THROUGHPUT,
    QUALITY_ROW,
    DUE,
    THROUGHPUT,
    BAND,
    SECOND_BAND,
    CONTROLS,  # [control, user]
    USUAL_CONTROLS,  # the same, for a choice that gives none
    SAID_SIZE,  # in bytes, without its numbers
    SAID_BAND,  # [round % (delay + 2), user], with OFF_AIR for silence
    SAID_COUNT,
    SAID_VALUES,  # and MAX_VALUES for each
    QUALITY,  # [row, band]
    BARE_SIZES,  # by band
    GIVEN,
    FIRST_STATION,
    FIRST_LINK,
    NEIGHBOUR,  # by link
    WEIGHT,
    FIRST_HEARD,
    SENDER,  # by announcement that arrives
    SENSED,  # [link, 2]
    OUTCOMES,  # the address of each outcome's array
) = range(36)
NEVER = MAX_ROUNDS + 2


@dataclass(frozen=True)
class Group:
    """What the stations of one group are made from."""

    rule_class: type[Rule]
    parameters: Rule.Parameters
    public: Public
    announce: Announcing | None
    controls: dict[str, tuple[float, ...]] | None
    control_ranges: dict[str, tuple[float, float]] | None
    outcomes: tuple[tuple[str, type, str], ...]
    """Each further field that it is told: its name, its numbers' type, and "user", "band", "link" or "station"."""
    neighbours: str
    """They are "unknown" to it, "known" or "sensed". Unlike a flag, a text is known while translating."""


class State:
    """The root of all that lasts."""

    groups: tuple[Group, ...]
    outcome_names: tuple[str, ...]
    control_names: tuple[str, ...]
    stations: list[Station]


def seat_everyone(table: int) -> None:
    state = root(State)
    state.groups, state.outcome_names, state.control_names = given(int_at(table, GIVEN))
    state.stations = []
    for user in range(int_at(table, USERS)):
        group = state.groups[_int(table, GROUP, user)]
        neighbours: tuple[int, ...] = ()
        weights: tuple[float, ...] = ()
        if group.neighbours != "unknown":
            links = _links(table, user)
            neighbours = tuple(_in_its_run(table, user, _int(table, NEIGHBOUR, link)) for link in links)
            weights = tuple(_float(table, WEIGHT, link) for link in links)
        place = Place(
            user=user % int_at(table, USERS_OF_A_RUN),
            name="",
            seed=_int(table, SEED, user),
            rule="",
            parameters=None,  # type: ignore[arg-type]
            neighbours=neighbours,
            weights=weights,
            join=_int(table, JOIN, user),
            leave=_int(table, LEAVE, user),
            announce=group.announce,
            max_throughput=_float(table, MAX_THROUGHPUT, user),
            controls=group.controls,
            control_ranges=group.control_ranges,
        )
        state.stations.append(Station(place, group.public, group.rule_class, group.parameters))
        drop_temporaries()


def choose_everyone(table: int) -> None:
    if int_at(table, QUALITIES):
        _tell_quality(table)
    coming = int_at(table, COMING)
    due = int_at(table, DUE)
    next_due = NEVER
    set_int_at(table, HAS_CHANGED, 0)
    set_int_at(table, SIZES_MAY_DIFFER, 0)
    for user in range(int_at(table, USERS)):
        if int_at(due, user) <= coming:
            _choose(table, user)
            drop_temporaries()
        next_due = min(next_due, int_at(due, user))
    set_int_at(table, NEXT_DUE, next_due)
    tidy()


def _int(table: int, array: int, index: int) -> Any:
    return int_at(int_at(table, array), index)


def _float(table: int, array: int, index: int) -> Any:
    return float_at(int_at(table, array), index)


def _links(table: int, user: int) -> range:
    return range(_int(table, FIRST_LINK, user), _int(table, FIRST_LINK, user + 1))


def _in_its_run(table: int, user: int, other: int) -> Any:
    return other - user + user % int_at(table, USERS_OF_A_RUN)


@out_of_line
def _tell_quality(table: int) -> None:
    state = root(State)
    bands = state.groups[0].public.bands
    rows = [
        tuple(_float(table, QUALITY, row * bands + band) for band in range(bands))
        for row in range(int_at(table, QUALITIES))
    ]
    for user, station in enumerate(state.stations):
        station.rule.quality = rows[_int(table, QUALITY_ROW, user)]


@out_of_line
def _choose(table: int, user: int) -> None:
    coming = int_at(table, COMING)
    station = root(State).stations[user]
    place = station.place
    if coming >= place.leave:
        choice = OFF_AIR
        due = NEVER if place.announce is None or coming > place.leave + int_at(table, DELAY) else 0
    elif coming == place.join:
        choice = station.start(station.rule.quality)
        due = 0
    else:
        group = root(State).groups[_int(table, GROUP, user)]
        heard = () if place.announce is None else _heard(table, user, place.user)
        told = Told(table, user, group) if group.outcomes or group.neighbours == "sensed" else None
        choice = station.step(coming - 1, _float(table, THROUGHPUT, user), heard, told)
        wakes = int(max(min(station.rule.rests_until, MAX_ROUNDS), 0)) + 1
        due = min(wakes, place.leave) if place.announce is None else 0
    set_int_at(int_at(table, DUE), user, due)
    _note_choice(table, user, choice)
    if place.announce is not None:
        _note_said(table, user, station.announcement(coming) if coming < place.leave else None)


def _note_choice(table: int, user: int, choice: Any) -> None:
    bands = choice.band if isinstance(choice, Action) else choice
    first, second = bands if isinstance(bands, tuple) else (bands, OFF_AIR)
    changed = (first != _int(table, BAND, user)) | (second != _int(table, SECOND_BAND, user))  # no branch to mispredict
    set_int_at(int_at(table, BAND), user, first)
    set_int_at(int_at(table, SECOND_BAND), user, second)
    if second != OFF_AIR:
        set_int_at(table, HAS_SECOND, 1)
    at = user
    for name in root(State).control_names:
        is_chosen = isinstance(choice, Action) and name in choice.controls
        value = choice.controls[name] if is_chosen else _float(table, USUAL_CONTROLS, at)
        changed |= value != _float(table, CONTROLS, at)
        set_float_at(int_at(table, CONTROLS), at, value)
        at += int_at(table, USERS)
    set_int_at(table, HAS_CHANGED, int_at(table, HAS_CHANGED) | changed)


def _said_at(table: int, round_: int) -> Any:
    delay = int_at(table, DELAY)
    return (round_ % (delay + 2) if delay else round_ & 1) * int_at(table, USERS)


def _note_said(table: int, user: int, said: Announcement | None) -> None:
    at = _said_at(table, int_at(table, COMING)) + user
    before = _said_at(table, int_at(table, COMING) - 1) + user
    size, count = (0, 0) if said is None else (_int(table, BARE_SIZES, said.band), len(said.values))
    differs = (size != _int(table, SAID_SIZE, user)) | count | _int(table, SAID_COUNT, before)
    set_int_at(table, SIZES_MAY_DIFFER, int_at(table, SIZES_MAY_DIFFER) | differs)
    set_int_at(int_at(table, SAID_SIZE), user, size)
    set_int_at(int_at(table, SAID_BAND), at, OFF_AIR if said is None else said.band)
    set_int_at(int_at(table, SAID_COUNT), at, count)
    for index, value in enumerate(() if said is None else said.values):
        set_float_at(int_at(table, SAID_VALUES), at * MAX_VALUES + index, value)


def _heard(table: int, user: int, in_its_run: int) -> Any:
    said_in = int_at(table, COMING) - 1 - int_at(table, DELAY)
    first = _int(table, FIRST_HEARD, user)
    heard = new_cells(Tuple, _int(table, FIRST_HEARD, user + 1) - first)
    start = _said_at(table, said_in)
    for index in range(size_of(heard)):
        sender = _int(table, SENDER, first + index)
        at = start + sender
        values = ()
        if count := _int(table, SAID_COUNT, at):
            values = new_cells(Tuple, count)
            for place in range(count):
                set_cell(values, place, _float(table, SAID_VALUES, at * MAX_VALUES + place))
        set_cell(heard, index, Announcement(sender - user + in_its_run, said_in, _int(table, SAID_BAND, at), values))
    return heard


class Told:
    """Passes for the dict of an outcome's further fields."""

    def __init__(self, table: int, user: int, group: Group) -> None:
        self.table = table
        self.user = user
        self.group = group

    def get(self, name: str) -> Any:
        """Only "sensed" is asked for."""
        if self.group.neighbours != "sensed":
            return None
        table = self.table
        sensed = {}
        for link in _links(table, self.user):
            first = _int(table, SENSED, 2 * link)
            second = _int(table, SENSED, 2 * link + 1)
            if first != OFF_AIR:
                neighbour = _in_its_run(table, self.user, _int(table, NEIGHBOUR, link))
                sensed[neighbour] = (first,) if second == OFF_AIR else (first, second)
        return sensed

    def items(self) -> Iterator[tuple[str, Any]]:
        table = self.table
        user = self.user
        bands = self.group.public.bands
        for name, type_, each in self.group.outcomes:
            address = _int(table, OUTCOMES, root(State).outcome_names.index(name))
            if each == "user":
                yield name, type_(float_at(address, user))
            elif each == "station":
                entries = range(_int(table, FIRST_STATION, user), _int(table, FIRST_STATION, user + 1))
                yield name, [type_(float_at(address, entry)) for entry in entries]
            else:
                entries = range(user * bands, (user + 1) * bands) if each == "band" else _links(table, user)
                yield name, [type_(float_at(address, entry)) for entry in entries]
