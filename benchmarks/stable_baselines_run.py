"""One run of Stable-Baselines3 on one thread, for speed.py: ENV AGENT STEPS OPTIONS_AS_JSON."""

import json
import sys
import time
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3
import torch


class Nothing(gymnasium.Env[Any, Any]):
    """The main job's shapes, and no work."""

    observation_space = gymnasium.spaces.Box(-1, 1, (100,))
    action_space = gymnasium.spaces.Box(-1, 1, (20,))
    seen = np.random.default_rng(0).uniform(-1, 1, (51, 100)).astype(np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.count = 0
        return self.seen[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.count += 1
        return self.seen[self.count], 1.0, False, self.count == 50, {}


name, agent, steps, options = sys.argv[1], sys.argv[2], int(sys.argv[3]), json.loads(sys.argv[4])
torch.set_num_threads(1)
env = Nothing() if name == "nothing" else gymnasium.make(name)
network = {"net_arch": options.pop("hidden")}
model = getattr(stable_baselines3, agent.upper())(
    "MlpPolicy", env, policy_kwargs=network, seed=0, device="cpu", **options
)
start = time.perf_counter()
model.learn(steps)
learning_steps = steps - options.get("learning_starts", 0)
print(json.dumps({"steps_a_second": learning_steps / (time.perf_counter() - start)}))
