"""Themes, risk, and whole worlds, on a game file."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import workbench
from helpers import ROOT, contents, invoke
from workbench import UserError
from workbench_olgen import Designer, read_levels, write_level
from workbench_olgen.design.pacing import Beats
from workbench_olgen.game.differences import distinct

WORLD = """
seed = 3

[[levels]]
name = "first"
length = 6
curve = [0.02, 0.1]

[[levels]]
length = 7
curve = { risk = [0.05, 0.2, 0.1] }
pinned = { 3 = "piece.txt" }

[[levels]]
length = 8
curve = [0.1, 0.25]
without = ["door"]
"""


@pytest.fixture(scope="module")
def keyhole(keyhole_run):
    return Designer(keyhole_run)


@pytest.fixture
def world(keyhole):
    piece = next(each for each in keyhole.repertoire if each.measures.door and not each.risk)
    write_level(piece.tiles, "piece.txt", keyhole.game)
    Path("world.toml").write_text(WORLD)
    return piece.tiles


@pytest.mark.slow
def test_risk_is_followed_and_comes_with_the_hazards(keyhole):
    easy, hard = (keyhole.design(12, controls={"risk": risk}) for risk in (0, 0.2))
    assert np.mean([each.risk for each in easy.segments[1:]]) < 0.03
    assert np.mean([each.risk for each in hard.segments[1:]]) == pytest.approx(0.2, abs=0.03)
    assert (
        keyhole.game.measure(hard.tiles).difficulty
        > 2 * keyhole.game.measure(easy.tiles).difficulty
    )
    stream = keyhole.stream(controls={"risk": 0.15})
    assert np.mean([each.risk for each in itertools.islice(stream, 20)]) == pytest.approx(
        0.15, abs=0.03
    )


def test_a_world_is_proved_paced_and_the_same_each_time(keyhole_run, keyhole, world):
    report = json.loads(invoke(f"olgen world {keyhole_run} world.toml --out made --json"))
    assert [Path(each).name for each in report["paths"]] == [
        "first.tmj",
        "level-002.tmj",
        "level-003.tmj",
    ]
    assert Path(report["sheet"]).read_bytes().startswith(b"\x89PNG")
    game = keyhole.game
    grids = [level.grid for level in read_levels(report["paths"], game=game)]
    assert all(game.solve(grid).solved for grid in grids)
    levels = [game.geometry.split(game.unmarked(grid)) for grid in grids]
    assert list(map(len, levels)) == [6, 7, 8]
    assert (levels[1][2] == world).all()
    assert not game.measure(grids[2]).door
    assert len(distinct(np.concatenate(levels), game.scale.repeat)) == 21

    def hazards(segments):
        return np.array([count(segments) > 0 for count in game.hazards.values()]).T

    for level in levels:
        calm = ~hazards(level).any(1)
        assert calm[0] and calm[-1] and calm[1:-1].any()  # noqa: PT018
    met = hazards(np.concatenate(levels))
    assert met.any(0).all()
    assert met.sum(1).max() > 1
    assert (met[met.argmax(0)].sum(1) == 1).all()

    invoke(f"olgen world {keyhole_run} world.toml --out again")
    invoke(f"olgen world {keyhole_run} world.toml --out other --seed 4")
    made, again, other = (
        {path.name: data for path, data in contents(folder).items()}
        for folder in ("made", "again", "other")
    )
    assert made == again != other
    with pytest.raises(UserError, match="already there"):
        invoke(f"olgen world {keyhole_run} world.toml --out made")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("length = 8", "lenght = 8", "world.toml, level 3: .*lenght.*length"),
        ("length = 6", "length = 2", "level 1: Bad length"),
        ('"first"', '"../first"', "level 1: Bad name"),
        ('"first"', '"Level-002"', "two levels are named"),
        ("0.25]", "7]", "level-003: risk=7 cannot be met.*reachable range"),
        ("{ 3 =", "{ 9 =", "level-002: piece.txt needs segment 9"),
        ("piece.txt", "gone.txt", "level-002: Cannot read"),
        ("length = 6", 'theme = "cave"', "first: There is no theme 'cave'"),
        ("seed = 3", "seed = ", "not valid TOML.*line 2"),
    ],
)
def test_a_bad_world_is_refused_before_anything_is_written(keyhole_run, world, old, new, message):
    Path("world.toml").write_text(WORLD.replace(old, new))
    with pytest.raises(UserError, match=message):
        invoke(f"olgen world {keyhole_run} world.toml --out made")
    assert not Path("made").exists()


def test_the_rest_follows_the_peak_or_else_comes_half_way():
    assert Beats.of([0, 0, 1, 2, 3, 1, 1, 1], []) == Beats(4, {0, 5, 7}, range(4))
    assert Beats.of([0, 0, 1, 2, 3, 1, 1, 1], [5]).calm == {0, 6, 7}
    assert Beats.of([0, 0, 1, 2, 3, 4, 5, 6, 6], []) == Beats(7, {0, 4, 8}, range(3, 7))


@pytest.mark.slow
def test_a_theme_holds_from_start_to_finish(tmp_path):
    shutil.copytree(ROOT / "tests/data/keyhole", "project")
    file = Path("project/game.toml")
    themes = '[themes]\nyard = ["k1.tmj", "k2.tmj", "k3.tmj"]\ncave = ["k4.tmj", "k5.tmj"]\n'
    file.write_text(f"{file.read_text()}\n{themes}")
    Path("project/levels/k6.tmj").unlink()
    for name in ("k4", "k5"):
        level = json.loads((path := Path(f"project/levels/{name}.tmj")).read_text())
        level["layers"][0]["data"][: level["width"]] = [1] * level["width"]
        path.write_text(json.dumps(level))
    settings = {"env.game": str(file), "env.steps": 2, "eval.every": 0, "loggers.levels": False}
    run = workbench.run("olgen", "sac", 2, out="run", workers=0, settings=settings).path
    designer = Designer(run)
    rock = designer.game.alphabet.codes["rock"]
    assert designer.themes == ("yard", "cave")
    assert (designer.design(8, theme="yard").tiles[0] == rock).mean() < 0.2
    stream = itertools.islice(designer.stream(theme="cave"), 8)
    assert all((each.tiles[0] == rock).all() for each in stream)
    roofs = [(designer.design(1, seed=seed).tiles[0] == rock).all() for seed in range(60)]
    assert 0.25 < sum(roofs) / len(roofs) < 0.55
    invoke(f"olgen generate {run} --levels 2 --steps 5 --theme cave --out made")
    assert all((each.grid[0] == rock).all() for each in read_levels("made", game=designer.game))
