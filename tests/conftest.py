import itertools
import os
from pathlib import Path

import pytest
from hypothesis import settings

import workbench

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
# Each takes many seconds to set up, so all that use one are slow.
SLOW_FIXTURES = {"browser", "cluster", "designer_run", "keyhole_run", "player_run", "trained"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train(tmp_path):
    """workbench.run, inline and quiet, in a new folder. `a__b=1` sets the key `a.b`."""
    numbers = itertools.count()

    def run(env, agent, budget, *, loggers=(), extensions=None, **keys):
        settings = {"workers": 0, "eval.every": 0, "loggers.progress": False}
        settings |= {key.replace("__", "."): value for key, value in keys.items()}
        out = tmp_path / f"run{next(numbers)}"
        return workbench.run(
            env, agent, budget, out=out, settings=settings, loggers=loggers, extensions=extensions
        )

    return run


@pytest.fixture(scope="session")
def reference():
    """The NCERL benchmark's recordings and decoder, which are not ours to distribute."""
    usual = Path(__file__).parents[2] / "shared" / "reference"
    folder = Path(os.environ.get("WORKBENCH_REFERENCE", usual))
    if not (folder / "decoder.pth").exists():
        pytest.skip("the reference data is absent; WORKBENCH_REFERENCE names its folder")
    return folder
