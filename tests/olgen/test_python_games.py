import runpy
from pathlib import Path

import numpy as np
import pytest

from helpers import ROOT, cli_json
from workbench_olgen import load_game
from workbench_olgen.checks import check_game

MAZE = """
import numpy as np
from workbench_olgen import Game, Geometry, Tile, Verdict

class Maze(Game):
    tiles = [Tile("."), Tile("#", "solid"), Tile("S", "start"), Tile("F", "finish")]
    geometry = Geometry("right", (4, 6))
    examples = ["maze.txt"]

    def solve(self, level):
        [start], [finish] = np.argwhere(level == ord("S")), np.argwhere(level == ord("F"))
        seen = [tuple(start)]
        for row, column in seen:
            for cell in [(row + 1, column), (row - 1, column), (row, column + 1)]:
                inside = 0 <= cell[0] < len(level) and cell[1] < level.shape[1]
                if inside and level[cell] != ord("#") and cell not in seen:
                    seen.append(cell)
        return Verdict(tuple(finish) in seen)
"""
EXAMPLE = "##################\n.S..#.......#.....\n........#.......F.\n##################\n"


def maze(old="", new=""):
    Path("maze.txt").write_text(EXAMPLE)
    Path("maze.py").write_text(MAZE.replace(old, new))
    return "maze.py:Maze"


@pytest.mark.slow
def test_a_game_with_only_a_solver_passes_from_a_file_and_from_a_plugin():
    check_game(maze())
    assert cli_json("olgen solve maze.txt --game maze.py:Maze")[0]["solved"]
    plugged = runpy.run_path("maze.py")["Maze"]
    check_game(load_game("maze", lambda point: {"maze": lambda: plugged}))


@pytest.mark.parametrize("game", ["platformer", ROOT / "tests/data/keyhole/game.toml"])
def test_our_games_pass(game):
    check_game(game)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("Verdict(tuple(finish) in seen)", "True", "must return a Verdict"),
        ("tuple(finish) in seen", "True", "proves nothing"),
        ("tuple(finish) in seen", "False", "finishes no example"),
        ("in seen)", "in seen, path=[(0, np.random.random())])", "two verdicts or paths"),
        ("in seen)", "in seen, path=[cell[::-1] for cell in seen])", "The path leaves"),
        ("seen = [", "level[0, 0] = 46; seen = [", "changes the level"),
        ("(4, 6)", "(5, 6)", "does not fit"),
        ("in seen)", "in seen and level.shape[1] == 18)", "any length"),
        ("in seen)", "in seen and level.shape[1] < 20)", "as a whole"),
    ],
)
def test_a_faulty_game_is_told_what_is_wrong(old, new, problem):
    with pytest.raises(AssertionError, match=problem):
        check_game(maze(old, new))


def test_the_defaults_put_a_start_and_a_finish_where_the_examples_have_them():
    game = load_game(maze())
    segments = game.geometry.split(game.unmarked(game.corpus[0].grid))
    assert game.joins(segments, np.ones((3, 3), bool))[[0, 1], [1, 2]].all()
    level = game.geometry.join(
        [game.with_start(segments[0]), segments[1], game.with_finish(segments[2])]
    )
    assert game.alphabet.text(level) == EXAMPLE


def test_a_room_is_given_just_one_of_each():
    game = load_game(maze('"right"', '"rooms"'))
    room = game.corpus[0].grid[:, :6].copy()
    room[2, 0] = ord("S")
    repaired = game.repaired(room)
    assert [(repaired == code).sum() for code in b"SF"] == [1, 1]
    assert game.solve(repaired).solved
