"""What a checkpoint may name without the user's trust."""

from pathlib import Path

import pytest
from pydantic import Field

import workbench
from toys import Counter
from workbench import UserError
from workbench.config import trust
from workbench.config.plan import make_plan
from workbench.config.settings import merged, nested
from workbench.discovery.registry import installed

URL = "http://127.0.0.1:9/v1"


def check(stored, given=None, assets=None):
    base, given = nested({"env": "CartPole-v1", "agent": "ppo", "budget": 1}), nested(given or {})
    trust.check_plan(
        make_plan(merged(base, nested(stored), given), installed()), assets or {}, given
    )


def wrapper(name, **kwargs):
    return {"wrappers": [{"name": name, "kwargs": kwargs}]}


@pytest.mark.parametrize(
    "stored",
    [
        wrapper("workbench_ellm:GoalReward", model_url=URL),
        wrapper("workbench_ellm:GoalReward", model="gpt2"),
        wrapper("workbench_ellm:GoalReward", unheard_of="word"),
        wrapper("TimeLimit", a=[{"b": (1, URL)}]),
        wrapper("RecordVideo"),
        {"env.kwargs.xml_file": "robot.xml"},
        {"env.kwargs.host": "example"},
        {"env.kwargs.port": 80},
        {"env.kwargs.a": {"b": ["os.system"]}},
        {"env.kwargs.a": "sh -c true"},
        {"env.kwargs.a": Path("a")},
        {"env.kwargs": {"a": {"/etc/passwd": 1}}},
        {"eval.env.kwargs.a": URL},
        {"agent.encoder": "os.system"},
        {"loggers.mlflow.uri": URL},
        {"address": "127.0.0.1:9"},
        {"env": "olgen", "env.decoder": "decoder.h5"},
        {"env": "olgen", "eval.env.starts": "starts.npy"},
    ],
    ids=str,
)
def test_a_value_that_could_reach_outside_needs_trust_or_to_be_given_again(stored):
    with pytest.raises(UserError, match="--trust"):
        check(stored)
    check(stored, given=stored)


@pytest.mark.parametrize(
    "stored",
    [
        {"env": "FrozenLake-v1", "env.kwargs": {"map_name": "8x8", "is_slippery": False}},
        {"env.kwargs": {"desc": ["SF", "FG"], "gravity": -9.5, "seed": None}},
        wrapper("ResizeObservation", shape=[84, 84]),
        wrapper("workbench_ellm:GoalReward", goals="oracle"),
        {"env": "olgen", "env.task": "puzzle", "env.weights.fun": 2},
        {"device": "cuda:1", "agent.activation": "relu", "loggers": ["video", "tensorboard"]},
    ],
    ids=str,
)
def test_numbers_and_plain_words_need_none(stored):
    check(stored)


def test_giving_one_value_again_vouches_for_no_other():
    with pytest.raises(UserError, match=r"env\.kwargs\.b"):
        check({"env.kwargs": {"a": URL, "b": URL}}, given={"env.kwargs.a": URL})
    with pytest.raises(UserError, match=r"eval\.env\.kwargs\.a"):
        check({"eval.env.kwargs.a": URL}, given={"env.kwargs.a": "mine"})


def test_a_file_whose_data_the_checkpoint_carries_needs_none():
    decoder = str(Path("decoder.h5").absolute())
    stored = {"env": "olgen", "env.decoder": decoder}
    check(stored, assets={"sources": {"decoder": decoder, "starts": None}})
    with pytest.raises(UserError, match=r"env\.decoder"):
        check(stored, assets={"sources": {"decoder": "another.h5", "starts": None}})


@pytest.mark.parametrize("options", [{"source": URL}, {"inner": [{"file": "a"}]}], ids=str)
def test_a_plugin_that_marks_nothing_is_guarded_too(train, options):
    class Inner(workbench.Options):
        file: Path

    class Unmarked(workbench.Environment):
        class Options(workbench.Options):
            source: str = ""
            inner: list[Inner] = Field([])

        def make(self, purpose, render_mode=None):
            return Counter()

    path = train(Unmarked, "random", 3, **{f"env__{k}": v for k, v in options.items()}).path
    for use in (
        workbench.evaluate,
        workbench.load_run,
        lambda *a, **k: workbench.resume(*a, 6, **k),
    ):
        with pytest.raises(UserError, match="--trust"):
            use(path, env=Unmarked)
        use(path, env=Unmarked, trust=True)


def test_eval_refuses_a_url_in_a_stored_wrappers_arguments(train):
    state = workbench.read_state(
        f"{train('CartPole-v1', 'random', 1).path}/checkpoints/last.h5", "checkpoint"
    )
    state["config"] |= wrapper("workbench_ellm:GoalReward", model_url=URL)
    workbench.write_state("a.h5", "checkpoint", state)
    with pytest.raises(UserError, match=r"wrappers\.0\.kwargs\.model_url"):
        workbench.evaluate("a.h5")
