import json
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import workbench
from helpers import cli_json, contents, invoke, refusal
from toys import AnySpaces, Counter
from workbench import RunError, UserError
from workbench.acting.spaces.spaces import Spaces
from workbench.datasets.reading import read_dataset
from workbench.testing import Match


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "store"))
    return tmp_path / "store"


def loaded(recording):
    return minari.MinariDataset(Path(recording.path, "data"))


@pytest.mark.slow
def test_minari_loads_a_recording_by_its_id_and_replays_it(train, store):
    run = train("Hopper-v5", "random", 1)
    result = cli_json(f"record {run.path} --episodes 3 --out hopper/random-v0")
    assert result["path"] == str(store / "hopper/random-v0")
    assert list(minari.list_local_datasets()) == ["hopper/random-v0"]
    dataset = minari.load_dataset("hopper/random-v0")
    assert (dataset.spec.total_episodes, dataset.spec.total_steps) == (3, result["steps"])
    env, seeds = dataset.recover_environment(), dataset.storage.get_episode_metadata(range(3))
    for episode, metadata, total in zip(dataset, seeds, result["returns"], strict=True):
        first = env.reset(seed=metadata["seed"])[0]
        observations, *rest, _ = zip(*map(env.step, episode.actions), strict=True)
        assert np.array_equal([first, *observations], episode.observations)  # in float64
        assert np.array_equal(rest, [episode.rewards, episode.terminations, episode.truncations])
        assert episode.rewards.sum() == pytest.approx(total)


def test_a_seed_decides_the_files_and_plays_no_episode_of_the_evaluation(train):
    run = train("Pendulum-v1", "ppo", 8)

    def files(out, *flags):
        invoke(["record", run.path, "--episodes", "2", "--out", f"{out}/set", *flags])
        return list(contents(out).values())

    assert sorted(files("a", "--sample")) == sorted(files("b", "--sample", "--seed", "0"))
    assert sorted(files("a", "--sample")) != sorted(files("c", "--sample", "--seed", "1"))
    assert sorted(files("a", "--sample")) != sorted(files("d"))
    returns = workbench.record(run, 3, "e").returns
    assert len({*returns, *workbench.evaluate(run, 3).returns}) == 6


IMAGE = Box(0, 255, (32, 36, 3), np.uint8)
SPACES = [
    (Discrete(19, start=2), Discrete(3, start=-1)),
    (IMAGE, MultiDiscrete([2, 3], start=[1, -1])),
    (Tuple([Discrete(3), Box(-1, 1, (2, 2), np.float64)]), Box(0, 10, (2, 2), np.float64)),
    (Dict(z=Dict(b=MultiBinary(3), a=IMAGE), y=Box(-1, 1, ())), MultiBinary(3)),
    (Box(-9, 9, (2,), np.int64), Dict(turn=Box(-3, 1, (2,)), gear=Discrete(4, start=1))),
]


@pytest.mark.parametrize(("observations", "actions"), SPACES)
def test_any_spaces_are_recorded_exactly_and_read_back(train, observations, actions):
    def make():
        return AnySpaces(observations, actions)

    recording = workbench.record(train(make, "random", 1), 2, "set", env=make)
    dataset, spaces = loaded(recording), Spaces(observations, actions, None)
    assert (dataset.observation_space, dataset.action_space) == (observations, actions)
    seeds, env = dataset.storage.get_episode_metadata(range(2)), make()
    trajectories = read_dataset(recording.path, spaces)
    for episode, metadata, read in zip(dataset, seeds, trajectories, strict=True):
        seen = [env.reset(seed=metadata["seed"])[0]]
        for action, reward in zip(read.actions, episode.rewards, strict=True):
            observation, paid, *_ = env.step(spaces.actions.decode(action))
            seen.append(observation)
            assert paid == pytest.approx(reward, abs=1e-5)
        assert np.array_equal(read.observations, list(map(spaces.observations.encode, seen)))
        stored = gymnasium.vector.utils.iterate(
            gymnasium.vector.utils.batch_space(actions, 7), episode.actions
        )
        for action, original in zip(read.actions, stored, strict=True):
            both = (spaces.actions.decode(action), original)
            assert np.allclose(*(gymnasium.spaces.flatten(actions, e) for e in both), atol=1e-5)


