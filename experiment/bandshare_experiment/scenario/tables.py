"""The scenario file's tables. The world's own are in bandshare_protocol.world.settings."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from bandshare_agents.registry import EXTERNAL, FIXED
from bandshare_channel.world.stations import MAX_STATIONS_OF_A_USER
from bandshare_experiment.inputs.settings import FileTopology, GainSettings, Recording
from bandshare_experiment.scenario.primaries import Primary
from bandshare_experiment.scenario.radio_settings import misfits_of_radios, with_radio_defaults
from bandshare_experiment.scenario.traffic_settings import TrafficSettings
from bandshare_protocol.validation import Settings, problem
from bandshare_protocol.world.fields import MAX_USERS, Round, explained
from bandshare_protocol.world.settings import Announcing, World

_OF_GAINS = ("rows", "sent_dbm", "no_path", "mutual", "pairs")
_KEYS_OF_KIND = {
    "complete": set(),
    "random": {"side", "radius", "link_distance", "stations"},
    "lattice": {"columns", "spacing", "radius", "link_distance", "stations"},
    "cells": {"cells", "spacing", "least_distance", "radius", "stations"},
    "trace": {"radius", "link_distance", "stations"},
    "file": {*FileTopology.model_fields, "link_distance", "stations", "gains", "losses", *_OF_GAINS},
}

Metres = Annotated[float, Field(ge=0, le=1e7)]
StationCount = Annotated[int, Field(ge=1, le=MAX_STATIONS_OF_A_USER)]


class Topology(GainSettings):
    kind: Literal["complete", "random", "lattice", "cells", "trace", "file"] = Field(
        "complete",
        description="How the users are placed, and who interferes with whom. With mobility.path, by default trace.",
    )
    side: float | None = Field(
        None, gt=0, le=1e12, description="random: the side of the square. By default 10, or 100 m under a radio model."
    )
    columns: int | None = Field(
        None, ge=1, le=MAX_USERS, description="lattice: users in a row. By default the lattice is square."
    )
    spacing: float | None = Field(
        None, gt=0, le=1e7, description="Metres between transmitters: by default 20 in a lattice, and 800 in cells."
    )
    cells: int | None = Field(None, ge=1, le=10_000, description="cells: how many hexagons there are. By default 7.")
    least_distance: Metres | None = Field(
        None, description="cells: no receiver starts nearer to its site than these metres. By default 35."
    )
    link_distance: Annotated[
        Metres | Annotated[list[Metres], Field(min_length=2, max_length=2)] | None,
        explained("Give a distance of 0 m or more, or the least and the greatest, such as [2, 65]."),
    ] = Field(None, description="Metres from a transmitter to its receiver, or [least, greatest]. By default 5.")
    stations: Annotated[
        StationCount | Annotated[list[StationCount], Field(min_length=2, max_length=2)] | None,
        explained(f"Give a count from 1 to {MAX_STATIONS_OF_A_USER}, or the least and the greatest, such as [1, 4]."),
    ] = Field(None, description="The stations of each access point under wifi, or [least, greatest]. By default 1.")

    @property
    def station_counts(self) -> list[int]:
        """The least and the greatest that are drawn for a user."""
        return self.stations if isinstance(self.stations, list) else [self.stations or 1] * 2

    @property
    def files(self) -> dict[str, str]:
        """The paths that it names, by key."""
        return {key: path for key in ("path", "gains", "losses") if (path := getattr(self, key))}

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        for key in sorted(set(self.model_dump(exclude_defaults=True)) - _KEYS_OF_KIND[self.kind] - {"kind"}):
            kinds = " or ".join(f'"{kind}"' for kind, keys in _KEYS_OF_KIND.items() if key in keys)
            raise problem(key, f'kind = "{self.kind}" does not use it. Set kind = {kinds}, or remove the key.')
        if isinstance(self.link_distance, list) and self.link_distance[0] > self.link_distance[1]:
            raise problem("link_distance", "the least distance comes first. Swap the two.")
        if self.station_counts[0] > self.station_counts[1]:
            raise problem("stations", "the least count comes first. Swap the two.")
        if self.gains and self.losses:
            raise problem("losses", "topology.gains is set too. Remove one of the two.")
        for key in _OF_GAINS:
            if getattr(self, key) is not None and not (self.gains or self.losses):
                raise problem(key, "it describes a table of gains or losses. Name one, or remove the key.")
        if self.losses and self.sent_dbm is not None:
            raise problem("sent_dbm", "received levels are not losses. Name the file as topology.gains.")
        for key in FileTopology.model_fields if self.files and not self.path else ():
            if getattr(self, key) and key not in ("ignore", "only"):
                raise problem(key, "it needs a file of positions. Add path, or remove the key.")
        if self.kind == "file" and not self.files:
            raise problem("path", 'kind = "file" needs a path. Give it relative to the scenario\'s folder.')
        return self


def _names_as_text(names: Any) -> Any:
    return [str(name) if type(name) is int else name for name in names] if isinstance(names, list) else names


def _not_a_class(rule: Any) -> Any:
    if isinstance(rule, type):
        raise ValueError(f'agents load a rule from a file. Save the class in one, and write "file.py:{rule.__name__}".')
    return rule


RuleName = Annotated[str, BeforeValidator(_not_a_class)]
ControlValues = Annotated[
    bool | float | list[float] | dict[str, Any],
    explained("Give a number, a list of numbers, or a range such as { low = 0, high = 20 }."),
]


class Group(Settings):
    """Users who follow one rule. Any other key is a parameter of the rule."""

    model_config = ConfigDict(extra="allow")

    rule: RuleName = Field(description='A built-in or installed rule, "file.py:Class", or "external".')
    count: int | None = Field(
        None, ge=1, le=MAX_USERS, description="The number of users. By default the rest of a topology file's."
    )
    announce: Announcing | None = Field(None, description="When these users announce. By default the rule decides.")
    sensing: bool = Field(False, description="Whether these users see the bands that their neighbours really use.")
    controls: dict[str, ControlValues] | None = Field(
        None,
        description="The values that these users may give the model's controls. Each can also be a key of the group.",
    )
    counted: bool | None = Field(
        None, description="Whether the metrics are about these users. By default they are, unless the rule is fixed."
    )
    traffic: TrafficSettings | None = Field(None, description="Their packets. Without it, they always have some.")
    join: Round = Field(0, description="The first round on the air.")
    leave: Round | None = Field(None, description="The round from which they are off the air.")
    at: Annotated[list[str] | None, BeforeValidator(_names_as_text, json_schema_input_type=list[str | int])] = Field(
        None, min_length=1, description="The names of these users. By default the next in order."
    )
    at_degree: int | None = Field(None, ge=0, description="Take the users whose degree is nearest to this.")

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def leaves_in(self, rounds: int) -> int:
        """The first round without these users, in a run of so many."""
        return min(self.leave or rounds, rounds)

    @property
    def size(self) -> int | None:
        return len(self.at) if self.at else self.count

    @property
    def wants_column(self) -> bool:
        """Whether its users are fixed, on bands that the group does not give."""
        return self.rule == FIXED and not self.parameters.keys() & {"band", "channel"}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.leave is not None and self.leave <= self.join:
            raise problem("leave", f"round {self.leave} is not after join = {self.join}. Use a later round.")
        if self.at and self.count not in (None, len(self.at)):
            raise problem("count", f"{self.count} differs from the {len(self.at)} names in 'at'. Remove count.")
        if self.at and self.at_degree is not None:
            raise problem("at_degree", "'at' already names the users. Remove one of the two.")
        return self


class Demand(Settings):
    """A further key of a group, unless its rule has a parameter of this name."""

    demand_mbps: float = Field(gt=0, le=1e9, description="The most that each user has to send, under sinr and wifi.")


DEMAND = "demand_mbps"


class Contender(Settings):
    """A rule that `bandshare compare` puts in place of the first group's. Any other key is a parameter of it."""

    model_config = ConfigDict(extra="allow")

    rule: RuleName = Field(description="The rule, named as in a group.")
    label: str | None = Field(None, min_length=1, description="Its name in tables and plots.")
    announce: Announcing | None = Field(None, description="As in a group.")


