import numpy as np
import pytest

from workbench import UserError
from workbench_olgen import Game, Geometry, Tile, Verdict
from workbench_olgen.game.game import NamedLevel
from workbench_olgen.games.tile_game.description import described
from workbench_olgen.games.tile_game.game import TileGame
from workbench_olgen.scoring.style import Examples
from workbench_olgen.sources.examples.learning import learn_segments
from workbench_olgen.sources.examples.structures import Structures

TILES = {".": "empty", "#": "solid", "<": "solid", ">": "solid", "H": "ladder", "o": "pickup"}
TILES |= {"k": "key", "D": "door", "S": "start"}
PARTS = [
    ".. .. .. .. .. ##",
    "... ... .o. ... ... #.#",
    ".... .... .... .<>. .<>. ####",
    "... .o. H## H## H## ###",
    ".... .... ...# ..## .### ####",
    ".... ..o. .##. .... .... ####",
    "...#. ...#. .k.#. ...#. ...D. #####",
]


def grid(text):
    return np.array([list(row.encode()) for row in text.split()], np.uint8)


def example(seed, parts=PARTS, count=12):
    order = np.random.default_rng(seed).integers(len(parts), size=count)
    return np.hstack([grid(each) for index in order for each in (PARTS[0], parts[index])])


def game_of(examples, direction="right", size=(6, 12), themes=None, **movement):
    table = {"direction": direction, "size": list(size), "tiles": TILES, "themes": themes or {}}
    table["movement"] = {"jump_height": 2, "jump_length": 3} | movement
    game = TileGame(described(table, "game.toml"))
    game.corpus = [NamedLevel(f"level-{n}.txt", level) for n, level in enumerate(examples)]
    return game


def walks(game, learned, count=30, length=8):
    rng, levels = np.random.default_rng(0), []
    for _ in range(count):
        chosen = [rng.choice(np.flatnonzero(game.can_start(learned.segments)))]
        while len(chosen) < length or not game.can_finish(learned.segments[chosen[-1:]])[0]:
            chosen.append(rng.choice(np.flatnonzero(learned.follows[chosen[-1]])))
        levels.append(game.geometry.join(learned.segments[chosen]))
    return levels


@pytest.fixture(scope="module")
def game():
    return game_of([example(seed) for seed in range(3)])


@pytest.fixture(scope="module")
def learned(game):
    return learn_segments(game)


def test_a_random_walk_is_finishable_in_style_and_new(game, learned):
    style = Examples(game).measure(walks(game, learned))
    assert (style.finishable, style.known_blocks) == (1, 1)
    assert style.style_distance < 0.06
    assert style.copy_share < 0.2
    assert len(learned.segments) > 100
    assert learned.follows.any(1).all()


def test_each_tile_is_about_as_frequent_as_in_the_examples(game, learned):
    made, given = np.hstack(walks(game, learned)), np.hstack([each.grid for each in game.corpus])
    for code in np.unique(given):
        assert 0.6 < (made == code).mean() / (given == code).mean() < 1.6, chr(code)


def test_each_key_is_needed(game, learned):
    floor = np.tile(grid(PARTS[0]), 6)
    locked = [each for each in learned.segments if np.isin(each, list(b"kD")).any()]
    assert locked
    for segment in locked:
        level = np.hstack([floor, segment, floor])
        assert not game.solve(np.where(level == ord("k"), ord("."), level)).solved


@pytest.mark.slow
def test_a_key_and_a_door_that_the_examples_keep_far_apart_come_together():
    key, door = grid("... ... .k. ... ... ###"), grid("# # # # D #")
    parts = [example(seed, PARTS[1:6], 4) for seed in range(6)]
    examples = [np.hstack([parts[n], key, parts[n + 1], door, grid(PARTS[0])]) for n in range(5)]
    segments = learn_segments(game_of(examples)).segments
    keys, doors = ((segments == code).sum((1, 2)) for code in b"kD")
    assert 0.1 < keys.mean() < 0.35
    assert keys.max() == 1
    assert np.array_equal(keys > 0, doors > 0)


@pytest.mark.slow
def test_it_is_the_same_each_time_and_reports_its_progress(game, learned):
    shares = []
    again = learn_segments(game, lambda share, stage: shares.append(share))
    assert all(map(np.array_equal, again, learned))
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)


def test_ladders_that_lead_nowhere_and_unpaired_keys_are_not_whole(game):
    segments = [".... .H#. .H#. ####", ".... .H.. .H.. ####", ".... .... .k.. ####"]
    structures = Structures(game, [each.grid for each in game.corpus])
    assert structures.are_whole(np.array([*map(grid, segments)])).tolist() == [True, False, False]


@pytest.mark.slow
def test_a_theme_keeps_to_its_own_examples_and_joins_no_other():
    examples = [example(0, PARTS[1:3] + PARTS[5:6], 20), example(1, PARTS[3:6], 20)]
    themes = {"pipes": ["level-0.txt"], "cliffs": ["level-1.txt"]}
    learned = learn_segments(game_of(examples, themes=themes))
    pipes, cliffs = learned.themes == 0, learned.themes == 1
    assert set(b"<H") & set(learned.segments[pipes].flat) == set(b"<")
    assert set(b"<H") & set(learned.segments[cliffs].flat) == set(b"H")
    assert not learned.follows[pipes != pipes[:, None]].any()


@pytest.mark.slow
def test_rooms_come_in_the_given_size_with_a_start_from_examples_of_other_sizes():
    examples = [np.pad(example(n, PARTS[2:6], 3 + n), ((n, 0), (0, 0)), "edge") for n in range(3)]
    for room in examples:
        room[-2, 0] = ord("S")
    game = game_of(examples, "rooms", (7, 20))
    learned = learn_segments(game)
    assert learned.segments.shape[1:] == (7, 20)
    assert learned.follows.all()
    assert ((learned.segments == ord("S")).sum((1, 2)) == 1).all()
    style = Examples(game).measure(list(learned.segments))
    assert (style.finishable, style.known_blocks) == (1, 1)


def test_a_python_game_that_goes_down_needs_only_its_solver():
    class Well(Game):
        tiles = (Tile("."), Tile("#", "solid"))
        geometry = Geometry("down", (8, 6))

        def solve(self, level):
            return Verdict((level == ord(".")).any(1).all())

    rows = np.random.default_rng(0).choice(["#....#", "##...#", "#..###", "#.##.#"], 60)
    game = Well()
    game.corpus = [NamedLevel("well.txt", grid(" ".join(rows)))]
    levels = walks(game, learn_segments(game), count=5)
    assert Examples(game).measure(levels).known_blocks == 1
    assert all((level[:, [0, -1]] == ord("#")).all() for level in levels)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "has no examples"),
        ([example(0, count=2)], r"level-0\.txt.*too little to learn from"),
        ([np.tile(grid(PARTS[0]), 30)], r"level-0\.txt.*gave [01] distinct segments"),
        ([np.tile(grid(".# .# .# .# .# ##"), 30)], "Check the tiles' roles"),
    ],
)
def test_examples_that_allow_next_to_nothing_are_refused(examples, message):
    with pytest.raises(UserError, match=message):
        learn_segments(game_of(examples))
