"""Tuned settings for Gymnasium's tasks. The gradient agents' began as RL Baselines3 Zoo's."""

from collections.abc import Mapping
from typing import Any

_PENDULUM = {
    "eval": {"episodes": 50},
    "agent": {"hidden": [64, 64], "gamma": 0.98, "learning_rate": 1e-3},
}
_CONTROL_DQN = {"n_step": 3, "anneal": True}

PRESETS: dict[tuple[str, str], dict[str, Any]] = {
    ("Pendulum-v1", "sac"): _PENDULUM,
    ("Pendulum-v1", "td3"): _PENDULUM,
    ("Pendulum-v1", "erl"): _PENDULUM,
    ("MountainCarContinuous-v0", "erl"): {
        "agent": {"hidden": [64, 64], "batch_size": 128, "update_every": 20}
    },
    ("CartPole-v1", "ppo"): {
        "num_envs": 8,
        "agent": {
            "rollout": 32,
            "batch_size": 256,
            "epochs": 20,
            "gamma": 0.98,
            "gae_lambda": 0.8,
            "learning_rate": 1e-3,
            "anneal": True,
        },
    },
    ("Acrobot-v1", "ppo"): {
        "num_envs": 16,
        "normalize": {"observations": True, "rewards": True},
        "eval": {"episodes": 50},
        "agent": {
            "rollout": 256,
            "gae_lambda": 0.94,
            "epochs": 4,
            "anneal": True,
            "learning_rate": 1e-3,
        },
    },
    ("CartPole-v1", "dqn"): {
        "eval": {"every": 2500, "episodes": 20},
        "agent": {
            **_CONTROL_DQN,
            "hidden": [256, 256],
            "learning_rate": 2.3e-3,
            "batch_size": 64,
            "update_every": 2,
            "update_burst": 128,
            "target_every": 128,
            "final_epsilon": 0.04,
            "exploration": 0.16,
        },
    },
    ("Acrobot-v1", "dqn"): {
        "eval": {"episodes": 50},
        "agent": {
            **_CONTROL_DQN,
            "learning_rate": 6.3e-4,
            "batch_size": 128,
            "update_every": 4,
            "buffer_size": 50_000,
            "target_every": 64,
            "final_epsilon": 0.1,
            "exploration": 0.12,
        },
    },
    ("CartPole-v1", "sac"): {
        # Unscaled, the pole's angle is so small that the policy settles for a slow drift.
        "normalize": {"observations": True},
        "eval": {"every": 2500, "episodes": 20},
        "agent": {
            "hidden": [64, 64],
            "learning_rate": 3e-3,
            "update_every": 2,
            "anneal": True,
            "batch_size": 128,
            "n_step": 3,
            "tau": 0.02,
            "target_entropy_scale": 0.5,
        },
    },
    ("CartPole-v1", "cmaes"): {"eval": {"episodes": 30}},
    ("MountainCarContinuous-v0", "cmaes"): {"agent": {"sigma": 1.0, "population": 16}},
    ("Swimmer-v5", "cmaes"): {"agent": {"sigma": 0.5, "population": 20}},
    ("Swimmer-v5", "ars"): {
        "normalize": {"observations": False},
        # With a σ of 0.1 or less, as the paper's is, some seeds stay at a local optimum near 45.
        "agent": {
            "learning_rate": 0.3,
            "anneal": True,
            "sigma": 0.4,
            "directions": 8,
            "top": 2,
            "bias": False,
        },
    },
    ("HalfCheetah-v5", "ars"): {
        "agent": {"learning_rate": 0.02, "sigma": 0.03, "directions": 32, "top": 4, "bias": False}
    },
}

