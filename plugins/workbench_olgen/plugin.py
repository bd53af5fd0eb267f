"""What olgen registers."""

from typing import Any

from workbench import Register, RegisterPreset, hookimpl

WORKBENCH_API = 1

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
_PRESETS: dict[str | None, dict[str, Any]] = {
    None: {"loggers": ["levels"]},
    "sac": {"agent": _SOFT},
    "ncerl": {"agent": _SOFT | {"actor_batch_size": 32}},
    "td3": {"agent": _OFF_POLICY | {"noise": 0.2}},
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


@hookimpl
def register_envs(register: Register) -> None:
    register(
        "olgen",
        "workbench_olgen.design.environment:LevelDesign",
        help="Design an endless platformer level, scored by a simulated player.",
    )


@hookimpl
def register_loggers(register: Register) -> None:
    register(
        "levels",
        "workbench_olgen.design.logger:Levels",
        help="Saves olgen's sample levels as text and pictures.",
    )


@hookimpl
def register_commands(register: Register) -> None:
    register(
        "olgen",
        "workbench_olgen.cli:olgen",
        help="Score, generate, draw and play platformer levels.",
    )


@hookimpl
def register_presets(register: RegisterPreset) -> None:
    for agent, settings in _PRESETS.items():
        register(settings, env="olgen", agent=agent)
