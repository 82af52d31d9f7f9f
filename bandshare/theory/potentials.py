"""The exact potential: when one user moves, it changes by exactly what that user gains."""

from bandshare_channel.arrays import OFF_AIR, Floats, Ints
from bandshare_channel.game import Game


def potential_of(game: Game, availability: Floats, band: Ints) -> float | None:
    """None under congestion on a graph that is not complete, where there is in general no exact potential."""
    levels = game.levels(availability)
    if game.congestion:
        if not game.graph.complete:
            return None
        return float(levels @ game.shares.cumsum()[game.occupancy(band[None])[0]])  # Rosenthal's
    on_air = band != OFF_AIR
    links = game.graph.sum_over_neighbours(on_air, weighted=True)
    # A conflicting edge is missing from the clear links of both its users, and must be taken off only once.
    return float((levels[band] * on_air) @ (links + game.clear_links(band)) / 2)


def energy_of(game: Game, band: Ints) -> float:
    """The antiferromagnetic Potts energy: the weight of the edges whose users share a band."""
    graph, on_air = game.graph, band != OFF_AIR
    return float(on_air @ (graph.sum_over_neighbours(on_air, weighted=True) - game.clear_links(band)) / 2)
