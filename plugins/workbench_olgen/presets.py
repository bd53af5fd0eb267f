"""Tuned settings for olgen and the platformer, and the choice between SAC's two policies."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import workbench

# A segment's reward depends on the few before it, so a low gamma loses little and learns faster.
_OFF_POLICY = {
    "hidden": [128, 128],
    "gamma": 0.5,
    "learning_rate": 5e-4,
    "tau": 0.02,
    "update_every": 4,
    "batch_size": 128,
    "warmup": 2000,
    "buffer_size": 300_000,
}
_SOFT = _OFF_POLICY | {
    "gamma": 0.6,
    "learning_rate": 1e-3,
    "anneal": True,
    "update_every": 6,
    # Where the runner gets stuck, one reward can be many times the usual range below 0.
    "huber": 0.2,
    "temperature": 0.01,
    "target_entropy": -38,
}
# With more noise, the noise alone makes the novelty, and the deterministic policy repeats itself.
_STD = 0.2
BY_AGENT: dict[str | None, dict[str, Any]] = {
    None: {"loggers": ["levels"]},
    "ncerl": {"agent": _SOFT | {"actor_batch_size": 32}},
    "td3": {"agent": _OFF_POLICY | {"noise": 0.2}},
    "erl": {"normalize": {"observations": False}, "agent": _OFF_POLICY | {"noise": 0.2}},
    "ppo": {
        "num_envs": 8,
        "normalize": {"rewards": True},
        "agent": {
            "gamma": 0.5,
            "std": _STD,
            "rollout": 100,
            "batch_size": 200,
            "gae_lambda": 0.8,
            "learning_rate": 1e-3,
        },
    },
    "cmaes": {"normalize": {"observations": False}, "agent": {"sigma": 0.05}},
    "maml": {
        "window": 24,
        "agent": {
            "gamma": 0.3,
            "std": _STD,
            "tasks": 3,
            "episodes": 3,
            "inner_rate": 0.01,
            "activation": "tanh",
            "max_kl": 0.5,
        },
    },
}
# A candidate is one latent vector, and its objective does not depend on what came before it.
_NO_NOVELTY = dict.fromkeys(("level_novelty", "gameplay_novelty", "fun", "deviation"), 0)
_ONE_SEGMENT = {
    "env": {"steps": 1, "weights": _NO_NOVELTY | {"playability": 1, "cleanliness": 1}},
    "eval": {"every": 0},
    "loggers": {"levels": False, "segment-map": True},
}
_LATENT_SEARCH = {"constant_action": True, "qd_offset": -1}
ILLUMINATION = {
    "map-elites": _ONE_SEGMENT | {"agent": _LATENT_SEARCH | {"sigma": 0.2}},
    "cma-mae": _ONE_SEGMENT | {"agent": _LATENT_SEARCH | {"sigma": 0.15, "learning_rate": 1}},
}
GAUSSIAN_SAC = {"agent": _SOFT}
DESIGNER = {
    "env": {"repertoire": True},
    # The likeliest segment alone, at every step, would be a loop.
    "eval": {"sample": True},
    "agent": {
        "policy": "categorical",
        "gamma": 0.5,
        "learning_rate": 6e-3,
        "anneal": True,
        "tau": 0.1,
        "batch_size": 256,
        "update_every": 160,
        "warmup": 1000,
        "critic_warmup": 0,
        "buffer_size": 150_000,
        "huber": 0.5,
        "temperature": 0.03,
        "target_entropy_scale": 0.58,
    },
}
# The benchmark's target. Another game's comes from its examples.
PLATFORMER = {"env": {"novelty": 0.14}}
# Only a part of such a repertoire may follow each segment, and the untrained policy knows which.
EXAMPLES_DESIGNER = {"agent": {"warmup": 0, "update_every": 40, "target_entropy_scale": 0.8}}
PLAYERS: dict[str | None, dict[str, Any]] = {
    None: {
        "log_every": 50_000,
        "window": 500,
        "eval": {"episodes": 100},
        "curriculum": {"size": 2000, "edits": 2},
    },
    "ppo": {
        "num_envs": 256,
        "normalize": {"rewards": True},
        "agent": {
            "hidden": [128, 128],
            "activation": "relu",
            "rollout": 32,
            "epochs": 2,
            "batch_size": 256,
            "gamma": 0.99,
            "gae_lambda": 0.8,
            "entropy_weight": 0.01,
            "learning_rate": 1e-3,
            "anneal": True,
        },
    },
    "dqn": {
        "num_envs": 32,
        "agent": {
            "gamma": 0.99,
            "n_step": 3,
            "update_every": 32,
            "batch_size": 256,
            "buffer_size": 200_000,
        },
    },
}

# Settings that only a network over latent vectors can honour, with the values that ask for nothing.
# The repertoire's critic has no layers, and looks the observed latent vectors up as they are.
_GAUSSIAN_KEYS: dict[str, tuple[Any, ...]] = {
    "agent.target_entropy": (),
    "agent.hidden": (),
    "agent.activation": (),
    "agent.encoder": (),
    "normalize.observations": (False,),
    "wrappers": ([],),
    "action_limit": (),
    "frame_stack": (1,),
    "env.padding": ("zeros",),
    "env.repertoire": (True,),
}
# A run's own configuration spells these defaults out.
_SPELT_OUT = {"agent.hidden": [256, 256], "agent.activation": "relu"}


def wants_repertoire(given: Mapping[str, Any]) -> bool:
    """by default"""
    if wants_gaussian(given):
        return False
    if key := _gaussian_setting(given):
        raise workbench.UserError(
            f"On olgen, sac chooses within a repertoire, and cannot honour this {key}. Leave it "
            "out, or add agent.policy=gaussian, which is another algorithm, and whose levels "
            "repeat themselves."
        )
    return True


def wants_gaussian(given: Mapping[str, Any]) -> bool:
    """with agent.policy=gaussian"""
    return bool(_setting(given, "agent.policy") == "gaussian")


def is_platformer(given: Mapping[str, Any]) -> bool:
    """on the platformer"""
    return _setting(given, "env.game") in (None, "platformer")


def learns_from_examples(given: Mapping[str, Any]) -> bool:
    """by default, on any game but the platformer"""
    return not (is_platformer(given) or wants_gaussian(given))


def wants_segments(given: Mapping[str, Any]) -> bool:
    """unless agent.constant_action=false asks for an archive of designers"""
    return _setting(given, "agent.constant_action") is not False


def _gaussian_setting(given: Mapping[str, Any]) -> str | None:
    """The first of the user's settings that calls for the Gaussian policy."""
    spelt_out = _SPELT_OUT if _setting(given, "agent.policy") else {}
    for key, neutral in _GAUSSIAN_KEYS.items():
        if _setting(given, key) not in (None, spelt_out.get(key), *neutral):
            return key
    start = _setting(given, "init_from")
    return "init_from" if start and not _has_repertoire(Path(str(start)).expanduser()) else None


def _setting(given: Any, key: str) -> Any:
    for part in key.split("."):
        given = given.get(part) if isinstance(given, Mapping) else None
    return given


def _has_repertoire(path: Path) -> bool:
    file = path / "checkpoints" / "last.h5" if path.is_dir() else path
    return "task" in workbench.read_state(file, "checkpoint", ["training"]).get("assets", {})
