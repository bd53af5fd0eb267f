"""Tuned settings for Gymnasium's tasks. The gradient agents' began as RL Baselines3 Zoo's."""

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
        # The paper's one direction and σ of 0.01 leave some seeds at a local optimum near 44.
        "agent": {
            "learning_rate": 0.1,
            "anneal": True,
            "sigma": 0.1,
            "directions": 4,
            "top": 2,
            "bias": False,
        },
    },
    ("HalfCheetah-v5", "ars"): {
        "agent": {"learning_rate": 0.02, "sigma": 0.03, "directions": 32, "top": 4, "bias": False}
    },
}
