"""What a logger, or a plugin's command, can reach of a run."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from workbench.acting.env_builder import EnvBuilder
from workbench.core.errors import UserError, describe
from workbench.core.state import Array
from workbench.interfaces.environment import Env, RunView
from workbench.interfaces.policy import Policy
from workbench.storage.video import check_video_path, write_video

_USUAL_FPS = 30


class OpenRun(RunView):
    """A live run, or a saved one from `load_run`. Nothing done through it changes training.

    `config` is the resolved configuration, `policy` the present policy, and `environment` the
    factory that evaluation uses.
    """

    def __init__(
        self, folder: Path, config: dict[str, Any], policy: Policy, env_builder: EnvBuilder
    ) -> None:
        self.folder, self.config, self.policy = folder, config, policy
        self.environment = env_builder.factory
        self._env_builder = env_builder
        self._stop_requested = False

    def make_env(self, render_mode: str | None = None) -> Env:
        """A new evaluation environment, in the run's wrappers. Close it when you are done."""
        return self._env_builder.make(render_mode)

    def stop(self) -> None:
        """Ask a live run to finish early."""
        self._stop_requested = True

    def check_video(self, path: Path) -> None:
        """Raise a `UserError` if `record_video` could not write this file."""
        check_video_path(path)
        with closing(self.make_env("rgb_array")) as env:
            next(self._frames(env, 0, True, 1))

    def record_video(
        self, path: Path, seed: int = 0, deterministic: bool = True, max_frames: int = 1000
    ) -> None:
        """Play one episode into a .gif or .mp4."""
        with closing(self.make_env("rgb_array")) as env:
            fps = env.metadata.get("render_fps") or _USUAL_FPS
            write_video(path, self._frames(env, seed, deterministic, max_frames), fps)

    def _frames(self, env: Env, seed: int, deterministic: bool, most: int) -> Iterator[Array]:
        self.policy.seed(seed)
        observation, _ = env.reset(seed=seed)
        yield _rendered(env)
        for _ in range(most - 1):
            action = self.policy.act(observation, deterministic)
            observation, _, terminated, truncated, _ = env.step(action)
            yield _rendered(env)
            if terminated or truncated:
                return


def _rendered(env: Env) -> Array:
    try:
        frame = env.render()
    except NotImplementedError:
        frame = None
    except Exception as error:
        raise UserError(
            f"The environment cannot draw itself ({describe(error)}). "
            "Gymnasium's own need: pip install 'rl-workbench[video]'"
        ) from error
    if not isinstance(frame, np.ndarray) or frame.ndim != 3:
        raise UserError("The environment draws no 'rgb_array' pictures, so there can be no video.")
    return np.array(frame[..., :3], np.uint8)
