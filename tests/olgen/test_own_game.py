"""The main job, and all that follows it, for a game that is not the platformer."""

import itertools
import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest

import workbench
from helpers import ROOT, invoke
from workbench import UserError
from workbench_olgen import Designer, load_game, read_levels
from workbench_olgen.design.benchmark import measure
from workbench_olgen.design.sampling import design_levels
from workbench_olgen.scoring.style import Examples

KEYHOLE = ROOT / "tests/data/keyhole/game.toml"
QUICK = {"loggers__levels": False, "env__steps": 8, "lag": 2}
DUNGEON = """
examples = ["levels"]
direction = "{}"
size = [8, 8]
tiles = {{ "." = "empty", "#" = "solid", "^" = "hazard", "$" = "collect", "@" = "start" }}
movement = {{ gravity = false }}
"""
# It knows no roles, and its hero steps over anything but two walls in a row.
HURDLES = """
import numpy as np
from workbench_olgen import Game, Geometry, Tile, Verdict

class Hurdles(Game):
    tiles = [Tile("."), Tile("#", "solid"), Tile("$", "pickup", "coin"), Tile("^", "hazard")]
    geometry = Geometry("left", (8, 8))
    examples = ["levels"]

    def solve(self, level):
        walls = level[4] == ord("#")
        return Verdict(not (walls[1:] & walls[:-1]).any())
"""


def scatter(shape, start=False, symbols=".#^$"):
    """Six examples of loose tiles in `levels`."""
    rng = np.random.default_rng(0)
    Path("levels").mkdir()
    for number in range(6):
        cells = rng.choice(list(symbols), shape, p=[0.8, 0.1, 0.06, 0.04])
        cells[2, 2] = "$"
        if start:
            cells[4, 4] = "@"
        Path(f"levels/{number}.txt").write_text("".join("".join(row) + "\n" for row in cells))


@pytest.fixture(scope="module")
def keyhole(keyhole_run):
    return Designer(keyhole_run)


def test_it_beats_even_choices_among_the_segments_that_fit_and_stays_varied(keyhole_run, train):
    def measured(path):
        grids = list(design_levels(workbench.load_run(path), 20, 25, 0))
        return measure(load_game(KEYHOLE), "multifacet", grids, grids)

    learned = measured(keyhole_run)
    even = measured(train("olgen", "sac", 1, env__game=KEYHOLE, **QUICK).path)
    assert learned.playable_share == even.playable_share == 1
    assert learned.mean_return > even.mean_return + 2
    assert learned.diversity_any_order > 0.75 * even.diversity_any_order


@pytest.mark.slow
def test_its_levels_are_proved_in_style_and_as_rich_in_rare_things_as_the_examples(keyhole):
    game, levels = keyhole.game, [keyhole.design(9, seed=seed).tiles for seed in range(30)]
    style = Examples(game).measure(levels)
    assert (style.finishable, style.known_blocks, style.repeat_share) == (1, 1, 0)
    assert style.style_distance < 0.1
    assert style.copy_share < 0.5
    ours = game.measure(np.hstack(levels))
    theirs = game.measure(np.hstack([example.grid for example in game.corpus]))
    for name in ("key", "door", "spikes", "gem"):
        assert ours[name] / ours.columns == pytest.approx(theirs[name] / theirs.columns, rel=0.3)
    for level, role in itertools.product(levels, ("start", "finish")):
        assert game.alphabet.having(role)[level].sum() == 1


def test_generate_writes_the_examples_format_with_controls_and_bans_by_their_names(keyhole_run):
    order = "--levels 2 --steps 8 --control gem=0:2 --without door,spikes"
    invoke(f"olgen generate {keyhole_run} {order} --out made")
    assert sorted(path.name for path in Path("made").glob("level-*")) == [
        "level-001.tmj",
        "level-002.tmj",
    ]
    for report in json.loads(invoke(f"olgen measure made --game {KEYHOLE} --json")):
        assert (report["door"], report["spikes"]) == (0, 0)
        assert 6 <= report["gem"] <= 12
    assert all(
        each["solved"] for each in json.loads(invoke(f"olgen solve made --game {KEYHOLE} --json"))
    )
    with pytest.raises(UserError, match="no content 'pipes'"):
        invoke(f"olgen generate {keyhole_run} --levels 1 --without pipes --out other")
    assert not Path("other").exists()


