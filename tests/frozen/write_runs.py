"""Writes a folder of small runs in today's format, for the tests to open from then on.

python tests/frozen/write_runs.py FOLDER
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

import workbench
from workbench_olgen.decoders.decoder import BUNDLED, load_decoder
from workbench_olgen.formats.text import level_text

OFF_POLICY = {"agent": {"hidden": [4], "batch_size": 8, "warmup": 20}}
SHORT = {"env.max_episode_steps": 20}
RUNS = {
    "sac": ("olgen", 65, OFF_POLICY | {"env.steps": 6, "lag": 2, "loggers.levels": False}),
    "ncerl": ("Pendulum-v1", 65, OFF_POLICY | SHORT | {"normalize.observations": True}),
    "td3": ("Pendulum-v1", 65, OFF_POLICY | SHORT | {"normalize.rewards": True}),
    "dqn": ("CartPole-v1", 65, OFF_POLICY | {"agent.priority": 0.6, "agent.update_burst": 1}),
    "ppo": ("CartPole-v1", 90, {"agent.hidden": [4], "num_envs": 2}),
    "cmaes": ("Pendulum-v1", 200, SHORT),
    "maml": ("navigation2d", 800, {"agent": {"hidden": [4], "tasks": 2, "episodes": 2}}),
    "random": ("battery", 65, {}),
}
USUAL = {"workers": 0, "eval.episodes": 2, "loggers.progress": False, "horizon": 2000}
EXTENDED = 2


def probe(policy):
    return np.asarray(policy.act(np.full(policy.observation_space.shape, 0.25))).tolist()


def write(root):
    root.mkdir(parents=True)
    expected = {}
    for agent, (env, budget, settings) in RUNS.items():
        summary = workbench.run(env, agent, budget, out=root / agent, settings=USUAL | settings)
        extended = shutil.copytree(root / agent, root / "extended")
        resumed = workbench.resume(extended, EXTENDED * summary.steps)
        expected[agent] = {
            "summary": {
                key: getattr(summary, key)
                for key in ("steps", "updates", "episodes", "policy_sha256")
            },
            "action": probe(workbench.load_policy(root / agent)),
            "return": summary.eval_return,
            "resumed": {"steps": resumed.steps, "updates": resumed.updates},
            "resumed_action": probe(workbench.load_policy(extended)),
        }
        shutil.rmtree(extended)
        (root / agent / ".lock").unlink(missing_ok=True)
        if env == "olgen":
            (root / agent / "checkpoints/best.h5").unlink()
    shutil.copy(BUNDLED, root / "decoder.h5")
    (root / "segment.txt").write_text(level_text(load_decoder().decode(np.full(20, 0.25))))
    (root / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
