"""A fair objective's value in each round, as that round was played."""

import numpy as np

from bandshare.theory.judging.as_played import Spectra, recorded_payoffs
from bandshare.theory.judging.observer import Observer
from bandshare.theory.judging.repeats import Repeats
from bandshare_channel.arrays import OFF_AIR, Floats, Ints
from bandshare_channel.block import Block
from bandshare_channel.planning.fairness.judged_users import judged_users
from bandshare_channel.planning.objectives import Objective


def values_in_rounds(objective: Objective, observer: Observer, block: Block) -> Floats:
    """Of the block that the observer judged last."""
    network = observer.as_played.network
    spectra = observer.spectra
    controls = block.actions(network.controls).controls.values()
    live = recorded_payoffs(block) if network.judged_live else None
    alike = Repeats.in_a_row(spectra.phases, block.band, *controls, block.second_band, block.airtime_bits, live)

    phases = spectra.phases[alike.firsts]
    on_air = block.band[alike.firsts] != OFF_AIR
    worlds = Repeats.anywhere(phases, on_air)
    judged = np.array([judged_users(network, spectra.distinct[phases[at]], on_air[at]) for at in worlds.firsts])

    step = observer.rounds_at_once
    parts = (alike.firsts[first : first + step] for first in range(0, len(alike.firsts), step))
    payoffs = np.concatenate([_payoffs(observer, block, spectra, rounds) for rounds in parts])
    return alike.spread(objective.value(payoffs, judged[worlds.places]))


def _payoffs(observer: Observer, block: Block, spectra: Spectra, rounds: Ints) -> Floats:
    if observer.network.pays_as_expected:
        return block.throughput[rounds]
    return observer.as_played.payoffs(block, spectra, rounds)
