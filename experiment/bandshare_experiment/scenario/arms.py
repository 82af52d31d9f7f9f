"""Which of a group's controls become arms, for a rule that plays arms."""

from bandshare_agents.arms import Controls, count_arms
from bandshare_agents.rule import Rule
from bandshare_channel.models.model import Model
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import SILENT

MAX_ARMS = 100_000


def untried_controls(controls: Controls, tries_silence: bool, bands_only: bool) -> tuple[str, ...]:
    """Those with several values that stay at the usual one. Silence is allowed by default, but is tried on request."""
    varied = [name for name, values in controls.items() if len(values) > 1]
    if bands_only:
        return tuple(varied)
    return (SILENT,) if SILENT in varied and not tries_silence else ()


def check_arms(rule: type[Rule], model: type[Model], bands: int, controls: Controls, where: str) -> None:
    """A rule to which a band is an arm would misread whatever names real bands."""
    start = f"{where}.rule: {rule.__name__} plays arms"
    if rule.talks:
        raise InputError(f"{start}, and an announcement names a band. Remove plays_arms or talks from its class.")
    lists = [name for name, declared in model.outcomes().items() if declared.is_list]
    needs = (rule.needs,) if isinstance(rule.needs, str) else rule.needs
    for need in (*needs, *rule.optional_needs):
        if need in ("quality", "sensed", *lists):
            raise InputError(f"{start}, so it cannot need '{need}'. Set needs = () in its class.")
    arms = count_arms(bands, controls)
    if arms > MAX_ARMS:
        raise InputError(f"{start}, and {arms:,} are over the limit of {MAX_ARMS:,}. Give the controls fewer values.")