_NORMALISED = {"observations": True, "rewards": True}
_MUJOCO: dict[str, dict[str, Any]] = {
    "sac": {"agent": {"warmup": 5000}},
    "tqc": {"agent": {"warmup": 5000}},
    "crossq": {"agent": {"warmup": 5000}},
    "td3": {"agent": {"warmup": 10_000, "learning_rate": 3e-4}},
    "ppo": {"normalize": _NORMALISED, "agent": {"anneal": True, "std": 0.5}},
}
_MUJOCO_TASKS = (
    "Ant HalfCheetah Hopper Humanoid HumanoidStandup InvertedDoublePendulum InvertedPendulum "
    "Pusher Reacher Swimmer Walker2d"
)
_BOX2D_OFF_POLICY = {
    "agent": {"hidden": [128, 128], "learning_rate": 1e-3, "tau": 0.01, "n_step": 3}
}
_LANDER_PPO = {
    "num_envs": 16,
    "normalize": _NORMALISED,
    "eval": {"episodes": 20},
    "agent": {
        "rollout": 512,
        "batch_size": 128,
        "epochs": 4,
        "gamma": 0.999,
        "gae_lambda": 0.98,
        "entropy_weight": 0.01,
        "learning_rate": 1e-3,
        "anneal": True,
    },
}
_PIXEL_PPO = {
    "hidden": [512],
    "activation": "relu",
    "rollout": 128,
    "batch_size": 256,
    "epochs": 4,
    "learning_rate": 2.5e-4,
    "entropy_weight": 0.01,
    "anneal": True,
}
_PIXEL_DQN = {"hidden": [512], "batch_size": 32, "update_every": 4, "learning_rate": 1e-4}

# An exact id goes over a pattern.
PRESETS |= {(f"{t}-v*", agent): s for t in _MUJOCO_TASKS.split() for agent, s in _MUJOCO.items()}
# Its strokes pay off only over hundreds of steps.
PRESETS |= {("Swimmer-v5", agent): {"agent": {"gamma": 0.9999}} for agent in _MUJOCO}
PRESETS |= {
    (task, agent): _BOX2D_OFF_POLICY
    for task in ("LunarLanderContinuous-v*", "BipedalWalker*")
    for agent in ("sac", "td3", "tqc")
}
PRESETS |= {
    ("HalfCheetah-v5", "sac"): {"agent": {"learning_rate": 1e-3, "temperature": 0.2}},
    ("HalfCheetah-v5", "crossq"): {"agent": {"temperature": 0.2}},
    ("LunarLanderContinuous-v3", "tqc"): {
        "eval": {"episodes": 20},
        "agent": {
            # With a shorter horizon, or more pessimism, it hovers and never lands.
            "gamma": 0.995,
            "n_step": 5,
            "quantiles": 16,
            "dropped_quantiles": 1,
            "batch_size": 128,
            "update_every": 4,
            "tau": 0.02,
            "warmup": 5000,
            "temperature": 0.3,
        },
    },
    ("LunarLander*", "ppo"): _LANDER_PPO,
    ("BipedalWalker*", "ppo"): _LANDER_PPO | {"agent.entropy_weight": 0, "agent.epochs": 10},
    ("LunarLander-v*", "dqn"): {
        "agent": {**_CONTROL_DQN, "hidden": [256, 256], "batch_size": 128, "update_every": 4}
    },
    ("CarRacing-v*", "ppo"): {
        "num_envs": 8,
        "normalize": {"rewards": True},
        "agent": _PIXEL_PPO | {"entropy_weight": 0, "std": 0.5},
    },
    ("ALE/*", "ppo"): {"num_envs": 8, "agent": _PIXEL_PPO | {"clip": 0.1}},
    ("ALE/*", "dqn"): {
        "agent": _PIXEL_DQN | {"warmup": 20_000, "final_epsilon": 0.01, "exploration": 0.1}
    },
    ("MinAtar/*", "ppo"): {"num_envs": 16, "agent": _PIXEL_PPO | {"hidden": [128]}},
    ("MinAtar/*", "dqn"): {
        # On boards this small an MLP does well, at a fraction of the convolutions' cost.
        "detect_images": False,
        "eval": {"episodes": 30},
        "agent": {**_CONTROL_DQN, "warmup": 5000, "update_every": 4, "final_epsilon": 0.01},
    },
}
for _family in ("MiniGrid-*", "BabyAI-*"):
    PRESETS[_family, "ppo"] = {
        "num_envs": 8,
        "agent": _PIXEL_PPO | {"hidden": [64], "learning_rate": 1e-3},
    }
    PRESETS[_family, "dqn"] = {"agent": _CONTROL_DQN | {"update_every": 4}}

# The critic shares the LSTM, and would drown the policy's gradient with its own on raw returns.
RECURRENT_PPO = {"normalize": {"rewards": True}, "agent": {"batch_size": 256}}


def has_memory(settings: Mapping[str, Any]) -> bool:
    """with agent.memory"""
    return settings["agent"].get("memory") not in (None, 0, "0")
