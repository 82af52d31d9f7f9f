"""The interface of a built-in model whose throughputs come from another program."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from bandshare_channel.models.model import Model
from bandshare_channel.world.site import Site
from bandshare_protocol.errors import InputError

_ABOUT_THROUGHPUTS = ("expected", "measured", "alternatives", "anybody_gains", "optimum", "welfare_bound")


class SimulatorModel(Model):
    """Only `step` may start the program. So a scenario can be inspected, and a folder opened, without it.

    It may extend a model of formulas for that one's outcomes. The formulas then never stand in for its throughputs.
    """

    program: ClassVar[str]
    """Its name, for messages."""
    still_working: Callable[[], None] = staticmethod(lambda: None)
    """`step` calls this several times a second while it waits, so that a slow round is not taken for a dead one."""

    @classmethod
    def defines(cls, method: str) -> bool:
        return method not in _ABOUT_THROUGHPUTS and super().defines(method)

    @classmethod
    def refusals(cls, site: Site, parameters: Any) -> Iterator[tuple[str, str]]:
        """Each key of the scenario that the program cannot honour, with the reason and the cure."""
        raise NotImplementedError

    @classmethod
    def check(cls, site: Site, parameters: Any, source: str) -> None:
        for key, fault in cls.refusals(site, parameters):
            raise InputError(f"{source}: {key}: {fault}")

    @classmethod
    def prepare(cls) -> None:
        """Makes the program ready on this machine, or says what to install."""
        raise NotImplementedError

    def close(self) -> None:
        """Ends the program. A later `step` starts it again, and gives what it would have given."""
        raise NotImplementedError
