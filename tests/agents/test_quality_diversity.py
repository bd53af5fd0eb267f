"""Measures, archives and elites, through the built-in agents and a plugin's."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pandas
import pytest
from gymnasium.spaces import Box
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from ribs.archives import GridArchive

import workbench
from helpers import invoke, rows
from toys import Fixed
from workbench import Archive, Measure, RunError, UserError
from workbench.core.checksum import sha256
from workbench.testing import Match, check_agent
from workbench_agents.evolution.cma_mae import CMAMAE


class Walk(gymnasium.Env):
    """Five steps on a plane from a random place. It pays for small steps, and measures the end."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012
    observation_space, action_space = Box(-9, 9, (2,)), Box(-1, 1, (2,))

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.left = self.np_random.uniform(-1, 1, 2), 5
        return self.place, {}

    def step(self, action):
        self.place, self.left = self.place + 0.4 * action, self.left - 1
        info = {"measures": {"x": self.place[0], "y": self.place[1]}}
        return self.place, 2 - float(action @ action), self.left == 0, False, info

    def render(self):
        return np.full((8, 8, 3), 128 + 40 * self.place[0], np.uint8)


gymnasium.register("QualityDiversityWalk-v0", Walk)
WALK = {"agent.measures": [["x", -3, 3, 6], ["y", -3, 3, 6]], "agent.episodes": 2}


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    """A run with a normaliser, so that an elite's score would go stale if that drifted."""
    settings = WALK | {"normalize.observations": True, "agent.population": 30, "log_every": 300}
    settings |= {
        "agent.episode_seed": 2027726028,
        "checkpoint.every": 900,
        "loggers.progress": False,
        "workers": 0,
    }
    out = tmp_path_factory.mktemp("walk") / "run"
    workbench.run("QualityDiversityWalk-v0", "map-elites", 1800, out=out, settings=settings)
    return out


def grid(*cells):
    return Archive([Measure(name=f"m{i}", low=-1, high=1, cells=n) for i, n in enumerate(cells)])


@pytest.mark.slow
@given(st.integers(0, 10**6), st.lists(st.integers(1, 7), min_size=1, max_size=3))
def test_the_archive_agrees_with_pyribs(seed, cells):
    rng, ours = np.random.default_rng(seed), grid(*cells)
    theirs = GridArchive(solution_dim=2, dims=cells, ranges=[(-1, 1)] * len(cells))
    for size in rng.integers(1, 30, 4):
        batch = rng.random((size, 2)), rng.random(size), rng.normal(size=(size, len(cells)))
        ours.add(*batch)
        theirs.add(*batch)
    data = theirs.data()
    order = data["index"].argsort()
    np.testing.assert_array_equal(ours.cells, data["index"][order])
    np.testing.assert_array_equal(ours.solutions, data["solution"][order])
    assert (ours.coverage, ours.qd_score) == pytest.approx(
        (float(theirs.stats.coverage), theirs.stats.qd_score)
    )


def bowl(points):
    return 20 - np.square(points - 0.5).sum(1), points[:, :2]


@pytest.mark.slow
def test_the_thresholds_of_cma_mae_are_those_of_pyribs():
    theirs = GridArchive(
        solution_dim=4, dims=(5, 5), ranges=[(-1, 1)] * 2, learning_rate=0.3, threshold_min=2
    )

    def mirrored(points):
        if len(points) == 100:  # the start and the probes for noise are no emitter's candidates
            theirs.add(points, *bowl(points))
        return bowl(points)

    settings = {"agent.learning_rate": 0.3, "agent.min_threshold": 2, "loggers.progress": False}
    workbench.optimize(
        mirrored, np.zeros(4), "cma-mae", 500, measures=[(-1, 1, 5)] * 2, settings=settings, out="a"
    )
    state = workbench.read_state(Path("a/checkpoints/last.h5"), "checkpoint")
    thresholds, data = state["training"]["agent"]["thresholds"], theirs.data()
    assert np.isfinite(thresholds).sum() == len(data["index"]) > 10
    np.testing.assert_allclose(thresholds[data["index"]], data["threshold"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "options"),
    [
        ("map-elites", {}),
        ("cma-mae", {}),
        ("cma-mae", {"learning_rate": 1}),
        ("cma-mae", {"diagonal": True}),
    ],
)
def test_a_search_spreads_far_from_its_start_and_resumes_exactly(agent, options):
    def search(budget, out):
        settings = {"agent": options | {"sigma": 0.25}, "loggers.progress": False, "horizon": 4000}
        keys = {"measures": [(-3, 3, 10)] * 2, "settings": settings, "out": out, "resume": True}
        return workbench.optimize(bowl, np.zeros(4), agent, budget, **keys).archive

    straight = search(4000, "straight")
    # Sampling around the start would fill at most 16 of the 100 cells.
    assert straight.coverage > 0.4
    assert straight.objectives.max() > 19.8
    search(1500, "stopped")
    assert sha256(search(4000, "stopped").state()) == sha256(straight.state())


