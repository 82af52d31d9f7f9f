"""The trials of a channel model that has `step`. Each takes a fresh copy of the model, since stepping changes it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from bandshare.rule_check.model_trials import ModelTrials, Results, plain
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats
from bandshare_channel.draws import stream
from bandshare_channel.game.game import Game

MOST_STEPS = 200


class StepTrials(ModelTrials):
    def checks(self) -> dict[str, str]:
        checks = {words.replace("measured()", "step()"): method for words, method in super().checks().items()}
        if self.defines("expected"):
            return checks
        return {words: method for words, method in checks.items() if "expected()" not in words}

    def pays(self, availability: Floats, actions: Actions) -> Floats:
        return self._step(self._fresh(), 0, availability, actions)

    def results(self, backwards: bool) -> Results:
        """Steps always come in the order of the rounds."""
        results = super().results(backwards) if self.defines("expected") else {}
        game = self._fresh()
        for round_, (availability, actions) in self._rounds_of_a_run():
            where = f"in round {round_}, {self.where(availability, actions)}"
            results[f"step() {where}"] = plain(self._step(game, round_, availability, actions))
            if self.network.graph.has_stations:
                shares = game.station_shares(availability.copy(), actions.copy())
                results[f"station_shares() {where}"] = plain(shares)
            for name in game.model.outcomes():
                given = [availability.copy(), actions.copy()]
                results[f"{name}() {where}"] = plain(game.outcome(name, *given))  # type: ignore[arg-type]
                if plain(given) != plain([availability, actions]):
                    self.changed.append(f"{name}() changed an array that it was given. Work on a copy.")
        return results

    def max_throughput(self) -> Iterator[str]:
        game = self._fresh()
        for round_, trial in self._rounds_of_a_run():
            yield from self.overpaid(self._step(game, round_, *trial), self._most, *trial)

    def rounds(self, availability: Floats, actions: Actions, count: int) -> tuple[Floats, Floats]:
        """The rounds of one run may be correlated, so these are the first rounds on so many seeds."""
        shares = stream(1, "model trials").binomial(self.slots, availability, (count, self.bands)) / self.slots
        draws = []
        expected = []
        for seed, free in enumerate(shares):
            game = self._fresh(seed)
            expected.append(game.expected(availability, actions))
            draws.append(self._step(game, 0, free, actions))
        return np.array(draws), np.array(expected)

    def _rounds_of_a_run(self) -> Iterator[tuple[int, tuple[Floats, Actions]]]:
        return zip(range(min(self.network.world.rounds, MOST_STEPS)), cycle(self.trials))

    def _fresh(self, seed: int | None = None) -> Game:
        network = self.network
        if seed is not None:
            network = replace(network, world=network.world.model_copy(update={"seed": seed}))
        return network.new_game()

    @staticmethod
    def _step(game: Game, round_: int, availability: Floats, actions: Actions) -> Floats:
        return game.step(round_, game.as_told(availability), actions)
