"""How a comparison's first contender stands against the others, and the headline that says so."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

from bandshare.display.words import listed
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.significance import sure_sign
from bandshare.results.comparisons.central import central_labels, central_note
from bandshare.results.comparisons.claims import chance_against_one, few_runs_note, metrics_to_try, too_few_runs
from bandshare.results.comparisons.criterion import criterion_in, rounds_of, with_its_rounds
from bandshare.results.comparisons.handicaps import OUTSIDE, outsiders_note
from bandshare.results.comparisons.tuned_values import untuned_note
from bandshare.results.sweeps.labels import CONTENDER
from bandshare.results.sweeps.setting_metrics import means, metric_in
from bandshare.results.sweeps.summary_file import Summary
from bandshare_channel.arrays import Floats

MOST_WINS_NAMED = 6
"""Further rivals that the first contender beats are only counted. Every tie and every loss is named."""
HARM = "primary_collision_share"
_HIGHER = "higher", "lower"
_SIDES = {"nash_share": ("more", "less"), "switches_per_user": ("more", "fewer"), HARM: ("more", "fewer")}

Signs = dict[str, list[int]]
"""For each rival, and each setting that counts: 1 if the first contender is surely higher, −1 if lower, and else 0."""


class Verdict:
    def __init__(self, summary: Summary, by_seed: Callable[[str], Floats]) -> None:
        """`by_seed` gives a metric of each run: [setting, seed]."""
        self._summary = summary
        self._settings = summary["settings"]
        self._by_seed = by_seed
        self._signs: dict[str, Signs] = {}
        self._withheld: dict[str, Counter[str]] = {}
        """By metric and rival, the number of settings in which a win was left unclaimed."""
        self._shown = {each["labels"][CONTENDER]: central_labels(each)[CONTENDER] for each in self._settings}
        self.criterion = criterion_in(summary)

    @cached_property
    def metric(self) -> str:
        """The criterion, unless only another metric tells any two contenders apart."""
        tried = (name for name in metrics_to_try(self._summary) if None not in means(self._settings, name))
        return next((name for name in tried if self._tells_apart(name)), self.criterion)

    @cached_property
    def connected_metric(self) -> str | None:
        """Welfare without the users who interfere with nobody, if it shows a lead that the criterion does not."""
        if "objective" in self._settings[0]:  # the question is about the sum
            return None
        welfare, connected = "second_half_welfare", "second_half_connected_welfare"
        if None in means(self._settings, connected):
            welfare, connected = "welfare", "connected_welfare"
        pairs = zip(means(self._settings, connected), means(self._settings, welfare), strict=True)
        if all(part in (None, 0, whole) for part, whole in pairs):
            return None
        better = -1 if METRICS[self.criterion].cost else 1
        usual = self.signs(self.criterion)
        for name, signs in self.signs(connected).items():
            if any(sign and sign != better * other for sign, other in zip(signs, usual[name], strict=True)):
                return connected
        return None

    @cached_property
    def text(self) -> str:
        chance = chance_against_one(self._summary, self.criterion)
        findings = too_few_runs(self._summary, chance, "contenders") or self._findings()
        settings = self._settings
        notes = outsiders_note(settings), central_note(*settings), untuned_note(settings)
        return " ".join(filter(None, (findings, *notes)))

    def signs(self, metric: str) -> Signs:
        if metric not in self._signs:
            self._signs[metric] = self._tested(metric)
        return self._signs[metric]

    def unclear(self, metric: str) -> list[str]:
        """The rivals that the runs cannot tell apart from the first contender, but for wins that are not claimed."""
        signs = self.signs(metric)
        return [name for name in signs if not any(signs[name]) and self._withheld[metric][name] < len(signs[name])]

    def _tells_apart(self, metric: str) -> bool:
        return any(map(any, self.signs(metric).values())) or bool(self._withheld[metric])

    def _tested(self, metric: str) -> Signs:
        """A win over a contender that is outside its assumptions shows nothing, so it is left at 0."""
        contenders = self._summary["contenders"]
        values = self._by_seed(metric)
        chance = chance_against_one(self._summary, metric)
        entry = metric_in(self._settings, metric)
        better = -1 if entry.cost else 1
        signs: Signs = {name: [] for name in contenders[1:]}
        self._withheld[metric] = Counter()
        for index, setting in enumerate(self._settings):
            first = index - index % len(contenders)
            if index != first:
                sign = sure_sign(values[first], values[index], chance)
                losers = [setting if sign == better else self._settings[first]]
                if entry.of_the_model:  # either side may be the worse one
                    losers = [setting, self._settings[first]]
                name = setting["labels"][CONTENDER]
                if sign and any(loser.get(OUTSIDE) for loser in losers):
                    self._withheld[metric][name] += 1
                    sign = 0
                signs[name].append(sign)
        return signs

    def _findings(self) -> str:
        settings = self._settings
        sentences = []
        if self.metric != self.criterion:
            called = with_its_rounds(settings, self.criterion)
            sentences.append(f"{called[0].upper()}{called[1:]} does not tell the contenders apart.")
        sentences.append(self._ranking(self.metric, with_its_rounds(settings, self.metric)))
        if self.unclear(self.criterion):
            sentences.append(few_runs_note(self._summary, chance_against_one(self._summary, self.criterion)))
        if connected := self.connected_metric:
            ranking = self._ranking(connected, f"welfare {rounds_of(settings, connected)}")
            sentences.append(f"Among users with a neighbour: {ranking}")
        harm = means(settings, HARM)
        if None not in harm and any(harm) and (ranking := self._ranking(HARM, "collisions with them")):
            sentences.append(f"Harm to primaries: {ranking}")
        return " ".join(filter(None, sentences))

    def _ranking(self, metric: str, subject: str) -> str:
        """Empty if all that could be said is a win over a contender outside its assumptions."""
        first = self._shown[self._summary["contenders"][0]]
        signs = {self._shown[name]: own for name, own in self.signs(metric).items()}
        better = -1 if METRICS[metric].cost else 1
        clauses = []
        for side, sign in zip(_SIDES.get(metric, _HIGHER), (1, -1), strict=True):
            if rivals := _rivals_in_words(signs, sign, is_win=sign == better):
                clauses.append(f"{side} {subject} than {listed(rivals)}")
        unclear = [self._where_unclear(metric, name) for name in self.unclear(metric)]
        if not clauses:
            return f"{first} cannot be told apart from {listed(unclear, 'or')} in {subject}." if unclear else ""
        leads = f"{first} has {', and '.join(clauses)}."
        return f"{leads} It cannot be told apart from {listed(unclear, 'or')}." if unclear else leads

    def _where_unclear(self, metric: str, name: str) -> str:
        settings = len(self.signs(metric)[name])
        withheld = self._withheld[metric][name]
        shown = self._shown[name]
        return f"{shown} (in {settings - withheld} of {settings} settings)" if withheld else shown


def _rivals_in_words(signs: Signs, sign: int, is_win: bool) -> list[str]:
    """Those against whom the first contender has this sign in some setting."""
    rivals = [name for name in signs if sign in signs[name]]
    beaten_everywhere = [name for name in rivals if is_win and set(signs[name]) == {sign}]
    unnamed = beaten_everywhere[MOST_WINS_NAMED:]
    if len(unnamed) < 2:
        return [_with_share(name, signs[name], sign) for name in rivals]
    named = [_with_share(name, signs[name], sign) for name in rivals if name not in unnamed]
    return [*named, f"{len(unnamed):,} others"]


def _with_share(name: str, signs: list[int], sign: int) -> str:
    return f"{name} (in {signs.count(sign)} of {len(signs)} settings)" if len(signs) > 1 else name
