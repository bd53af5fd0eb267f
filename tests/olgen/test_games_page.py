import re
import shlex
from pathlib import Path

import pytest

from helpers import ROOT, cli
from workbench_olgen import load_game

PAGE = "".join((ROOT / "docs" / name).read_text() for name in ("first-levels.md", "games.md"))
RINK = ["S......#..", *["." * 10] * 3, "......F...", "......#...", *["." * 10] * 2]


def blocks(language):
    return re.findall(rf"```{language}\b.*?\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.slow
def test_its_draft_of_the_example_game_finishes_every_example():
    Path("examples").symlink_to(ROOT / "examples")
    init, render = (cli(shlex.join(each.split()[1:])).stdout for each in blocks("sh")[:2])
    assert "finishes 6 of 6" in init
    assert render.count("can be finished") == 6


def test_its_game_file_loads():
    Path("levels").mkdir()
    for number in (2, 5):
        Path(f"levels/level-{number}.txt").write_text("..k....b....G...\n################\n")
    Path("game.toml").write_text(blocks("toml")[0])
    assert len(load_game("game.toml").themes["cave"]) == 2


def test_its_game_in_python_passes_the_check():
    game, check = blocks("python")
    Path("ice.py").write_text(game)
    Path("rinks").mkdir()
    Path("rinks/one.txt").write_text("\n".join(RINK))
    exec(check)
    ice = load_game("ice.py:Ice")
    assert ice.solve(ice.corpus[0].grid).path == [(0, 0), (0, 6), (4, 6)]
