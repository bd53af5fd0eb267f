"""One run of Stable-Baselines3 on one thread, for speed.py: ENV AGENT STEPS OPTIONS_AS_JSON."""

import json
import sys

import gymnasium
import stable_baselines3
import torch

name, agent, steps, options = sys.argv[1], sys.argv[2], int(sys.argv[3]), json.loads(sys.argv[4])
torch.set_num_threads(1)
env = gymnasium.make(name)
network = {"net_arch": options.pop("hidden")}
model = getattr(stable_baselines3, agent.upper())(
    "MlpPolicy", env, policy_kwargs=network, seed=0, device="cpu", **options
)
model.learn(steps)
print(json.dumps({"steps": model.num_timesteps}))
