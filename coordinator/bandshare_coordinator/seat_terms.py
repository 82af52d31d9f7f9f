"""What an agent is told with its seat."""

from bandshare_experiment.experiment import Experiment
from bandshare_protocol.wire.messages import FreeSeat, Login, Seat


def seat_of(experiment: Experiment, user: int, login: Login, epoch: str) -> Seat:
    world = experiment.world
    place = experiment.place(user)
    bundle = experiment.rules[int(experiment.group_of[user])].bundle
    addresses = None
    if world.radio and (by_name := world.radio.addresses):
        names = {other: experiment.graph.name(other) for other in place.neighbours}
        addresses = {other: by_name[name] for other, name in names.items() if name in by_name}
    return Seat(
        epoch=epoch,
        patience=world.patience,
        first_round=place.join,
        login=login,
        place=place,
        public=experiment.public(user),
        delay=world.peer_links.delay,
        paced=world.pacing is not None,
        radio=world.radio and world.radio.model_copy(update={"addresses": {}}),
        addresses=addresses,
        rule_file=bundle.fingerprint if bundle else None,
    )


def free_seats(experiment: Experiment, logins: list[Login], epoch: str) -> list[FreeSeat]:
    """For each user of a free-running run."""
    assert experiment.world.round_seconds
    outcomes = experiment.medium().outcomes
    return [
        FreeSeat(
            **dict(seat_of(experiment, user, login, epoch)),
            round_seconds=experiment.world.round_seconds,
            quality=list(outcomes.quality_for(user)),
        )
        for user, login in enumerate(logins)
    ]