def test_a_plugin_is_told_each_candidates_measures_with_late_rewards(train):
    told = []

    class TwoPolicies(workbench.QualityDiversityAgent):
        def __init__(self, options, context):
            super().__init__(options, context)
            self.actor = Constant()

        def ask(self):
            return [{"answer": np.array([value])} for value in (-0.5, 0.75)]

        def tell_with_measures(self, returns, measures, progress):
            told.append(measures.tolist())
            return {}

    class Constant(workbench.Actor):
        answer = np.zeros(1)

        def act(self, observations, rng, deterministic):
            return np.tile(self.answer, (len(observations), 1))

        def state(self):
            return {"answer": self.answer}

        def load_state(self, state):
            self.answer = state["answer"]

    measures = ["answer_to_plus", ["length", 0, 20]]
    summary = train(
        Match, TwoPolicies, 20, env__late=True, agent__measures=measures, agent__episode_seed=0
    )
    assert told == [[[-0.5, 10], [0.75, 10]]]
    assert workbench.load_archive(summary.path).solutions.tolist() == [[-0.5], [0.75]]


@pytest.mark.slow
def test_the_contract_finds_an_archive_that_differs_after_a_resume():
    class Forgetful(CMAMAE):
        def load_state(self, state):
            pass

    with pytest.raises(AssertionError, match="resumed run differs"):
        check_agent(Forgetful, {"agent.emitters": 2, "agent.batch_size": 8}, 2000, learns=False)


def test_every_checkpoint_holds_the_archive_that_was_logged(walked):
    logged = {row["step"]: row for row in rows(walked, "train")}
    files = sorted((walked / "checkpoints").glob("*.h5"))
    assert {"best.h5", "last.h5", "step-000000900.h5"} <= {file.name for file in files}
    for file in files:
        archive = workbench.load_archive(file)
        if step := workbench.inspect(file).steps:
            assert logged[step]["archive/coverage"] == len(archive) / 36
            total = (archive.objectives - archive.offset).sum()
            assert logged[step]["archive/qd_score"] == pytest.approx(total)


def test_any_elite_earns_its_stored_score_on_the_archives_seeds(walked):
    shutil.copy(walked / "checkpoints/step-000001800.h5", "alone.h5")
    archive = workbench.load_archive("alone.h5")
    frame = archive.to_frame()
    assert list(frame) == ["objective", "x", "y", "objective_count"]
    assert len(frame) > 15
    for cell, objective in frame["objective"][::3].items():
        policy, env, total = workbench.load_policy("alone.h5", elite=cell), Walk(), 0
        for seed in archive.seeds:
            env.reset(seed=seed)
            total += sum(env.step(policy.act(env.place))[1] for _ in range(5))
        assert total / len(archive.seeds) == pytest.approx(objective)


def test_an_elite_is_evaluated_on_fresh_episodes_beside_its_stored_objective(walked):
    frame = workbench.load_archive(walked).to_frame()
    nearest = (frame["x"] - 2).pow(2).add((frame["y"] + 1).pow(2)).idxmin()
    result = json.loads(invoke(["eval", walked, "--elite", "x=2,y=-1", "--json"]))
    assert result["stored_objective"] == frame["objective"][nearest] != result["mean_return"]
    assert len(set(result["returns"])) == 10


def test_an_elite_is_filmed_and_exported(walked):
    shades = []
    for side in ("x=-3", "x=3"):
        invoke(["eval", walked, "--elite", side, "--video", "elite.gif"])
        with Image.open("elite.gif") as film:
            film.seek(film.n_frames - 1)
            shades.append(film.convert("L").getpixel((0, 0)))
    assert shades[0] + 60 < shades[1]

    invoke(["export", walked, "--elite", "x=3", "--out", "elite.onnx"])
    session, observation = onnxruntime.InferenceSession("elite.onnx"), np.float32([0.1, -0.2])
    (exported,) = session.run(None, {session.get_inputs()[0].name: observation[None]})[0]
    elite, best = (workbench.load_policy(walked, elite=each) for each in ({"x": 3}, None))
    np.testing.assert_allclose(exported, elite.act(observation), atol=1e-5)
    assert not np.allclose(exported, best.act(observation), atol=0.01)


