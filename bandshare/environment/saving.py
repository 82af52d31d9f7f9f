"""Stores an environment's layout with a trained network, as a file that the rule `policy` plays."""

from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from bandshare_agents.learning.layout import Layout
from bandshare_agents.learning.network import LAYOUT_KEY, Network
from bandshare_experiment.store.files import replacing
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion


def save_policy(env: Any, network: Path, path: Path, agent: str | None) -> None:
    layout = _layout_of(env, agent)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the policy's file, such as {path / 'policy.onnx'}.")
    try:
        model = onnx.load(network, format="protobuf")  # with any weights that lie in a file beside it
    except OSError as error:
        raise InputError(f"{network} cannot be read: {error.strerror}. Export the network to ONNX first.") from None
    except DecodeError:
        raise InputError(f"{network} is not an ONNX file. Export the network, and not a checkpoint, to ONNX.") from None
    except onnx.checker.ValidationError as error:
        raise InputError(f"{network} lacks its weights. Put them beside it. {str(error)[:200]}") from None
    others = {entry.key: entry.value for entry in model.metadata_props}
    if others.get(LAYOUT_KEY, layout.model_dump_json()) != layout.model_dump_json():
        raise InputError(f"{network} is a policy for another environment already. Give the network as it was exported.")
    onnx.helper.set_model_props(model, others | {LAYOUT_KEY: layout.model_dump_json()})
    content = model.SerializeToString()
    try:
        Network(content)
    except InputError as error:
        raise InputError(f"{network}: {error}") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(content)


def _layout_of(env: Any, agent: str | None) -> Layout:
    layouts: dict[str, Layout] | None = getattr(env, "__dict__", {}).get("layouts")  # a wrapper would pass it on
    if layouts is None:
        raise InputError(
            f"save_policy needs what parallel_env or vector_env returned, and was given {type(env).__name__}. "
            "A wrapper is not deployed. If it leaves observations and actions alone, give the environment inside it. "
            "If not, train without it: observe scales values, and history stacks them."
        )
    if agent is not None:
        if agent not in layouts:
            raise InputError(f"agent: there is no '{agent}'. {suggestion(str(agent), list(layouts)[:20])}")
        return layouts[agent]
    first, *others = layouts.values()
    if any(layout != first for layout in others):
        raise InputError('The learners differ in what they observe or choose. Name one, as in agent="learner_0".')
    return first
