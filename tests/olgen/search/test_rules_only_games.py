"""Games with rules and no examples: Sokoban, and one whose levels go on."""

import json
from collections import deque
from pathlib import Path

import numpy as np
import pytest

import workbench
from helpers import ROOT, invoke
from workbench import UserError
from workbench_olgen import Designer, Game, Geometry, Tile, Verdict, check_game, load_game
from workbench_olgen.sources.learning import learned_source
from workbench_olgen.sources.search import repertoire
from workbench_olgen.sources.search.game_problem import GameProblem

QUIET = {"workers": 0, "eval.every": 0, "loggers": {"progress": False, "levels": False}}
CAVE = """
import numpy as np
from workbench_olgen import Game, Geometry, Tile, Verdict

class Cave(Game):
    tiles = [Tile("."), Tile("#", "solid"), Tile("S", "start"), Tile("F", "finish")]
    geometry = Geometry("right", (5, 6))
    search_budget = 1500

    def solve(self, level):
        [start], [finish] = (np.argwhere(level == code).tolist() for code in b"SF")
        free = set(map(tuple, np.argwhere(level != ord("#")).tolist())) - {tuple(start)}
        ways = [[tuple(start)]]
        for way in ways:
            if [*way[-1]] == finish:
                return Verdict(True, path=way)
            row, column = way[-1]
            for cell in (row, column + 1), (row + 1, column), (row - 1, column), (row, column - 1):
                if cell in free:
                    free.remove(cell)
                    ways.append([*way, cell])
        return Verdict(False)
"""


@pytest.fixture(scope="module")
def sokoban():
    return load_game(f"{ROOT}/examples/games/sokoban.py:Sokoban")


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """Each would compile the solver again. The search's own tests use them."""
    monkeypatch.setattr(repertoire, "usual_workers", lambda: 0)


def cave(old="", new=""):
    Path("cave.py").write_text(CAVE.replace(old, new))
    return "cave.py:Cave"


def fewest_moves(text):
    """By the rules alone, with no pruning. None if there is no way."""
    cells = {c + 1j * r: s for r, line in enumerate(text.split()) for c, s in enumerate(line)}
    floor, goals, crates, (keeper,) = (
        frozenset(cell for cell in cells if cells[cell] in symbols)
        for symbols in ("-@+$*.", ".+*", "$*", "@+")
    )
    queue, seen = deque([(keeper, crates, 0)]), {(keeper, crates)}
    while queue:
        keeper, crates, moves = queue.popleft()
        if crates == goals:
            return moves
        for step in 1, -1, 1j, -1j:
            to, beyond = keeper + step, keeper + 2 * step
            if to not in floor or (to in crates and (beyond not in floor or beyond in crates)):
                continue
            after = to, (crates - {to} | {beyond} if to in crates else crates)
            if after not in seen:
                seen.add(after)
                queue.append((*after, moves + 1))
    return None


def grid(text):
    return np.array([[*row.encode()] for row in text.split()], np.uint8)


def test_sokobans_solver_agrees_with_a_plain_one(sokoban):
    rng, solved = np.random.default_rng(0), 0
    for _ in range(300):
        room = rng.choice(grid("-----#")[0], (4, 5))
        things = grid(rng.choice(["@$.", "@$$..", "+$", "@$.*", "+$$."]))[0]
        room.flat[rng.permutation(room.size)[: len(things)]] = things
        verdict, moves = sokoban.solve(room), fewest_moves(sokoban.alphabet.text(room))
        assert (len(verdict.path) - 1 if verdict.solved else None) == moves
        solved += verdict.solved
    assert solved > 20


def test_sokobans_solver_says_when_it_gives_up(sokoban):
    room = np.full((12, 12), ord("-"), np.uint8)
    room[2, 2:7], room[9, 4:9], room[0, 0] = b"$.@"
    assert sokoban.solve(room).verdict == "the solver gives up"


def test_a_room_that_is_mirrored_or_moved_is_not_distinct(sokoban):
    problem = GameProblem(sokoban)
    room = grid("######## #----### #-$#-### #@--.### ######## ######## ######## ########")
    other = grid("######## #.-#---# #--#-$-# #------# #-##-#-# #-----@# ######## ########")
    kinds = {code: kind for kind, code in enumerate(problem.tiles(np.arange(7)))}
    first, *others = (
        problem.examine(np.vectorize(kinds.get)(each))[1]
        for each in (room, np.rot90(room), np.roll(room, (3, 2), (0, 1)), other)
    )
    assert [min(each, 1) for each in problem.differences(first, others)] == [0, 0, 1]


