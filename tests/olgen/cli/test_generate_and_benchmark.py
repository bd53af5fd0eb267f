import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import workbench
from levels import flat
from workbench import UserError
from workbench_olgen import read_level, solve, stream_segments, write_level
from workbench_olgen.design.sampling import design_levels
from workbench_olgen.games.platformer.geometry import split_segments
from workbench_olgen.games.platformer.scoring import content
from workbench_olgen.plugin import olgen


def run(command):
    result = CliRunner().invoke(olgen, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in command else result.output


def test_generate_repeats_and_replaces_nothing(designer_run):
    for out in "ab":
        run(f"generate {designer_run} --levels 3 --steps 4 --out {out}")
    first, second = ([path.read_text() for path in sorted(Path(out).iterdir())] for out in "ab")
    assert first == second
    assert len(set(first)) == 3
    assert read_level("a/level-001.txt").shape == (16, 80)
    with pytest.raises(UserError, match="already there"):
        run(f"generate {designer_run} --levels 3 --out a")


def test_raw_is_the_policy_alone(designer_run):
    run(f"generate {designer_run} --levels 1 --steps 4 --out raw --raw --seed 2")
    (sampled,) = design_levels(workbench.load_run(designer_run), 1, 4, 2)
    assert (read_level("raw/level-001.txt") == sampled).all()


def test_an_order_with_everything(designer_run):
    write_level(opening := flat(20, [8]), "opening.tmx")
    order = "--control gaps=0:5 --control coins=2 --without pipes,cannons --after opening.tmx"
    flags = "--levels 1 --steps 6 --lookahead 2 --format txt --format tmj --out order --json"
    text, tiled = map(read_level, run(f"generate {designer_run} {order} {flags}")["paths"])
    assert (text == tiled).all()
    assert (text[:, :20] == opening).all()
    assert np.abs(content.gaps(split_segments(text[:, 20:])) - np.arange(6)).max() <= 1
    assert not content.among(text, "tTB*").any()
    assert solve(text).solved


def test_a_request_that_too_few_segments_fit_gets_a_warning(designer, designer_run):
    most = designer.reachable("enemies")[1]
    printed = run(f"generate {designer_run} --levels 1 --steps 45 --control enemies={most} --out a")
    assert "Warning: in level 1, enemies is missed by" in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--control difficulty=9", "reachable range"),
        ("--control difficulty", "NAME=V"),
        ("--control difficulty=0,5", "NAME=V"),
        ("--control gaps=1 --control gaps=2", "twice"),
        ("--raw --without gaps", "policy alone"),
        ("--after absent.txt", "absent.txt"),
    ],
)
def test_a_bad_order_writes_nothing(designer_run, flags, message):
    with pytest.raises(UserError, match=message):
        run(f"generate {designer_run} --levels 1 --out levels {flags}")
    assert not Path("levels").exists()


def test_benchmark_of_a_run_with_and_without_lookahead(designer_run):
    alone = run(f"benchmark {designer_run} --levels 4 --json")
    assert 35 < alone["mean_return"] < 50
    assert alone["diversity"] > alone["diversity_any_order"] > 400
    assert 60 < alone["kinds"] < alone["kinds_segments"] == 200
    ahead = run(f"benchmark {designer_run} --levels 4 --lookahead 3 --json")
    assert ahead["mean_return"] > alone["mean_return"]
    assert (ahead["repeat_share"], ahead["playable_share"]) == (0, 1)
    assert 35 < ahead["other_runner_return"] != ahead["mean_return"]


def test_benchmark_of_another_generators_files():
    for name, columns in [("a", 416), ("b", 500)]:
        write_level(flat(columns), f"levels/{name}.txt")
    result = run("benchmark levels --json")
    assert (result["levels"], result["segments"]) == (2, 25)
    assert (result["diversity_any_order"], result["repeat_share"], result["kinds"]) == (0, 1, 1)
    write_level(flat(48), "short.txt")
    assert "needs two levels" in run("benchmark short.txt")
    with pytest.raises(UserError, match="--lookahead is for a run"):
        run("benchmark levels --lookahead 2")


@pytest.mark.slow
def test_a_designer_trained_with_a_scripts_term_needs_no_script(train):
    terms = {"olgen.terms": {"mine": lambda level, segment: 1.0}}
    settings = {"env__weights": {"mine": 1}, "env__steps": 4, "loggers__levels": False}
    path = train("olgen", "sac", 4, extensions=terms, **settings).path
    assert run(f"benchmark {path} --levels 2 --json")["levels"] == 2
    assert run(f"generate {path} --levels 1 --steps 2 --out a --json")["proved"]
    assert next(stream_segments(path)).tiles.shape == (16, 16)
