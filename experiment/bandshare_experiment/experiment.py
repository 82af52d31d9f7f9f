"""A scenario made concrete: its files read, its graph built, and each user given a place."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from bandshare_agents.registry import FIXED
from bandshare_agents.rule import PUBLIC_FACTS
from bandshare_agents.station import Station
from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.controls import control_tables, level_tables
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.medium.shortcuts import QuickMedium
from bandshare_channel.models import GRAPH_GAMES, find_model
from bandshare_channel.models.common_outcomes import POSITION
from bandshare_channel.models.model import Model
from bandshare_channel.models.simulator_model import SimulatorModel
from bandshare_channel.network import Network, model_controls, model_parameters
from bandshare_channel.world.best_gains import site_at_best
from bandshare_channel.world.graph import MAX_EDGES, Graph
from bandshare_channel.world.local_primaries import LocalPrimaries
from bandshare_channel.world.roster import Roster
from bandshare_channel.world.site import Site
from bandshare_experiment.scenario.central import central_groups, check_central
from bandshare_experiment.scenario.clocks import Clock, draw_clocks
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.fixed_users import FixedUsers, with_controls_of_file, with_fixed
from bandshare_experiment.scenario.mobility import load_mobility
from bandshare_experiment.scenario.placement import check_bands
from bandshare_experiment.scenario.policies import check_policies
from bandshare_experiment.scenario.primaries import UserAvailability
from bandshare_experiment.scenario.resolved_world import check_apart, resolve_world
from bandshare_experiment.scenario.rules import GroupRule, find_payoff, find_rules
from bandshare_experiment.scenario.stations import check_drawn_stations
from bandshare_experiment.scenario.tables import Scenario
from bandshare_experiment.scenario.traffic import flows_of
from bandshare_experiment.scenario.users import graph_of_file, place_users
from bandshare_experiment.scenario.widths import check_bonding
from bandshare_protocol.errors import InputError
from bandshare_protocol.seeds import derive_seed
from bandshare_protocol.user_code.bundle import Bundle
from bandshare_protocol.user_code.loading import FileCode
from bandshare_protocol.validation import suggestion
from bandshare_protocol.wire.seating import Place, Public
from bandshare_protocol.world.propagation import Propagation
from bandshare_protocol.world.settings import REAL, World

if TYPE_CHECKING:
    from bandshare_experiment.inputs.spectra.recording import RecordedPrimaries


@dataclass(frozen=True)
class Experiment:
    scenario: Scenario
    world: World
    """The scenario's world, with the spectrum that its recording gave."""
    rules: list[GroupRule]
    graph: Graph
    group_of: Ints
    primaries: "RecordedPrimaries | None"
    source: str
    folder: Path
    model_code: FileCode | None = None
    file_graph: Graph | None = None
    """As a topology file gave it, before any receivers were placed."""
    file_columns: dict[str, Floats] = field(default_factory=dict)
    """What that file says of fixed users."""
    fixed: FixedUsers = field(default_factory=dict)
    by_user: UserAvailability | None = None
    local: LocalPrimaries | None = None
    mobility_code: FileCode | None = None

    @classmethod
    def build(cls, file: ScenarioFile) -> Self:
        scenario = file.scenario()
        rules = find_rules(file, scenario)
        payoff, code = find_payoff(file, scenario)
        mobility, mobility_code = load_mobility(file, scenario)
        usual = Propagation() if find_model(payoff.model, code).propagates else None
        if scenario.propagation and payoff.model in GRAPH_GAMES:
            cure = 'Remove it, or set payoff.model = "sinr" or "wifi".'
            raise InputError(
                f"{file.source}: propagation: {payoff.model} uses only the graph, and no path loss. {cure}"
            )
        checked = {"payoff": payoff, "propagation": scenario.propagation or usual, "mobility": mobility}
        scenario = scenario.model_copy(update=checked)
        world, primaries, by_user = resolve_world(scenario, file)
        try:
            check_apart(scenario, primaries)
            check_bands(world)
            check_bonding(scenario, rules, world, find_model(payoff.model, code))
            model = find_model(payoff.model, code)
            check_drawn_stations(scenario, model, mobility_code)
            file_graph, columns = graph_of_file(scenario, world, rules, file.folder, model, mobility_code)
            rules = with_controls_of_file(rules, columns, model_controls(payoff, code))
            placed = place_users(scenario, world, rules, file_graph, columns, by_user, mobility_code)
            check_central(scenario, rules, world, find_model(payoff.model, code), len(placed["group_of"]))
            check_policies(rules, world, model, len(placed["group_of"]))
        except InputError as error:
            raise InputError(f"{file.source}: {error}") from None
        experiment = cls(
            scenario=scenario,
            world=world,
            rules=rules,
            primaries=primaries,
            source=file.source,
            folder=file.folder,
            model_code=code,
            mobility_code=mobility_code,
            file_graph=file_graph,
            file_columns=columns,
            by_user=by_user,
            **placed,
        )
        graph = experiment.graph
        told_by_the_world = experiment.roster.needs.keys() - find_model(payoff.model, code).outcomes().keys()
        if graph.positions is None and not told_by_the_world.isdisjoint(POSITION):
            cure = 'Set kind = "random" or "lattice", or give a file of positions.'
            raise InputError(f"{file.source}: topology: a rule needs its position, and the users have none. {cure}")
        if graph.edge_count > MAX_EDGES and experiment.roster.knows_neighbours.any():
            raise InputError(
                f"{file.source}: topology: users who talk or sense need every edge listed, and {graph.edge_count:,} "
                f"are over the limit of {MAX_EDGES:,}. Use fewer users or a sparse topology."
            )
        experiment._check_simulator_model()
        experiment._check_addresses()
        return experiment

    @property
    def model_class(self) -> type[Model]:
        return find_model(self.world.payoff.model, self.model_code)

    @property
    def simulator_model(self) -> type[SimulatorModel] | None:
        """The model, if its throughputs come from another program."""
        model = self.model_class
        return model if issubclass(model, SimulatorModel) else None

    def prepare_model(self) -> None:
        """For a run that is to be played on this machine."""
        if model := self.simulator_model:
            model.prepare()

    def _check_simulator_model(self) -> None:
        if not (model := self.simulator_model):
            return
        model.check(self.network, model_parameters(model, self.world.payoff, self.source), self.source)
        for index, rule in enumerate(self.rules):
            if rule.rule_class and rule.rule_class.takes_two_bands:
                raise InputError(
                    f"{self.source}: groups.{index}.rule: {rule.name} sends on two bands at once, and in "
                    f"{model.program} a user has one radio. Use another rule."
                )

    def _check_addresses(self) -> None:
        if not (self.world.radio and (addresses := self.world.radio.addresses)):
            return
        names = [self.graph.name(user) for user in range(self.users)]
        for name in sorted(addresses.keys() - set(names)):
            raise InputError(
                f"{self.source}: radio.addresses: there is no seat '{name}'. {suggestion(name, names[:20])}"
            )

    def with_seed(self, seed: int) -> Self:
        """The same experiment on another seed, without reading its files again."""
        scenario = self.scenario.model_copy(update={"seed": seed})
        other = replace(self, scenario=scenario, world=self.world.model_copy(update={"seed": seed}))
        if scenario.topology.kind != "random" and not (scenario.propagation or scenario.mobility or self.fixed):
            if not self.roster.central:  # those hold their clocks, which go by the seed
                vars(other)["roster"] = self.roster  # as its cached_property would find it
            return other
        placed = place_users(
            scenario, other.world, self.rules, self.file_graph, self.file_columns, self.by_user, self.mobility_code
        )
        return replace(other, **placed)

    @property
    def users(self) -> int:
        return self.graph.size

    @cached_property
    def network(self) -> Network:
        allowed = [rule.controls for rule in self.rules]
        ranges = [rule.ranges for rule in self.rules]
        controls = control_tables(allowed, ranges, self.group_of, model_controls(self.world.payoff, self.model_code))
        demands = [rule.demand or np.inf for rule in self.rules]
        demand = np.array(demands)[self.group_of] if min(demands) < np.inf else None
        network = Network(
            self.world,
            self.graph,
            self.replay,
            controls,
            demand,
            periods=self.clocks[0] if self.clocks else None,
            local=self.local,
            traffic=flows_of(self.scenario, self.model_code, self.group_of, self.roster.leave, self.source),
            range_levels=level_tables(allowed, ranges, self.group_of),
            code=self.model_code,
            mobility_code=self.mobility_code,
            traits=self.model_class.traits(),
        )
        return with_fixed(network, self.fixed)

    @property
    def world_bundles(self) -> list[Bundle]:
        """The files of the user's own channel model and mobility model."""
        return [code.bundle for code in (self.model_code, self.mobility_code) if code]

    @property
    def bundles(self) -> list[Bundle]:
        """The files of all the user's own code."""
        return [rule.bundle for rule in self.rules if rule.bundle] + self.world_bundles

    def public(self, user: int) -> Public:
        return self.publics[self._group_list[user]]

    @cached_property
    def _group_list(self) -> list[int]:
        return self.group_of.tolist()  # type: ignore[no-any-return]

    @cached_property
    def publics(self) -> list[Public]:
        world = self.world
        edges = world.spectrum.edges
        return [
            Public(self.users if "users" in rule.needs else 0, world.bands, world.rounds, world.payoff, edges)
            for rule in self.rules
        ]

    @cached_property
    def _outcome_fields(self) -> list[tuple[str, ...] | None]:
        return [tuple(name for name in rule.needs if name not in PUBLIC_FACTS) or None for rule in self.rules]

    @cached_property
    def max_throughputs(self) -> list[float]:
        if self.world.radio:
            return [self.world.radio.max_mbps or 1.0] * self.users  # whatever the model would pay
        game = site_at_best(self.network).game
        most = np.multiply(game.ask(game.model.max_throughput), self.world.payoff.band_mbps or 1)
        return np.full(self.users, most, np.float64).tolist()

    @cached_property
    def clocks(self) -> tuple[Ints, Ints] | None:
        """Each user's period and phase. None if all decide in every round."""
        if not any(rule.clock for rule in self.rules):
            return None
        return draw_clocks([rule.clock or Clock() for rule in self.rules], self.group_of, self.world.seed)

    @cached_property
    def roster(self) -> Roster:
        groups = self.scenario.groups
        rounds = self.world.rounds

        def needing(name: str) -> Bools:
            return np.array([name in rule.needs for rule in self.rules])[self.group_of]

        comes, goes = Site(self.world, self.graph).presence
        join = np.maximum(comes, np.array([group.join for group in groups])[self.group_of])
        leave = np.minimum(goes, np.array([group.leaves_in(rounds) for group in groups])[self.group_of])
        never = leave <= join
        # A real radio tells its own rule what it measures.
        told = [] if self.world.radio else [name for fields in self._outcome_fields for name in fields or ()]
        return Roster(
            join=np.where(never, rounds, join),
            leave=np.where(never, rounds, leave),
            talks=np.array([rule.announce is not None for rule in self.rules])[self.group_of],
            knows_quality=needing("quality") & self.world.spectrum.known,
            needs={name: needing(name) for name in told},
            central=central_groups(self.rules, self.group_of, self.clocks, self.scenario.objective),
        )

    @property
    def peer_subscriptions(self) -> int:
        """Also the deliveries of a round in which everybody announces who can."""
        return int(self.graph.degrees[self.roster.talks].sum())

    @property
    def replay(self) -> Floats | None:
        """The free share of each band in each round of a replayed recording."""
        if not self.primaries or self.primaries.replay is None:
            return None
        return self.primaries.replay[: self.world.rounds]

    @property
    def changing(self) -> bool:
        """Whether the spectrum, the positions, the gains or the users on the air change during the run."""
        rounds = self.world.rounds
        roster = self.roster
        users_change = roster.join.any() or (roster.leave < rounds).any()
        return bool(users_change or self.network.changes or self.network.schedule.last_change(rounds))

    def check_self_contained(self) -> None:
        if self.world.radio or not all(rule.rule_class for rule in self.rules):
            raise InputError(
                f'{self.source}: [radio] and rule = "external" need a broker, and agents that you start yourself. '
                "Use `bandshare prepare`, and start each role alone."
            )

    def rule_of(self, user: int) -> GroupRule:
        """Its group's rule. A fixed user's has its own band as the parameter."""
        rule = self.rules[self._group_list[user]]
        if rule.name != FIXED:
            return rule
        table = {"band": int(self.fixed["band"][user])}
        return replace(rule, parameters=rule.parameters.model_validate(table), table=table)

    def place(self, user: int) -> Place:
        index = self._group_list[user]
        group = self.scenario.groups[index]
        rule = self.rule_of(user)
        return Place(
            user=user,
            name=self.graph.name(user),
            seed=derive_seed(self.world.seed, "user", user),
            rule=group.rule,
            parameters=rule.table,
            announce=rule.announce,
            neighbours=self.graph.neighbours(user) if rule.knows_neighbours else (),
            weights=self.graph.neighbour_weights(user) if rule.knows_neighbours else (),
            join=int(self.roster.join[user]),
            leave=int(self.roster.leave[user]),
            max_throughput=self.max_throughputs[user],
            needs=self._outcome_fields[index],
            controls=self._controls_of(user) or None,
            clock=(int(self.clocks[0][user]), int(self.clocks[1][user])) if self.clocks and rule.clock else None,
            over_period=rule.over_period if rule.clock else None,
            control_ranges=rule.offered_ends or None,
        )

    def _controls_of(self, user: int) -> dict[str, tuple[float, ...]]:
        """What it may choose from. A fixed user has only the values that it keeps, which a file may have given."""
        rule = self.rules[self._group_list[user]]
        if self.world.radio and self.world.payoff.model != REAL:
            return {}
        if rule.name == FIXED:
            return {name: (float(values[user, 0]),) for name, values in self.network.controls.items()}
        return rule.offered_controls

    def station(self, user: int) -> Station:
        return Station(self.place(user), self.public(user), *self.rule_of(user).for_one_of(self.users))

    def medium(self, judging: Judging = Judging.FOR_METRICS) -> QuickMedium:
        return QuickMedium(self.network, self.roster, judging)
