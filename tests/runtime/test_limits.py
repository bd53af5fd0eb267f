"""Past each stated limit, the refusal needs little memory and little time."""

import os
import resource
from pathlib import Path

import h5py
import pytest

import workbench
from helpers import refusal
from workbench.testing import Match


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def sparse(path, size):
    path.touch()
    os.truncate(path, size)


def wide_level(train):
    Path("a.txt").write_text(("-" * 100_001 + "\n") * 16)
    return "olgen score a.txt", "the limit is 100,000"


def huge_level_file(train):
    sparse(Path("a.txt"), 1 << 36)
    return "olgen score a.txt", "limit of 64 MB"


def huge_sweep(train):
    grid = "".join(f"key{n} = {list(range(100))}\n" for n in range(10))
    Path("a.toml").write_text(f"[grid]\n{grid}")
    return "sweep a.toml", "limit of 10,000 runs"


def unfolding_configuration(train):
    layers = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    Path("a.yaml").write_text(f"a0: &a0 1\n{layers}")
    return "run --config a.yaml", "more than 100,000 values"


def huge_checkpoint(train):
    sparse(Path("a.h5"), 65 << 30)
    return "inspect a.h5", "limit of 64 GB"


def unwritten_array_in_a_sparse_checkpoint(train):
    workbench.write_state("a.h5", "checkpoint", {})
    with h5py.File("a.h5", "a") as file:
        file.create_dataset("policy", (1 << 35,), "u1", chunks=(1 << 20,))
    sparse(Path("a.h5"), 1 << 36)
    return "inspect a.h5", "declares more data"


def huge_network_in_a_checkpoint(train):
    state = workbench.read_state(
        f"{train('CartPole-v1', 'ppo', 1).path}/checkpoints/last.h5", "checkpoint"
    )
    state["config"]["agent"]["hidden"] = [16384] * 100
    workbench.write_state("a.h5", "checkpoint", state)
    return "eval a.h5", "over the limit of 50,000,000"


@pytest.mark.slow
@pytest.mark.parametrize(
    "prepare",
    [
        wide_level,
        huge_level_file,
        huge_sweep,
        unfolding_configuration,
        huge_checkpoint,
        unwritten_array_in_a_sparse_checkpoint,
        huge_network_in_a_checkpoint,
    ],
)
def test_the_refusal_is_cheap(train, prepare):
    command, message = prepare(train)
    assert message in refusal(command, preexec_fn=capped, env={"OPENBLAS_NUM_THREADS": "1"})


def test_a_reward_wrapper_that_late_rewards_would_pass_by_is_refused(train):
    clip = {"name": "ClipReward", "kwargs": {"max_reward": 0.1}}
    with pytest.raises(workbench.UserError, match="pass no reward wrapper"):
        train(Match, "random", 1, env__late=True, wrappers=[clip])