def test_the_archive_command_lists_and_plots(walked):
    shown = json.loads(invoke(["archive", walked, "--csv", "a.csv", "--plot", "a.png", "--json"]))
    table = pandas.read_csv("a.csv", index_col="cell")
    pandas.testing.assert_frame_equal(table, workbench.load_archive(walked).to_frame())
    assert (shown["elites"], shown["best_cell"]) == (len(table), table["objective"].idxmax())
    assert Image.open("a.png").width > 500
    invoke(["archive", walked, "--csv", "a.csv", "--plot", "a.png"])
    with pytest.raises(UserError, match="a run's file"):
        invoke(["archive", walked, "--csv", walked / "metrics.csv"])


def test_a_plot_shows_each_cells_best_over_the_other_measures():
    archive = grid(2, 2, 3)
    archive.add(
        np.zeros((3, 1)), np.array([1.0, 5, 3]), np.array([[-1, -1, 1], [-1, 1, 1], [1, 1, -1]])
    )
    image = archive.plot(axes=["m2", "m0"]).axes[0].images[0].get_array()
    assert image.filled(0).tolist() == [[0, 0, 5], [3, 0, 0]]


@pytest.mark.parametrize(
    ("elite", "message"),
    [
        (999, "Cell 999 holds no elite"),
        ("-1", "Name an elite by"),
        ("xx=1", "no measure 'xx'"),
        ("x=nan", "takes a number"),
    ],
)
def test_an_elite_that_is_not_there_is_refused(walked, elite, message):
    with pytest.raises(UserError, match=message):
        workbench.load_policy(walked, elite=elite)


def test_a_run_without_an_archive_says_so(train):
    with pytest.raises(UserError, match="no archive of elites, since cmaes keeps none"):
        workbench.evaluate(train(Match, "cmaes", 1).path, elite="best")


@pytest.mark.parametrize(
    ("reported", "error", "message"),
    [
        ({"spead": 1}, UserError, "without the measure 'speed'.*spead"),
        (None, UserError, "without the measure 'speed'"),
        ({"speed": np.nan}, RunError, "'speed' was nan"),
        ({"speed": None}, RunError, "'speed' was None"),
        ({"speed": [1, 2]}, RunError, "not one number"),
    ],
)
def test_a_missing_or_bad_measure_is_named(train, reported, error, message):
    def env():
        return Fixed(Box(-1, 1, (1,)), [0.0], info={"measures": reported})

    with pytest.raises(error, match=message):
        train(env, "map-elites", 10, agent__measures=[["speed", 0, 1]])


@pytest.mark.parametrize(
    ("agent", "keys", "message"),
    [
        ("map-elites", {"agent__measures": []}, "declares none"),
        ("map-elites", {"agent__measures": ["length"]}, "no range for the measure 'length'"),
        ("map-elites", {"agent__measures": [["length", 5, 5]]}, "must rise"),
        ("map-elites", {"agent__measures": [["length", 0, 5]] * 2}, "taken already"),
        ("map-elites", {"agent__measures": [["length", 0, 5, 10**13]]}, "Lower the cells"),
        ("map-elites", {"agent__population": 10**12}, "memory. Lower agent.population"),
        ("cma-mae", {"agent__batch_size": 10**12}, "memory. Lower agent.emitters"),
        ("cma-mae", {"agent__hidden": [1000, 1000], "agent__diagonal": False}, "covariance"),
    ],
)
def test_an_impossible_search_is_refused_before_it_has_a_folder(train, agent, keys, message):
    with pytest.raises(UserError, match=message):
        train("CartPole-v1", agent, 100, **{"agent__measures": [["length", 0, 500]]} | keys)
    assert not Path("run0").exists()


def test_the_lander_is_measured_where_a_leg_first_touches(train):
    summary = train("LunarLander-v3", "map-elites", 1, agent__population=4, agent__episode_seed=0)
    archive = workbench.load_archive(summary.path)
    run = workbench.load_run(summary.path, elite=int(archive.cells[0]))
    env = run.make_env()
    observation, _ = env.reset(seed=archive.seeds[0])
    fastest, ended = 0, False
    while not (observation[6:].any() or ended):
        observation, _, ended, _, _ = env.step(run.policy.act(observation))
        fastest = min(fastest, observation[3])
    speed = observation[3] if observation[6:].any() else fastest
    assert archive.measures[0].tolist() == [observation[0], speed]
