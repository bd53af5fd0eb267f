import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import workbench
from helpers import ROOT, rows
from workbench.testing import check_environment
from workbench_olgen import measure_level, solve, write_level
from workbench_olgen.games.platformer.drawing.screen import draw_game
from workbench_olgen.games.platformer.engine.game import Game
from workbench_olgen.games.platformer.engine.grid import SKY, flat_ground
from workbench_olgen.games.platformer.engine.state import Status
from workbench_olgen.games.platformer.players.batch import predictive_view, views
from workbench_olgen.games.platformer.playing.courses import obstacle_course
from workbench_olgen.games.platformer.playing.env import BUTTONS, PATIENCE
from workbench_olgen.games.platformer.playing.factory import Platformer

ID = "workbench_olgen:Platformer-v0"
RUN = 1


def factory(**options):
    return Platformer(Platformer.Options(**options), workbench.EnvContext())


def drawn(factory, purpose, count=60):
    rng = np.random.default_rng(0)
    return {factory.level_of(purpose, None, rng).tobytes() for _ in range(count)}


def play(env, grid, action):
    env.reset(options={"level": grid})
    steps = [env.step(action)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(action))
    return steps


@pytest.mark.parametrize("observation", ["compact", "grid", "predictive"])
def test_it_is_a_sound_gymnasium_environment(observation):
    check_env(gymnasium.make(ID, observation=observation).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(
    "options", [{}, {"observation": "predictive", "frames": 2, "courses": 1}], ids=["usual", "fine"]
)
def test_it_plays_and_draws_as_the_engine_does(options):
    levels, rng = factory(**options), np.random.default_rng(0)
    env = levels.make("train", "rgb_array")
    for _ in range(30):
        game = Game(grid := levels.level_of("train", None, rng))
        start, total, ends = game.player.x, 0, [False]
        env.reset(options={"level": grid})
        while not any(ends):
            action = rng.choice(6, p=[0.04, 0.3, 0.54, 0.04, 0.04, 0.04])
            observation, _, *ends, info = env.step(action)
            game.play([BUTTONS[action]] * levels.options.frames)
            total += info["reward_terms"]["progress"]
            assert env.observation_space.contains(observation)
        assert total == pytest.approx((game.player.x - start) / 160, abs=1e-4)
        assert ends[0] == (game.status in (Status.WIN, Status.LOSE))
        assert np.array_equal(env.render(), draw_game(game))


def test_a_win_and_a_death_terminate_and_standing_still_truncates():
    env, pit = gymnasium.make(ID), flat_ground(32)
    pit[:, 8:20] = SKY
    *_, terminated, _, info = play(env, flat_ground(32), RUN)[-1]
    assert (terminated, info["is_success"], info["reward_terms"]["win"]) == (True, True, 1)
    *_, terminated, _, info = play(env, pit, RUN)[-1]
    assert (terminated, info["is_success"], info["reward_terms"]["death"]) == (True, False, -1)
    steps = play(env, pit, 0)
    assert (len(steps), *steps[-1][2:4]) == (PATIENCE // 3, False, True)


def test_with_a_reward_for_it_standing_still_terminates():
    env = gymnasium.make(ID, frames=2, rewards={"stuck": -0.5, "progress": 0.25})
    steps = play(env, flat_ground(32), 0)
    assert (len(steps), *steps[-1][1:4]) == (PATIENCE // 2, -0.5, True, False)
    total = sum(step[1] for step in play(env, flat_ground(32), RUN))
    assert total == pytest.approx(1 + 0.25 * (31 * 16 - 8) / 160)


def windows(observation):
    """Each as (columns, rows), before its scaling."""
    sizes = (shapes := predictive_view.WINDOWS)["columns"] * shapes["rows"]
    parts = np.split(observation, sizes.cumsum())
    return [
        (part / each["gain"] + each["usual"]).reshape(each["columns"], -1)
        for part, each in zip(parts, shapes, strict=False)
    ]


def test_the_predictive_view_shows_things_nearer_by_the_players_speed():
    grid = flat_ground(48)
    grid[:, 24], grid[10, 22], grid[13, 20] = SKY, ord("%"), ord("y")
    env, game = gymnasium.make(ID, observation="predictive", frames=1), Game(grid)
    env.reset(options={"level": grid})
    while game.player.x < 14 * 16:
        observation = env.step(RUN)[0]
        game.step(BUTTONS[RUN])
    near, _, footing, _, _, spikies, drops = windows(observation)
    assert near[1] == pytest.approx([0, 0, 0, 0, 1], abs=1e-5)
    player, (spiky,) = game.player, game.sprites
    assert player.vx > 8

    def middle(values):
        return np.average(np.arange(len(values)), weights=values) - 3

    ahead = (player.x + 5 * player.vx) / 16
    assert middle(drops[:, 0]) == pytest.approx(24.5 - ahead, abs=1e-3)
    assert middle(footing[:, 1]) == pytest.approx(22.5 - ahead, abs=1e-3)
    meeting = (spiky.x - 3 * 1.75 - player.x - 3 * player.vx) / 16
    assert middle(spikies.sum(1)) == pytest.approx(meeting, abs=1e-3)


@pytest.mark.parametrize(("purpose", "retries"), [("train", 2), ("eval", 0)])
def test_training_goes_on_from_before_a_failure(purpose, retries):
    pit = flat_ground(64)
    pit[:, 40:52] = SKY
    write_level(pit, "pit.txt")
    options = {"levels": "pit.txt", "held_out": 0, "retries": 2, "purpose": purpose}
    envs, lengths, steps = gymnasium.make_vec(ID, 1, autoreset_mode="SameStep", **options), [], 0
    envs.reset(seed=0)
    while len(lengths) < 4:
        steps += 1
        if envs.step(np.array([RUN]))[2][0]:
            lengths, steps = [*lengths, steps], 0
    assert [4 <= each <= 20 for each in lengths[1:3]] == [bool(retries)] * 2
    assert lengths[0] == lengths[3] > 20


def test_obstacle_courses_repeat_differ_and_can_mostly_be_finished():
    courses = [obstacle_course(number, 64) for number in range(60)]
    assert np.array_equal(courses[7], obstacle_course(7, 64))
    assert len({each.tobytes() for each in courses}) == 60
    assert np.mean([solve(each, 20_000).solved for each in courses]) > 0.9
    mixed = drawn(factory(courses=0.5, segments=4, pool=60), "train", 600)
    assert 20 < len(mixed & {each.tobytes() for each in courses}) < 40


def test_observations_show_pits_and_enemies_where_they_are():
    grid = flat_ground(32)
    grid[:, 3], grid[13, 6], grid[13, 9] = SKY, ord("y"), ord("g")
    compact = gymnasium.make(ID).reset(options={"level": grid})[0]
    window = compact[: views.WINDOW].reshape(12, 11)
    assert window[views.BEHIND].tolist() == [0] * 6 + [1] * 5
    assert window[views.BEHIND + 3].tolist() == [0] * 8 + [-1] * 3
    enemies, drops = np.split(compact[views.WINDOW + views.MOTION :], [-2 * views.DROP_COLUMNS])
    assert drops.reshape(-1, 2)[2:5].tolist() == [[0, 1 / 8], [1, 0], [0, 1 / 8]]
    spiky, goomba, nobody, _ = enemies.reshape(4, -1)
    assert (0 < spiky[1] < goomba[1], spiky[5], goomba[5], nobody.any()) == (True, 1, 0, False)
    cells = gymnasium.make(ID, observation="grid").reset(options={"level": grid})[0]
    for channel, column in ((views.PLAYER, 0), (views.HARMFUL, 6), (views.STOMPABLE, 9)):
        assert np.argwhere(cells[..., channel]).tolist() == [[13, views.GRID_BEHIND + column]]


@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_autoreset_mode_gives_whole_episodes(train, mode):
    def make(num_envs):
        return gymnasium.make_vec(ID, num_envs, autoreset_mode=mode, segments=2)

    keys = {"agent__rollout": 32, "agent__epochs": 2, "agent__learning_rate": 0.01, "num_envs": 16}
    episodes = rows(train(make, "ppo", 8000, **keys).path, "episode")
    assert {each["terms/win"] for each in episodes} == {0, 1}
    for each in episodes:
        assert each["success"] == each["terms/win"]
        assert not each["success"] or each["terms/progress"] == pytest.approx((31 * 16 - 8) / 160)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"num_envs": 1},
        {"num_envs": 4, "env.observation": "grid"},
        {"num_envs": 4, "curriculum": {"method": "accel", "size": 2, "trials": 2}},
        {"num_envs": 4, "env": {"observation": "predictive", "courses": 0.5, "retries": 2}},
    ],
)
def test_it_repeats_and_resumes(settings):
    check_environment("platformer", {"preset": False, "env.segments": 3} | settings, steps=1500)