def test_the_stream_can_be_finished_however_it_is_steered(keyhole):
    stream = keyhole.stream(seed=1, lookahead=3)
    segments = list(itertools.islice(stream, 30))
    stream.steer(slime=1, without=["key"])
    segments += itertools.islice(stream, 30)
    assert keyhole.game.solve(np.hstack([each.tiles for each in segments])).solved
    assert np.mean([each.measures.slime for each in segments[30:]]) == pytest.approx(1, abs=0.2)


@pytest.mark.slow
def test_an_edit_fits_between_its_neighbours_or_says_where_the_hero_is_stopped(keyhole):
    level = keyhole.design(5, seed=3)
    again = keyhole.redesign(level.tiles, [0, 3, 5], seed=4)
    assert again.solution.solved
    pairs = zip(level.segments, again.segments, strict=True)
    assert [n for n, (old, new) in enumerate(pairs) if old.text == new.text] == [1, 2, 4]
    walled = level.segments[2].tiles.copy()
    walled[:, -1] = keyhole.game.alphabet.codes["rock"]
    stopped = keyhole.design(5, kept={2: walled}).solution
    assert (stopped.solved, stopped.stop[1] // 16) == (False, 2)
    with pytest.raises(UserError, match="opening cannot be finished"):
        keyhole.design(2, after=np.hstack([walled, walled]))
    with pytest.raises(UserError, match="No segment can follow"):
        keyhole.design(2, after=walled)
    with pytest.raises(UserError, match="does not fit this game's segments of 12 rows"):
        keyhole.level(level.tiles[1:])


@pytest.mark.slow
def test_workers_a_stop_and_the_loss_of_the_games_files_change_no_bit(train):
    project = shutil.copytree(KEYHOLE.parent, Path("project"))
    options = QUICK | {"env__game": "project/game.toml", "horizon": 300, "agent__update_every": 8}
    straight, stopped = (train("olgen", "sac", budget, **options) for budget in (300, 203))
    shutil.rmtree(project)
    assert straight.updates > 20
    assert workbench.resume(stopped.path, 300, workers=1).policy_sha256 == straight.policy_sha256


def test_olgen_v0_pays_at_each_step_what_the_late_rewards_add_up_to():
    env = gymnasium.make("workbench_olgen:OlGen-v0", game=KEYHOLE, render_mode="rgb_array")
    env.reset(seed=0)
    env.action_space.seed(0)
    paid = [env.step(env.action_space.sample()) for _ in range(12)]
    late = env.unwrapped._factory.score(env.unwrapped.scoring_job())
    assert sum(each[1] for each in paid) == pytest.approx(late.rewards.sum())
    assert env.render().shape == (12 * 16, 64 * 16, 3)


def test_an_export_chooses_only_what_may_follow(keyhole_run, keyhole):
    workbench.export(keyhole_run, "designer.onnx")
    known = keyhole.policy.repertoire
    observations = np.pad(known.latents[:40], ((0, 0), (80, 0)))
    session = onnxruntime.InferenceSession("designer.onnx")
    (segments,) = session.run(["segment"], {"observation": observations})
    assert known.follows[range(40), list(map(known.index, segments))].all()


@pytest.mark.slow
def test_any_other_agent_designs_proved_levels_too(train):
    run = train("olgen", "random", 8, env__game=KEYHOLE, **QUICK).path
    designer = Designer(run)
    level = designer.design(6)
    assert level.solution.solved
    assert Examples(designer.game).measure([level.tiles]).known_blocks == 1


@pytest.mark.slow
def test_rooms_are_counted_and_written_one_by_one_and_none_comes_twice(train):
    scatter((8, 8), start=True)
    Path("game.toml").write_text(DUNGEON.format("rooms"))
    run = train("olgen", "sac", 40, env__game="game.toml", env__steps=8, lag=0).path
    assert len(list(Path(run).glob("levels/*.png"))) == 2
    invoke(f"olgen generate {run} --levels 60 --control hazard=2:5 --out made")
    game = load_game("game.toml")
    rooms = [level.grid for level in read_levels("made", game=game)]
    assert len({room.tobytes() for room in rooms}) == 60
    assert all(game.solve(room).solved and (room == ord("@")).sum() == 1 for room in rooms)
    hazards = [game.measure(room).hazard for room in rooms]
    assert np.abs(hazards - np.linspace(2, 5, 60)).mean() < 1


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["left", "up"])
def test_levels_go_in_any_direction_from_where_an_opening_ends(train, direction):
    scatter((8, 48) if direction == "left" else (48, 8), symbols=".#^.")
    Path("game.toml").write_text(DUNGEON.format(direction))
    designer = Designer(train("olgen", "sac", 8, env__game="game.toml", **QUICK).path)
    opening = designer.design(1).tiles
    level = designer.design(3, after=opening)
    assert level.solution.solved
    begins = {"left": np.s_[:, -16:], "up": np.s_[-16:]}[direction]
    assert level.tiles.size == 5 * 64
    assert (level.tiles[begins] == opening).all()


