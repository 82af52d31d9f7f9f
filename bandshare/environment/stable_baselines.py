"""A vector environment as Stable-Baselines3 takes it. That resets a copy within the step that ends it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

if TYPE_CHECKING:
    from bandshare.environment.vector import SpectrumVectorEnv


class StableBaselinesEnv(VecEnv):  # type: ignore[misc]
    def __init__(self, envs: "SpectrumVectorEnv") -> None:
        self.envs = envs
        self.layouts = envs.layouts
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        observations, _ = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        last, rewards, terminated, truncated, _ = self.envs.step(self._actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(ended).tolist():
            seen = {name: values[row] for name, values in last.items()} if isinstance(last, dict) else last[row]
            infos[row] = {"terminal_observation": seen, "TimeLimit.truncated": bool(truncated[row])}
        return self.envs.begin_next_episodes() if ended.any() else last, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("The rows are not environments of their own")

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        raise NotImplementedError("The rows are not environments of their own")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
