"""A neural network in the ONNX format, and the layout that is stored with it."""

import os
import sys
from functools import lru_cache
from importlib.util import find_spec

from pydantic import ValidationError

from bandshare_agents.learning.layout import Layout
from bandshare_protocol.errors import InputError

if find_spec("onnxruntime") is None:
    raise InputError("A policy needs onnxruntime. Install it with: pip install onnxruntime")

# Both are read only as the libraries load. Without the first, onnxruntime reports on its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
if "numpy" not in sys.modules:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import onnxruntime

from bandshare_agents.learning.observer import Array

LAYOUT_KEY = "bandshare.layout"
"""In the file's metadata."""
ONLY_FATAL_LOGS = 4
TRIALS = 8


class Network:
    """Its errors follow the file's name."""

    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # a host may have hundreds of agents
        options.log_severity_level = ONLY_FATAL_LOGS
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base class of their own
            raise InputError(f"onnxruntime cannot load it: {str(error)[:300].strip()} Export it again.") from None
        self.layout = self._stored_layout()
        self._check_shapes()
        self._check_answers()

    def scores(self, observations: Array) -> Array:
        """[user, score], from [user, input]."""
        scores: Array = self._session.run(self._outputs, {self._input: observations})[0]
        return scores

    def _stored_layout(self) -> Layout:
        stored = self._session.get_modelmeta().custom_metadata_map.get(LAYOUT_KEY)
        if stored is None:
            raise InputError(
                "it does not say what it observes and chooses. "
                'Add that with bandshare.save_policy(env, "net.onnx", "policy.onnx").'
            )
        try:
            return Layout.model_validate_json(stored, strict=False)
        except ValidationError:
            raise InputError("this version of bandshare cannot read its layout. Upgrade, or save it again.") from None

    def _check_shapes(self) -> None:
        layout = self.layout
        inputs = self._session.get_inputs()
        self._outputs = [each.name for each in self._session.get_outputs()]
        if len(inputs) != 1 or len(self._outputs) != 1:
            raise InputError(
                f"it takes {[each.name for each in inputs]}, and gives {self._outputs}. "
                "Export a network with one input, the flat observation, and one output, the scores. "
                "docs/pettingzoo.md shows how."
            )
        self._input = inputs[0].name
        try:
            scores = self.scores(np.zeros((1, layout.inputs), np.float32))
        except Exception:
            raise InputError(
                f"its input is a {inputs[0].type} of the shape {inputs[0].shape}, and the observation is float32 "
                f"[batch, {layout.inputs}], with a batch of 1. Export the network that this environment trained."
            ) from None
        if np.shape(scores) != (1, layout.scores) or np.asarray(scores).dtype.kind != "f":
            fields = ", ".join(f"{field.scores} for {field.name}" for field in layout.action)
            raise InputError(
                f"its output is {np.asarray(scores).dtype} in the shape {list(np.shape(scores))}, and the action needs "
                f"float scores in the shape [batch, {layout.scores}]: {fields}. Export the scores, before any argmax."
            )

    def _check_answers(self) -> None:
        """Also sets `ends_in_softmax`."""
        observations = np.linspace(0, 1, TRIALS * self.layout.inputs, dtype=np.float32).reshape(TRIALS, 1, -1)
        first, again = (np.concatenate([self.scores(each) for each in observations]) for _ in range(2))
        if np.isnan(first).any():
            raise InputError("it gives scores that are not numbers, as after a training that diverged. Train it again.")
        if not np.array_equal(first, again):
            raise InputError(
                "it draws random numbers, so one seed would not give one result. "
                "Export its scores or its mean action, without sampling or dropout."
            )
        sums = first[:, : self.layout.action[0].scores].sum(axis=1), first.sum(axis=1)
        self.ends_in_softmax = bool((first >= 0).all() and any(np.allclose(each, 1) for each in sums))


@lru_cache(16)
def network_in(content: bytes) -> Network:
    """All users in a process share one."""
    return Network(content)
