"""Measures for Gymnasium's LunarLander, after the tutorial of pyribs."""

from typing import Any, SupportsFloat

import gymnasium

_X, _Y_VELOCITY, _LEGS = 0, 3, slice(6, 8)


class ImpactMeasures(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Reports `impact_x` and `impact_y_velocity`, as they are when a leg first touches the ground.

    If none does, they are the last position and the fastest descent.
    """

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        self._has_touched, self._fastest_descent = False, 0.0
        return self.env.reset(**arguments)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not self._has_touched:
            numbers = observation.tolist()
            self._has_touched = any(numbers[_LEGS])
            self._fastest_descent = min(self._fastest_descent, numbers[_Y_VELOCITY])
            velocity = numbers[_Y_VELOCITY] if self._has_touched else self._fastest_descent
            info = info | {"measures": {"impact_x": numbers[_X], "impact_y_velocity": velocity}}
        return observation, reward, terminated, truncated, info
