"""A script's own environment and reward term: python examples/own_components.py [STEPS]"""

import sys

import gymnasium

import workbench
from workbench_olgen import PlayedLevel


def moon_pendulum() -> workbench.Env:
    return gymnasium.make("Pendulum-v1", g=1.6)


def height(level: PlayedLevel, segment: int) -> float:
    """How far the runner climbs within the segment, in screens."""
    rows = level.trace(segment)[:, 1]
    return float(rows.max() - rows.min()) / 16


steps = sys.argv[1] if len(sys.argv) > 1 else "20k"
swing = workbench.run(moon_pendulum, "cmaes", steps)
design = workbench.run(
    "olgen",
    "sac",
    steps,
    settings={"env.weights.height": 2},
    extensions={"olgen.terms": {"height": height}},
)
episodes = workbench.load_metrics(design.path, kind="episode")
print(f"Pendulum: {swing.eval_return:.1f}. Height term: {episodes['terms/height'].iloc[-1]:.1f}.")