def test_masks_memory_and_late_rewards(train):
    flags = {"env__discrete": True, "env__masks": True, "env__late": True}
    run = train(Match, "ppo", 8, agent__memory=8, **flags)
    recording = workbench.record(run, 4, "set", sample=True, env=Match)
    for episode, total in zip(loaded(recording), recording.returns, strict=True):
        masks = episode.infos["action_mask"]
        assert masks.shape == (11, 2)
        assert not masks.all()
        assert masks[np.arange(10), episode.actions].all()
        is_right = (episode.observations[:-1, 0] > 0) == episode.actions
        assert np.array_equal(episode.rewards, is_right)
        assert total == is_right.sum()


@pytest.mark.parametrize("terminates", [True, False])
def test_observations_are_copies_and_the_ending_is_kept(train, terminates):
    def make():
        return Counter(terminates=terminates)

    (episode,) = loaded(workbench.record(train(make, "random", 1), 1, "set", env=make))
    assert episode.observations.ravel().tolist() == [0, 1, 2, 3]
    assert episode.terminations.tolist() == [False, False, terminates]
    assert episode.truncations.tolist() == [False, False, not terminates]


def test_a_vector_environment_whose_rows_cannot_be_played_alone(train):
    def make():
        return gymnasium.make_vec("CartPole-v1", 3, "vector_entry_point")

    recording = workbench.record(train(make, "random", 3, num_envs=3), 2, "set", env=make)
    assert [len(each.observations) - 1 for each in loaded(recording)] == recording.returns


def test_a_meta_agent_is_recorded_after_it_adapts(train):
    small = {"agent__tasks": 2, "agent__episodes": 2, "agent__hidden": [8]}
    run = train("navigation2d", "maml", 1, **small)
    adapted = workbench.record(run, 1, "a")
    longer = workbench.record(run, 1, "b", settings={"agent.adaptation_steps": 2})
    assert adapted.returns != longer.returns


def test_only_an_earlier_recording_is_replaced_without_force(train):
    run = train("CartPole-v1", "random", 1)
    workbench.record(run, 1, "set")
    assert loaded(workbench.record(run, "2", "set")).total_episodes == 2

    metadata = json.loads((path := Path("set/data/metadata.json")).read_text())
    del metadata["workbench"]
    path.write_text(json.dumps(metadata))
    Path("project/data").mkdir(parents=True)
    Path("project/data/notes.txt").write_text("mine")
    before = contents(".")
    for out, words in [
        ("set", "a data set from elsewhere"),
        ("project", "holds other files"),
        (run.path, "holds other files"),
        ("project/data/notes.txt", "is a file"),
    ]:
        with pytest.raises(UserError, match=words):
            workbench.record(run, 1, out)
    assert contents(".") == before
    for out in ("set", "project"):
        assert loaded(workbench.record(run, 3, out, force=True)).total_episodes == 3
    assert Path("project/data/notes.txt").read_text() == "mine"


def test_a_failure_leaves_what_was_there(train):
    run = train(lambda: Counter(), "random", 1)
    workbench.record(run, 1, "old", env=lambda: Counter())
    before = contents(".")
    for out in ("old", "new"):
        with pytest.raises(RunError, match="the toy broke"):
            workbench.record(run, 3, out, env=lambda: Counter(fails_at=5))
    assert contents(".") == before
    assert not Path("new").exists()


def test_bad_counts_and_untrusted_runs_are_refused(train):
    run = train("toys:Counter", "random", 1)
    assert "--trust" in refusal(f"record {run.path} --episodes 1 --out set")
    for episodes in (0, "many"):
        with pytest.raises(UserError, match="Bad episodes"):
            workbench.record(run, episodes, "set", trust=True)
    assert not Path("set").exists()
    assert workbench.record(run, "0.01k", "set", trust=True).episodes == 10
