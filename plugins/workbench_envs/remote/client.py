"""A server's environment as a Gymnasium one, and what happens when the connection is lost."""

import logging
import time
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from workbench import Array, EnvironmentLostError, UserError
from workbench_envs.remote.dialects import Json, OpenEnv, Rest
from workbench_envs.remote.errors import BadReplyError, DisconnectedError

if TYPE_CHECKING:
    from workbench_envs.remote.factory import Remote

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0

_log = logging.getLogger("workbench")


class RemoteEnv(gymnasium.Env[Array, Any]):
    def __init__(self, factory: "Remote", dialect: Rest | OpenEnv) -> None:
        self._factory, self._dialect, self._address = factory, dialect, factory.address
        self._losses = 0  # since the last step that was answered
        try:
            self._format = factory.observation_format(self._start_episode(0))
        except (EnvironmentLostError, UserError) as error:
            self.close()
            raise UserError(str(error)) from None
        self.action_space = factory.actions.space
        size = sum(self._format.sizes.values())
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        try:
            self._observation = self._format.vector(self._start_episode(seed))
        except BadReplyError as error:
            raise self._unusable(error) from None
        return self._observation.copy(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        try:
            reply = self._dialect.step(self._factory.actions.fields(action))
            self._observation = self._format.vector(reply.observation)
        except BadReplyError as error:
            raise self._unusable(error) from None
        except DisconnectedError as error:
            # The server may have taken the step, so it is never sent again.
            self._note_loss(error)
            _log.warning(
                "Warning: lost %s (%s), so the episode is truncated.",
                self._address.shown,
                self._cause(error),
            )
            return self._observation.copy(), 0.0, False, True, {}
        self._losses, info = 0, {"reward_terms": reply.terms}
        return self._observation.copy(), reply.reward, reply.terminated, reply.truncated, info

    def close(self) -> None:
        self._dialect.close()

    def _start_episode(self, seed: int | None) -> Json:
        data = {"seed": seed, "task": self._factory.options.task}
        while True:
            try:
                if self._losses:
                    time.sleep(min(_FIRST_PAUSE * 2 ** min(self._losses - 1, 10), _LONGEST_PAUSE))
                    self._factory.find_server()
                given = {key: value for key, value in data.items() if value is not None}
                return self._dialect.reset(given).observation
            except BadReplyError as error:
                raise self._unusable(error) from None
            except DisconnectedError as error:
                self._note_loss(error)

    def _note_loss(self, error: DisconnectedError) -> None:
        self._dialect.close()
        self._losses += 1
        if self._losses > (most := self._factory.options.reconnects):
            raise EnvironmentLostError(
                f"The server at {self._address.shown} is out of reach after {most} reconnects "
                f"({self._cause(error)})."
            ) from None

    def _unusable(self, error: BadReplyError) -> EnvironmentLostError:
        return EnvironmentLostError(
            f"The server at {self._address.shown} sent {self._cause(error)}."
        )

    def _cause(self, error: Exception) -> str:
        return self._address.scrubbed(error).rstrip(".") or "no reply in time"
