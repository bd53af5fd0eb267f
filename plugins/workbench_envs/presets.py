"""The usual preprocessing of standard tasks, and settings for this plugin's own."""

from collections.abc import Mapping
from typing import Any

from workbench import RegisterPreset

# Mnih et al. (2015), with the sticky actions of the v5 ids and no end at a lost life.
_ATARI = {
    "env": {"kwargs": {"frameskip": 1, "obs_type": "grayscale"}},
    "wrappers": [
        "AtariPreprocessing",
        {"name": "ClipReward", "kwargs": {"min_reward": -1, "max_reward": 1}},
    ],
    "frame_stack": 4,
    "eval": {"episodes": 3},
}


def register_all(register: RegisterPreset) -> None:
    register(_ATARI, env="ALE/*", when=_leaves_atari_to_us)
    for family in ("MiniGrid-*", "BabyAI-*"):
        register({"wrappers": ["workbench_envs.minigrid:OneHotView"]}, env=family)
    small_frames = [
        "GrayscaleObservation",
        {"name": "ResizeObservation", "kwargs": {"shape": [64, 64]}},
    ]
    car_racing = {"wrappers": small_frames, "frame_stack": 2, "eval": {"episodes": 3}}
    register(car_racing, env="CarRacing-v*", when=_has_no_wrappers)

    agent = {"episodes": 40, "inner_rate": 0.25, "anneal": True}
    settings = {"agent": agent, "eval": {"episodes": 40}, "window": 800}
    register(settings, env="navigation2d", agent="maml")
    # Speed pays at once, so a short discount horizon lets a few episodes show the direction.
    agent = {
        "tasks": 8,
        "episodes": 6,
        "gamma": 0.9,
        "inner_rate": 0.15,
        "max_kl": 0.05,
        "std": 0.7,
    }
    settings = {"agent": agent, "normalize": {"observations": True}, "eval": {"episodes": 6}}
    register(settings, env="halfcheetah-direction", agent="maml")
    measures = [["impact_x", -1, 1, 50], ["impact_y_velocity", -3, 0, 50]]
    grid = {"measures": measures, "qd_offset": -600, "bias": False}
    searches = {"map-elites": {}, "cma-mae": {"batch_size": 30, "sigma": 1, "learning_rate": 1}}
    for name, search in searches.items():
        settings = {"wrappers": ["workbench_envs.lander:ImpactMeasures"], "agent": grid | search}
        register(settings, env="LunarLander-v3", agent=name)


def _has_no_wrappers(settings: Mapping[str, Any]) -> bool:
    """unless you give wrappers"""
    return "wrappers" not in settings


def _leaves_atari_to_us(settings: Mapping[str, Any]) -> bool:
    """unless you give wrappers, env.kwargs.frameskip or env.kwargs.obs_type"""
    kwargs = settings["env"].get("kwargs")
    is_own = isinstance(kwargs, dict) and kwargs.keys() & {"frameskip", "obs_type"}
    return _has_no_wrappers(settings) and not is_own
