import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import workbench
from helpers import ROOT, cli, cli_json, refusal, rows
from levels import flat, recordings
from workbench_olgen import load_game
from workbench_olgen.design.benchmark import measure
from workbench_olgen.design.sampling import design_levels
from workbench_olgen.games.platformer.files.text import level_text
from workbench_olgen.level_files import read_level


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("olgen")
    return out, cli(f"run --env olgen --agent sac --budget 60 --out {out} --eval-every 0").stdout


@pytest.fixture
def files():
    Path("good.txt").write_text(level_text(flat(48, [20, 21])))
    Path("bad.txt").write_text(level_text(flat(64, range(34, 48))))


def test_a_run_saves_levels_from_step_0_and_says_where(run):
    folder, printed = run
    assert str(folder / "levels") in printed
    for step in (0, 60):
        assert read_level(folder / f"levels/step-{step:09d}-1.txt").shape == (16, 192)
        assert (folder / f"levels/step-{step:09d}.png").exists()


@pytest.mark.slow
def test_score(files):
    good, bad = cli_json("olgen score good.txt bad.txt --task puzzle")
    assert (good["path"], good["playable"], good["restarts"]) == ("good.txt", True, [])
    assert not bad["playable"]
    assert bad["terms"]["playability"] == [0, -1, 0]
    assert len(bad["terms"]) == 5
    sums = {name: sum(values) for name, values in bad["terms"].items()}
    assert bad["return"] == pytest.approx(30 * sums["fun"] + 3 * sums["deviation"] - 3)
    table = cli("olgen score good.txt bad.txt").stdout
    assert f"fails at column {bad['restarts'][0]}" in table
    assert "1 of 2 playable" in table


@pytest.mark.slow
def test_replay():
    case = next(c for c in recordings(ROOT / "tests/data/games.jsonl.gz") if c["start_size"])
    Path("level.txt").write_text(case["level"])
    Path("keys.txt").write_text(" \n".join(map(str, case["buttons"])))
    game = cli_json(f"olgen replay level.txt --buttons keys.txt --player-size {case['start_size']}")
    assert game == {"status": case["status"], "player": np.float32(case["player"]).tolist()}
    Path("keys.txt").write_text("2 2\n2 right")
    assert "keys.txt, line 2: 'right'" in refusal("olgen replay level.txt --buttons keys.txt")


@pytest.mark.slow
def test_benchmark(run, train):
    np.save("starts.npy", np.zeros((2, 20)))
    result = cli_json(f"olgen benchmark {run[0]} --levels 6 --starts starts.npy")
    assert 20 < result["mean_return"] < 50
    assert result["diversity"] > 1000
    assert 0.9 < result["playable_share"] <= 1
    assert "run of olgen" in refusal(f"olgen benchmark {train('CartPole-v1', 'random', 1).path}")


@pytest.mark.slow
@pytest.mark.parametrize(
    "recipe", sorted((ROOT / "examples/olgen").glob("*.toml")), ids=lambda p: p.stem
)
def test_a_recipe_runs_and_is_measured_without_the_terms_that_it_adds(recipe):
    quick = {"agent.warmup": 50, "lag": 0, "eval.every": 0, "workers": 0, "loggers.levels": False}
    summary = workbench.run(config=recipe, budget=150, settings=quick)
    assert summary.updates > 0
    assert ("terms/contrast" in rows(summary.path, "episode")[0]) == (
        "contrast" in recipe.read_text()
    )
    run = workbench.load_run(summary.path)
    grids = list(design_levels(run, 30, 25, 0, run.environment.starts))
    task = recipe.stem.partition("-")[0]
    assert run.environment.exhibit(run).y == measure(load_game(), task, grids, grids).mean_return


def test_diversity_is_the_mean_difference_over_pairs():
    grids = [flat(64, gaps) for gaps in ([], [20], [20, 21, 40], range(34, 48))]
    result = measure(load_game(), "multifacet", grids, grids)
    assert result.diversity == np.mean(
        [(a != b).sum() for a, b in itertools.combinations(grids, 2)]
    )
    assert result.playable_share == pytest.approx(11 / 12)


@pytest.mark.slow
def test_render_shows_the_path_and_the_failures(files):
    def reddened(command):
        cli(f"olgen render {command} --out out.png")
        pixels = np.array(Image.open("out.png")).astype(int)
        return (pixels[:220, :, 0] - pixels[:220, :, 2] > 10).sum()

    assert reddened("bad.txt --plain") == 0
    assert 500 < reddened("good.txt") < 4000 < reddened("bad.txt")