class MetricChoices(Settings):
    optimum: bool = Field(True, description="Whether to search for the optimum, which is slow on a large graph.")
    objective: Literal["sum", "proportional", "worst"] = Field(
        "sum",
        description="What counts as good: the sum of the users' payoffs, their geometric mean, or the least of them. "
        "The optimum, the gap, system regret and verdicts go by it.",
    )


class Scenario(World):
    """One experiment: a world, the users in it, and their rules."""

    topology: Topology = Field(default_factory=Topology)
    recording: Recording | None = None
    primaries: list[Primary] = Field(default_factory=list, max_length=10_000)
    groups: list[Group] = Field(min_length=1, max_length=10_000)
    contenders: list[Contender] = Field(default_factory=list)
    metrics: MetricChoices | None = None
    rule_defaults: Literal[1, 2] = Field(
        2, description="A saved scenario's rules behave as they did when it was saved. 1 stands for 0.2.0 and earlier."
    )

    @property
    def finds_optimum(self) -> bool:
        return self.metrics is None or self.metrics.optimum

    @property
    def objective(self) -> str:
        return self.metrics.objective if self.metrics else "sum"

    @property
    def was_saved(self) -> bool:
        """Whether it comes from a folder of results, which spells out every default."""
        return "rule_defaults" in self.model_fields_set

    @property
    def counted_groups(self) -> list[bool]:
        """Whether the metrics are about each group."""
        counted = [group.rule != FIXED if group.counted is None else group.counted for group in self.groups]
        if not any(counted):  # somebody must be measured, as when a saved plan is played
            counted[[group.counted for group in self.groups].index(None)] = True
        return counted

    @property
    def repeatable(self) -> bool:
        """Whether the seed fixes the result."""
        return not (self.pacing or self.radio or any(group.rule == EXTERNAL for group in self.groups))

    @property
    def files(self) -> set[str]:
        """The paths of its data."""
        others = (self.recording and self.recording.path, self.spectrum.by_user, *self.trace_files.values())
        return {*self.topology.files.values(), *(path for path in others if isinstance(path, str))}

    @property
    def trace_files(self) -> dict[str, str]:
        """The paths that [mobility] names for a trace, by key."""
        if not (self.mobility and self.mobility.path):
            return {}
        paths = {"path": self.mobility.path, "activity": self.mobility.parameters.get("activity")}
        return {key: path for key, path in paths.items() if path}

    def world(self) -> World:
        """The part that the channel model needs."""
        return World.model_construct(**{key: getattr(self, key) for key in World.model_fields})

    @model_validator(mode="before")
    @classmethod
    def _a_trace_gives_the_users(cls, table: Any) -> Any:
        match table:
            case {"mobility": {"path": str()}} if isinstance(topology := table.get("topology", {}), dict):
                return table | {"topology": {"kind": "trace"} | topology}
        return table

    @model_validator(mode="before")
    @classmethod
    def _radios_have_defaults(cls, table: Any) -> Any:
        return with_radio_defaults(table)

    @model_validator(mode="after")
    def _suits_radios(self) -> Self:
        for key, fault in misfits_of_radios(self):
            raise problem(key, fault)
        return self

    @model_validator(mode="after")
    def _topology_suits_the_trace(self) -> Self:
        if self.topology.kind == "trace" and not self.trace_files:
            raise problem("topology.kind", '"trace" needs mobility.path. Add it, or use another kind.')
        if self.trace_files and self.topology.kind not in ("trace", "file"):
            raise problem("topology.kind", "the trace gives the users and their places. Remove the key.")
        return self

    @model_validator(mode="after")
    def _has_one_spectrum(self) -> Self:
        if self.spectrum.chain:
            self._check_chain_is_alone()
            return self
        if self.spectrum.by_user:
            others = {"spectrum.availability": self.spectrum.availability, "spectrum.burst": self.spectrum.burst}
            for key, given in {**others, "recording": self.recording, "changes": self.changes}.items():
                if given:
                    raise problem(key, "spectrum.by_user already says when bands are free. Remove one of the two.")
            return self
        if self.recording is None:
            if not self.bands:
                raise problem(
                    "spectrum.availability", "this key is required. Add it, such as [0.3, 0.5, 0.8], or spectrum.bands."
                )
            if self.spectrum.availability is not None and not any(self.spectrum.availability):
                raise problem("spectrum.availability", "no band is ever free. Give at least one a value above 0.")
            return self
        for key, value in (("availability", self.spectrum.availability), ("burst", self.spectrum.burst)):
            if value is not None:
                raise problem(f"spectrum.{key}", "[recording] already sets it. Remove one of the two.")
        if self.spectrum.bands and (self.recording.bands or self.recording.span):
            raise problem("spectrum.bands", "[recording] already sets the bands. Remove one of the two.")
        if self.recording.use == "replay" and self.changes:
            raise problem("changes", 'a replayed recording cannot change. Set recording.use = "fit", or remove them.')
        if self.recording.use == "replay" and self.spectrum.feedback == "expected":
            raise problem("spectrum.feedback", '"expected" would hide the replayed recording. Use "measured".')
        return self

    def _check_chain_is_alone(self) -> None:
        spectrum = self.spectrum
        others = {f"spectrum.{key}": getattr(spectrum, key) for key in ("availability", "burst", "by_user")}
        for key, given in {**others, "recording": self.recording, "changes": self.changes}.items():
            if given:
                raise problem(key, "spectrum.chain already says when bands are free. Remove one of the two.")
        if self.radio:
            raise problem("spectrum.chain", "radios measure real primaries, so none are emulated. Remove it.")
        if self.stop:
            raise problem("stop", "it waits for the spectrum's last change, and spectrum.chain has none. Remove it.")

    @model_validator(mode="after")
    def _users_are_counted(self) -> Self:
        if all(group.counted is False for group in self.groups):
            raise problem("groups.0.counted", "no group is counted, so nothing would be measured. Remove it from one.")
        uncounted = [index for index, group in enumerate(self.groups) if group.size is None]
        if uncounted and self.topology.kind not in ("trace", "file"):
            raise problem(
                f"groups.{uncounted[0]}.count", "this key is required without a topology file. Add the number of users."
            )
        for by_column in (False, True):
            for index in [index for index in uncounted if self.groups[index].wants_column == by_column][1:]:
                raise problem(f"groups.{index}.count", "only one group can take the rest of the users. Add it.")
        if (users := sum(group.size or 0 for group in self.groups)) > MAX_USERS:
            raise problem("groups", f"{users:,} users are over the limit of {MAX_USERS:,}. Use fewer.")
        for index, group in enumerate(self.groups):
            if group.join >= self.rounds:
                raise problem(f"groups.{index}.join", f"the run ends after {self.rounds} rounds. Join earlier.")
        return self