@pytest.mark.slow
def test_a_python_game_trains_on_workers_and_its_code_always_needs_trust(train):
    scatter((8, 32))
    Path("games.py").write_text(HURDLES)
    run = train("olgen", "sac", 16, env__game="games.py:Hurdles", workers=1, **QUICK).path
    with pytest.raises(UserError, match=r"(?s)env\.game.*--trust"):
        Designer(run)
    level = Designer(run, trust=True).design(8, controls={"coin": 3})
    assert level.solution.solved
    assert level.game.measure(level.tiles).coin == pytest.approx(25, abs=5)

    state = workbench.read_state(file := Path(run, "checkpoints/last.h5"), "checkpoint")
    state["assets"]["sources"]["game"] = str(Path("games.py:Hurdles").absolute())
    workbench.write_state(file, "checkpoint", state)
    Path("games.py").write_text("raise SystemExit")
    with pytest.raises(UserError, match=r"is code|--trust"):
        Designer(run)


def test_a_run_is_refused_for_another_game_and_a_decoder_for_any_but_its_own(keyhole_run, train):
    shutil.copytree(KEYHOLE.parent, "project")
    file = Path("project/game.toml")
    assert workbench.evaluate(keyhole_run, episodes=1, settings={"env.game": str(file)})
    file.write_text(file.read_text().replace("jump_height = 3", "jump_height = 4"))
    for other in (str(file), "platformer"):
        with pytest.raises(UserError, match="This run designs for project"):
            workbench.evaluate(keyhole_run, episodes=1, settings={"env.game": other})
    with pytest.raises(UserError, match="are for the platformer"):
        train("olgen", "sac", 1, env__game=KEYHOLE, env__decoder="decoder.h5")
    with pytest.raises(UserError, match="another game than the platformer"):
        train("platformer", "ppo", 1, env__levels=str(keyhole_run))


@pytest.mark.slow
def test_training_first_says_which_examples_the_hero_cannot_finish(train, caplog):
    scatter((48, 8), symbols=".#^.")
    Path("game.toml").write_text(DUNGEON.format("down"))
    files = sorted(Path("levels").iterdir())
    files[1].write_text("........\n" * 20 + "########\n" + "........\n" * 20)
    train("olgen", "sac", 1, env__game="game.toml", **QUICK)
    assert "cannot finish 1 of the 6 examples" in caplog.text
    assert "1.txt: the hero is stopped at row 20" in caplog.text
    for file in files:
        file.write_text(files[1].read_text())
    with pytest.raises(UserError, match=r"can finish no example.*wrong role or jump"):
        train("olgen", "sac", 1, env__game="game.toml", **QUICK)