def test_ppo_learns_to_win_unseen_levels(player_run):
    evaluation = workbench.evaluate(player_run, 300, sample=True)
    assert evaluation.terms["win"] == evaluation.success_rate > 0.4


@pytest.mark.slow
def test_the_example_player_learns():
    small = {"env.segments": 2, "num_envs": 64, "agent.batch_size": 256, "agent.hidden": [64]}
    quick = {"agent.learning_rate": 3e-3, "agent.gamma": 0.95, "agent.epochs": 2}
    settings = small | quick | {"workers": 0, "eval.every": 0, "loggers.progress": False}
    run = workbench.run(config=ROOT / "examples/player.toml", budget="200k", settings=settings)
    assert (rate := workbench.evaluate(run.path, 200, sample=True).success_rate) > 0.4, rate


def test_evaluation_never_plays_a_training_level(train):
    assert len(drawn(factory(pool=5), "train")) == 5
    assert not drawn(factory(pool=5), "train") & drawn(factory(pool=5), "eval")
    for width in range(20, 30):
        write_level(flat_ground(width), f"levels/{width}.txt")
        write_level(flat_ground(width), f"levels/copy-{width}.txt")
    seen, unseen = (drawn(factory(levels="levels"), each) for each in ("train", "eval"))
    assert (len(seen), len(unseen), seen & unseen) == (8, 2, set())

    run = train("platformer", "random", 10, env__levels="levels", eval__every=0).path
    shutil.move("levels", "moved")
    assert drawn(workbench.load_run(run).environment, "eval") == unseen
    write_level(flat_ground(40), "moved/new.txt")
    other = workbench.load_run(run, settings={"env.levels": "moved"}).environment
    assert drawn(other, "eval") == unseen | {flat_ground(40).tobytes()}


