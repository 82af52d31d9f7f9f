"""What a scenario's model, or its real radios, can tell a rule and let it set. A rule that needs more is refused."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

from bandshare_agents.rule import PUBLIC_FACTS, Rule
from bandshare_channel.models.common_outcomes import QUEUE_OUTCOMES, outcomes_under
from bandshare_channel.models.model import Model, OutcomeField
from bandshare_channel.models.real import Real
from bandshare_experiment.scenario.tables import Group, Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.world.settings import REAL


@dataclass(frozen=True)
class Offer:
    """`where` is the start of an error: the file, and the key of the group."""

    source: str
    """What users get their throughput from, in words."""
    model: str | None
    """The name of the model that pays them. None on real radios."""
    outcomes: Mapping[str, OutcomeField]
    """On real radios, those whose shape is known. Whether a radio has one shows only when its agent starts."""
    sets: tuple[str, ...]
    cure_for_quality: str | None
    """What would make the bands' quality known. None if it is."""
    has_levels: bool
    """Whether a rule can tell from measured levels what it would get. On radios that needs bands with edges."""

    @classmethod
    def of(cls, scenario: Scenario, model: type[Model], group: Group) -> Self:
        spectrum = scenario.spectrum
        name = scenario.payoff.model
        cure = None if spectrum.known else "Remove spectrum.known = false"
        if scenario.radio is None:
            outcomes = outcomes_under(model, bool(group.traffic))
            return cls(f"the model {name}", name, outcomes, tuple(model.controls), cure, has_levels=True)
        if not (spectrum.availability or spectrum.by_user or scenario.recording):
            cure = cure or "A radio does not measure it. Give spectrum.availability"
        sets = tuple(model.controls) if name == REAL else ()
        return cls("a real radio", None, Real.outcomes(), sets, cure, name == REAL and spectrum.edges is not None)

    def tells(self, need: str) -> bool:
        return self.model is None or need in self._told_by_the_model

    @property
    def _told_by_the_model(self) -> tuple[str, ...]:
        return (*PUBLIC_FACTS, "sensed", *self.outcomes)

    def needs_of(self, rule: type[Rule], name: str, where: str) -> tuple[str, ...]:
        """All that this rule is told."""
        needs = (rule.needs,) if isinstance(rule.needs, str) else tuple(rule.needs)
        for need in needs:
            if not self.tells(need) and need in QUEUE_OUTCOMES:
                raise InputError(f"{where}.traffic: {name} needs to know '{need}', and so a queue. Add traffic.")
            if not self.tells(need):
                raise InputError(
                    f"{where}.rule: {name} needs to know '{need}', which {self.source} does not tell. "
                    f"It tells: {', '.join(self._told_by_the_model)}. Use another rule or model."
                )
        quality_is_optional = rule.needs is PUBLIC_FACTS or rule.quality_is_optional
        if "quality" in needs and not quality_is_optional and self.cure_for_quality:
            raise InputError(
                f"{where}.rule: {name} needs to know the bands' quality. {self.cure_for_quality}, or use another rule."
            )
        if rule.optional_needs and all(map(self.tells, rule.optional_needs)):
            if rule.payoff_models and not self.has_levels:
                raise InputError(
                    f"{where}.rule: on real radios {name} goes by the levels that they measure. "
                    f'Give spectrum.bands, such as "wifi-2.4-1-6-11", and set payoff.model = "{REAL}".'
                )
            return (*needs, *rule.optional_needs)
        self._check_formula(rule.payoff_models, name, where)
        return needs

    def settable(self, model: type[Model], given: Mapping[str, Any], where: str) -> dict[str, Any]:
        """A group's values for the controls. One that cannot be set stays at its default."""
        held = {name: control.default for name, control in model.controls.items() if name not in self.sets}
        for name, default in held.items():
            if given.get(name, default) not in (default, [default]):
                cure = f'Set payoff.model = "{REAL}"' if name in Real.controls else "Remove the key"
                raise InputError(f"{where}.{name}: under this model, {self.source} sets only its frequency. {cure}.")
        return {**given, **held}

    def check_control(self, control: str, is_given: bool, name: str, where: str) -> None:
        if control not in self.sets:
            cure = (
                "Use another rule or model"
                if self.model
                else f'Set payoff.model = "{REAL}", and give the group that key'
            )
            raise InputError(f"{where}.rule: {name} sets {control}, which {self.source} does not take here. {cure}.")
        if not is_given:
            raise InputError(f"{where}.{control}: {name} sets it. Give the values that it may choose from.")

    def _check_formula(self, models: Collection[str], name: str, where: str) -> None:
        if not models or self.model in models:
            return
        cure = "Use a rule that goes by what it measures, such as lastra, probe or thompson"
        if self.model:
            cure += ", or set payoff.model to one of those models"
        raise InputError(
            f"{where}.rule: {name} works out its payoffs by the formula of {' or '.join(models)}, "
            f"and {self.source} pays otherwise. {cure}."
        )
