"""Whether the methods of a channel model fit each other and the scenario."""

from bandshare_channel.models.model import Model
from bandshare_channel.models.simulator_model import SimulatorModel
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.world.settings import REAL

_NEED_EXPECTED = ("alternatives", "anybody_gains", "optimum", "welfare_bound")


def check_methods(model: type[Model], scenario: Scenario, source: str) -> None:
    if scenario.payoff.model == REAL:
        return
    for key, fault in (("payoff.model", _fault_of(model)), _misfit(model, scenario)):
        if fault:
            raise InputError(f"{source}: {key}: {scenario.payoff.model} {fault}")


def _fault_of(model: type[Model]) -> str | None:
    if not model.defines("step") and not model.defines("expected"):
        return "gives no throughputs. Add step(self, round, availability, actions), or expected()."
    if model.defines("step") and model.defines("measured"):
        return "has step(), so its measured() would never be called. Move that code into step()."
    for method in _NEED_EXPECTED:
        if model.defines(method) and not model.defines("expected"):
            return f"has {method}(), which is used only together with expected(). Add that, or remove {method}()."
    return None


def _misfit(model: type[Model], scenario: Scenario) -> tuple[str, str | None]:
    """A key that a model with `step` cannot heed, and why."""
    if not model.defines("step"):
        return "", None
    if scenario.stop:
        return "stop", "keeps state, so the rounds after a stop cannot be foretold. Remove [stop]."
    if scenario.radio:
        return "radio", "has step(), which is never called where real radios measure. Remove one of the two."
    if issubclass(model, SimulatorModel):  # it has its own refusals, whose cures need no code
        return "", None
    differing = {
        "primaries": scenario.primaries,
        "spectrum.by_user": scenario.spectrum.by_user,
        "spectrum.false_alarm": scenario.spectrum.false_alarm,
    }
    for key, given in differing.items():
        if given and not model.availability_by_user:
            return key, (
                "is stepped once for all users, and this key gives each its own availability. Set "
                "availability_by_user = True in the class, and read the availability as [user, band]."
            )
    return "", None
