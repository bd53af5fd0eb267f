"""Another library on our environment: python examples/stable_baselines.py [STEPS]

It needs `pip install stable-baselines3`.
"""

import sys

import gymnasium
from stable_baselines3 import SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
env = Monitor(gymnasium.make("workbench_olgen:OlGen-v0", task="multifacet"))
model = SAC("MlpPolicy", env, gamma=0.5, ent_coef="auto_0.01", train_freq=4, seed=0).learn(steps)
mean, _ = evaluate_policy(model, env, n_eval_episodes=2)
print(f"Mean return after {steps} steps: {mean:.1f}")
