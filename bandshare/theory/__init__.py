"""What exact theory says of a network: its equilibria, optimum and potential, regret, and LASTra's Markov chain.

Names load on first use, so that importing this package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bandshare.theory.api import *  # noqa: F403
else:
    __all__ = [
        *("Chain", "Equilibria", "Optimum", "Regret", "Stability"),
        *(
            "equilibria",
            "is_nash",
            "payoffs",
            "potential",
            "energy",
            "objective_value",
            "optimum",
            "gap",
            "price_of_anarchy",
        ),
        *("regret", "volatility", "settling_round", "lastra_chain", "stability", "radius"),
    ]

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'bandshare.theory' has no attribute '{name}'")
        return getattr(importlib.import_module("bandshare.theory.api"), name)

    def __dir__() -> list[str]:
        return __all__