def test_a_designer_supplies_levels_to_order_and_is_carried_along(train, designer_run):
    shutil.copytree(designer_run, "designer")
    keys = {"levels": "designer", "segments": 3, "controls": {"gaps": 4}, "without": "enemies"}
    run = train("platformer", "random", 10, **{f"env__{k}": v for k, v in keys.items()}).path
    shutil.rmtree("designer")
    grid = workbench.load_run(run).environment.level_of("eval", None, np.random.default_rng(0))
    measures = measure_level(grid[:, 16:])
    assert (grid.shape[1], measures.enemies, measures.gaps > 0) == (48, 0, True)


def test_an_edit_changes_one_inner_segment():
    levels, rng = factory(), np.random.default_rng(0)
    task = levels.sample_task(rng)
    before, after = (
        levels.level_of("train", t, rng) for t in (task, levels.mutate_task(task, rng))
    )
    (segment,) = set(np.flatnonzero((before != after).any(0)) // 16)
    assert 0 < segment < 7


def test_bad_levels_are_refused(player_run):
    Path("empty").mkdir()
    for options, message in (
        ({"levels": "absent.txt"}, "absent.txt"),
        ({"levels": "empty"}, "empty"),
        ({"levels": player_run}, "designs no levels"),
        ({"controls": {"gaps": 1}}, "designer's run"),
    ):
        with pytest.raises(workbench.UserError, match=message):
            factory(**options)