@pytest.mark.slow
def test_sokobans_designer_follows_a_ramp_of_proved_moves(sokoban, monkeypatch):
    check_game(sokoban)
    monkeypatch.setattr(sokoban, "search_budget", 4000)
    plugged = {"olgen.games": {"sokoban": sokoban}}
    settings = QUIET | {"env.game": "sokoban"}
    run = workbench.run("olgen", "sac", 200, out="run", settings=settings, extensions=plugged)
    designer = Designer(run.path, extensions=plugged)
    assert designer.reachable("moves")[1] >= 30
    rooms = designer.design(12, controls={"moves": (10, 30)}).segments
    moves = [fewest_moves(room.text) for room in rooms]
    assert moves == [room.measures.moves for room in rooms]
    assert np.abs(moves - np.linspace(10, 30, 12)).mean() < 3
    assert len({room.text for room in rooms}) == 12


@pytest.mark.slow
def test_levels_that_go_on_need_no_examples_and_their_run_repeats_and_resumes(monkeypatch):
    check_game(game := cave())
    settings = QUIET | {"env.game": game, "env.steps": 5, "horizon": 200}
    workbench.run("olgen", "sac", 200, out="whole", settings=settings | {"workers": 1})
    workbench.run("olgen", "sac", 100, out="halves", settings=settings)
    monkeypatch.delattr(repertoire, "climb_ladder")  # the run carries what was found
    workbench.resume("halves", budget=200, trust=True)
    whole, halves = (Designer(run, trust=True) for run in ("whole", "halves"))
    np.testing.assert_equal(*(each.run.policy.actor.state() for each in (whole, halves)))
    level = whole.design(6)
    assert level.text == halves.design(6).text
    assert level.tiles.shape == (5, 42)
    assert whole.game.solve(level.tiles).solved


@pytest.mark.slow
def test_requests_of_a_game_are_met_to_the_move():
    game, requests = cave('"right"', '"rooms"'), [{"moves": 14}, {"moves": [3, 4], "solid": 9}]
    Path("asked.json").write_text(json.dumps([*requests, {"moves": 500}]))
    invoke(f"olgen search {game} --requests asked.json --budget 1500 --out out --workers 0")
    loaded, entries = load_game(game), json.loads(Path("out/levels.json").read_text())
    assert [each["request"] for each in entries] == [0, 1]
    long, short = (np.array(each["content"], np.uint8) for each in entries)
    assert len(loaded.solve(long).path) == 15
    assert len(loaded.solve(short).path) in (4, 5)
    assert (short == ord("#")).sum() == 9
    assert Path("out/levels/level-000.txt").read_text() == loaded.alphabet.text(long)


def test_plain_levels_go_from_easy_to_hard():
    game = cave('"right"', '"rooms"')
    assert "Met 10 of 10" in invoke(
        f"olgen search {game} --levels 10 --budget 2k --out o --workers 0"
    )
    entries, loaded = json.loads(Path("o/levels.json").read_text()), load_game(game)
    moves = [loaded.measure(np.array(each["content"], np.uint8)).moves for each in entries]
    assert 0 < moves[0] < 5 < 12 <= max(moves)
    figures = json.loads(invoke(f"olgen benchmark o/levels --game {game} --json"))
    assert [figures[key] for key in ("finishable", "repeat_share", "known_blocks")] == [1, 0, None]


@pytest.mark.parametrize(
    ("asked", "message"),
    [({"move": 3}, "moves"), ({"moves": [5, 2]}, "least, most"), ([3], "a table")],
)
def test_a_wrong_request_is_named(asked, message):
    with pytest.raises(UserError, match=message):
        GameProblem(load_game(cave())).checked_request(asked)


def test_a_solver_that_always_raises_is_shown_its_error():
    class Broken(Game):
        tiles, geometry, search_budget = (Tile("."), Tile("#")), Geometry("rooms", (4, 4)), 50

        def solve(self, level):
            return Verdict(level[9, 9])

    with pytest.raises(UserError, match=r"found 0 distinct.*IndexError: index 9.*line \d+"):
        learned_source(load_game(Broken))
