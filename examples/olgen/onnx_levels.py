"""Prints an easy-to-hard level from a steerable ONNX file alone, as a game would make one.

workbench export runs/designer --steerable --out designer.onnx
python examples/olgen/onnx_levels.py designer.onnx > level.txt
"""

import sys

import numpy as np
import onnxruntime

SEGMENTS = 26

session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
widths = {each.name: each.shape[-1] for each in session.get_inputs()}
rng = np.random.default_rng(0)

observation = np.zeros((1, widths["observation"]), np.float32)
recent = np.full((1, widths["recent"]), -1, np.int64)
controls = np.full((1, widths["controls"]), -1, np.float32)
without = np.zeros((1, widths["without"]), np.float32)
segments = []
for difficulty in np.linspace(0, 0.6, SEGMENTS):
    controls[0, 0] = difficulty  # the file's metadata gives the order and the ranges
    inputs = {"observation": observation, "controls": controls, "without": without}
    inputs |= {"noise": rng.random(1, np.float32), "recent": recent}
    action, segment, index = session.run(["action", "segment", "index"], inputs)
    observation = np.hstack([observation[:, action.shape[1] :], action])
    recent = np.hstack([index[:, None], recent[:, :-1]])
    segments.append(segment[0])

for row in np.hstack(segments):
    print(row.tobytes().decode())
