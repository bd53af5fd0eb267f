"""Compiles olgen's kernels into the cache, so that test processes do not each do it at once."""

import tempfile

import workbench
from workbench_olgen import Designer
from workbench_olgen.platformer.players.clumsy import clumsy_deaths

with tempfile.TemporaryDirectory() as folder:
    workbench.run("olgen", "sac", 1, out=folder, settings={"workers": 0, "eval.every": 0})
    workbench.make_env("platformer").reset()
    clumsy_deaths(Designer(folder).design(2).tiles)
