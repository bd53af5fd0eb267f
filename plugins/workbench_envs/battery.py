"""A grid battery that trades on the price, follows a regulation signal and shaves peaks."""

from typing import Any, Literal

import gymnasium
import numpy as np
from pydantic import Field

import workbench
from workbench import Array, Env, Purpose

HOURS = 720
# Power is a share of the battery's greatest, and money what an hour of that usually costs.
CAPACITY_HOURS = 4
EFFICIENCY = 0.95  # each way
WEAR = 0.02
REGULATION_PRICE = 0.4
PEAK_LOAD = 1.5
PEAK_CHARGE = 1.0
_TERMS = {
    "easy": ("arbitrage",),
    "medium": ("arbitrage", "regulation"),
    "hard": ("arbitrage", "regulation", "peak_shaving"),
}


class BatteryOptions(workbench.Options):
    """The options of `battery`."""

    task: Literal["easy", "medium", "hard"] = Field(
        "hard",
        description="Reward terms: easy has arbitrage, medium adds regulation, and hard peak "
        "shaving.",
    )


class Battery(workbench.Environment):
    """Thirty days in hourly steps. Three actions are summed and clipped into one power.

    It observes the hour as a share of the day, the state of charge, the price, its mean over the
    last day, the regulation signal and the load. Positive power discharges. Idling earns 0.
    """

    Options = BatteryOptions

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        return BatteryEnv(self.options.task)


class BatteryEnv(gymnasium.Env[Array, Array]):
    """The battery as a Gymnasium environment: float32 (6,) observations and (3,) actions."""

    def __init__(self, task: str) -> None:
        self._terms = _TERMS[task]
        low, high = np.array([[0, 0, 0, 0, -1, 0], [1, 1, 5, 5, 1, 5]], np.float32)
        self.observation_space = gymnasium.spaces.Box(low, high)
        self.action_space = gymnasium.spaces.Box(-1, 1, (3,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        rng, hours = self.np_random, np.arange(HOURS) % 24
        spikes = (rng.random(HOURS) < 0.01) * rng.uniform(0.5, 2, HOURS)
        daily = (
            0.25 * _bump(hours, 8)
            + 0.6 * _bump(hours, 19)
            - 0.35 * _bump(hours, 3)
            - 0.15 * _bump(hours, 13)
        )
        self._prices = np.clip(0.93 + daily + _ar1_noise(rng, 0.1, 0.8) + spikes, 0.05, 5)
        usual_load = 1 + 0.3 * _bump(hours, 11) + 0.9 * _bump(hours, 18)
        self._loads = np.clip(usual_load + _ar1_noise(rng, 0.15, 0.9), 0, 5)
        self._signals = np.clip(_ar1_noise(rng, 0.4, 0.3), -1, 1)
        self._hour, self._charge = 0, 0.5
        return self._observation(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        stored = self._charge * CAPACITY_HOURS
        least, most = max(-1, (stored - CAPACITY_HOURS) / EFFICIENCY), min(1, stored * EFFICIENCY)
        power = min(max(float(np.clip(action, -1, 1).sum()), least), most)
        stored -= power / EFFICIENCY if power > 0 else power * EFFICIENCY
        self._charge = min(max(stored / CAPACITY_HOURS, 0), 1)

        signal, excess = self._signals[self._hour], self._loads[self._hour] - PEAK_LOAD
        earned = {
            "arbitrage": self._prices[self._hour] * power - WEAR * abs(power),
            "regulation": REGULATION_PRICE * signal * power,
            "peak_shaving": PEAK_CHARGE * (max(excess, 0) - max(excess - power, 0)),
        }
        terms = {name: float(earned[name]) for name in self._terms}
        self._hour += 1
        over = self._hour == HOURS - 1
        return self._observation(), sum(terms.values()), False, over, {"reward_terms": terms}

    def _observation(self) -> Array:
        hour = self._hour
        mean_price = self._prices[max(0, hour - 23) : hour + 1].mean()
        now = (self._prices[hour], mean_price, self._signals[hour], self._loads[hour])
        return np.array([hour % 24 / 24, self._charge, *now], np.float32)


def _bump(hours: Array, peak: int) -> Array:
    """1 at the peak hour, and fading over some two hours on each side."""
    bump: Array = np.exp(-(((hours - peak + 12) % 24 - 12) ** 2) / 8)
    return bump


def _ar1_noise(rng: np.random.Generator, std: float, correlation: float) -> Array:
    """A stationary AR(1) process: (HOURS,)."""
    noise = rng.normal(0, std, HOURS)
    for hour in range(1, HOURS):
        noise[hour] = correlation * noise[hour - 1] + (1 - correlation**2) ** 0.5 * noise[hour]
    return noise
