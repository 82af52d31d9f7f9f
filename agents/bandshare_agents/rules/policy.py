"""A neural network that was trained in an environment."""

import os
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from bandshare_agents.rule import Rule
from bandshare_agents.tuning import NOT_TUNED
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.bundle import Bundle, Layout

NETWORK = "policy.onnx"
"""Its name in a bundle."""
MAX_BYTES = 256 << 20
_ENTRY = f"""from pathlib import Path

from bandshare_agents.learning.trained import Trained


class Policy(Trained, file=Path(__file__).with_name("{NETWORK}")):
    pass
"""


class Policy(Rule):
    """Plays a trained network. Its file says what it is told, what it chooses and whether it talks."""

    class Parameters(Rule.Parameters):
        network: Annotated[str, NOT_TUNED] = Field(description="The file, from the scenario's folder or from yours.")
        greedy: Annotated[bool, NOT_TUNED] = Field(
            True, description="Whether it takes the highest scores. If not, it draws from their softmax."
        )

    parameters: Parameters
    needs: ClassVar[tuple[str, ...]] = ()


def policy_bundle(network: str, scenario_folder: Path) -> Bundle:
    """A policy travels as a rule's file does, so a few lines of code go with it."""
    from bandshare_agents.learning.network import network_in  # only a policy loads onnxruntime

    places = dict.fromkeys(start / os.path.expanduser(network) for start in (scenario_folder, Path.cwd()))  # noqa: PTH111
    path = next(filter(os.path.isfile, places), None)
    if path is None:
        raise InputError(f"There is no file {' or '.join(map(str, places))}. Write it with bandshare.save_policy.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is over the limit of {MAX_BYTES >> 20} MB. Use a smaller network.")
        content = path.read_bytes()
        network_in(content)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    layout = Layout(entry="policy.py", working_folder=".", import_folders=["."], helpers=[])
    return Bundle(layout, {layout.entry: _ENTRY.encode(), NETWORK: content}, path)
