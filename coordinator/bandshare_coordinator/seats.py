"""Answers requests to join: gives out the seats, and the channel model's orders."""

from collections import deque

from bandshare_channel.network import pack_network
from bandshare_coordinator.credentials import CredentialPlan
from bandshare_coordinator.seat_terms import seat_of
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.record import Record
from bandshare_protocol.wire.messages import PROTOCOL_VERSION, Answer, ChannelOrders, Join
from bandshare_protocol.wire.topics import CHANNEL


class Seats:
    """A seat's own token asks for that seat. The shared token gets the next one free, but never that of a radio or
    a foreign agent."""

    def __init__(self, experiment: Experiment, plan: CredentialPlan, epoch: str, record: Record) -> None:
        first_round = record.rounds
        self.resumed_from = record.resumed_from
        self.experiment = experiment
        self.plan = plan
        self.epoch = epoch
        self.first_round = first_round
        self.role_of_token = {credentials.token: role for role, credentials in plan.roles.items()}
        self.holder_of: dict[str, str] = {}
        self.held_by: dict[str, str] = {}
        self.by_name: set[str] = set()
        self.open_seats = deque(
            str(user)
            for user in range(experiment.users)
            if experiment.rule_of(user).rule_class and not experiment.world.radio and not first_round
        )
        self.unconfirmed: dict[str, float] = {}
        """Shared seats whose agent is not ready, with the time from which another may have them."""

    def answer(self, client: str, join: Join, now: float) -> Answer | None:
        """None if it is too soon to say, so that the sender asks again."""
        if join.version != PROTOCOL_VERSION:
            return Answer(
                refused=f"The coordinator speaks protocol version {PROTOCOL_VERSION}, not {join.version}. "
                "Install the same bandshare on every machine."
            )
        role = self.role_of_token.get(join.token)
        if role is None or role in ("broker", "coordinator"):
            return Answer(
                refused="The coordinator does not know this token. Either this seat is not in the run, or "
                "its credentials are old: then copy them again."
            )
        if role == "agent":
            if self.experiment.world.radio:
                return Answer(refused="This run uses radios, and a radio must have its own seat. Give --seat NAME.")
            role = self.held_by.get(client) or self._next_open_seat(client, now)
            if role is None:
                return None if self.unconfirmed else Answer(surplus=True)
        elif self.holder_of.setdefault(role, client) != client:
            who = "The channel model" if role == CHANNEL else f"Seat {self.experiment.graph.name(int(role))}"
            return Answer(
                refused=f"{who} has already joined from another process, and what it has learnt cannot be handed "
                "over. If that process died, finish the run with --resume."
            )
        else:
            self.by_name.add(role)
        if role == CHANNEL:
            return Answer(channel=self._orders())
        seat = seat_of(self.experiment, int(role), self.plan.roles[role].login, self.epoch)
        seat.first_round = max(seat.first_round, self.first_round)
        seat.resumed_from = self.resumed_from
        return Answer(seat=seat)

    def confirm(self, role: str) -> None:
        """Its holder is ready."""
        self.unconfirmed.pop(role, None)

    def release(self, role: str, now: float) -> None:
        """Before the first round, a process that has died may be replaced."""
        if role in self.by_name:
            self.holder_of.pop(role, None)
        elif role in self.holder_of:
            self.unconfirmed[role] = now

    def _next_open_seat(self, client: str, now: float) -> str | None:
        """An abandoned seat comes last, since its agent may only be slow, or connecting again."""
        while self.open_seats and self.open_seats[0] in self.by_name:
            self.open_seats.popleft()
        abandoned = (role for role, since in self.unconfirmed.items() if since <= now)
        role = self.open_seats.popleft() if self.open_seats else next(abandoned, None)
        if role is not None:
            self.held_by.pop(self.holder_of.get(role, ""), None)
            self.holder_of[role] = client
            self.held_by[client] = role
            self.unconfirmed[role] = now + self.experiment.world.patience
        return role

    def _orders(self) -> ChannelOrders:
        experiment = self.experiment
        return ChannelOrders(
            epoch=self.epoch,
            resumed_from=self.resumed_from,
            patience=experiment.world.patience,
            first_round=self.first_round,
            world=experiment.world,
            names=[experiment.graph.name(user) for user in range(experiment.users)],
            foreign=[user for user in range(experiment.users) if not experiment.rule_of(user).rule_class],
            model_file=experiment.model_code and experiment.model_code.bundle.fingerprint,
            mobility_file=experiment.mobility_code and experiment.mobility_code.bundle.fingerprint,
            arrays=pack_network(experiment.network, experiment.roster),
        )
