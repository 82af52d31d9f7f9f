"""What a scenario needs for its access points to serve several stations."""

from bandshare_channel.models.model import Model
from bandshare_channel.world.graph import Graph
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import InputError


def check_stations(scenario: Scenario, model: type[Model], graph: Graph) -> None:
    if graph.has_stations and not model.serves_stations:
        raise InputError(
            f"topology: some users have several stations, and {scenario.payoff.model} plays one receiver for each. "
            'Set payoff.model = "wifi", or give each user one station. A model of your own sets serves_stations = True.'
        )
