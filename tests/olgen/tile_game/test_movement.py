import math

import numpy as np
import pytest
from slow_hero import search
from small_games import grid, noise, small_game

JUMPER = {"jump_height": 3, "jump_length": 5}


def ledges(gap, rise, ceiling=None):
    level = np.full((24, 8 + gap), ord("."), np.uint8)
    level[12:, :4], level[12 - rise :, 4 + gap :] = ord("#"), ord("#")
    level[11, 0], level[11 - rise, -1] = ord("S"), ord("F")
    if ceiling:
        level[11 - ceiling] = ord("#")
    return level


def solved(*rows, direction="right", **movement):
    return small_game(direction, **movement).solve(grid(*rows)).solved


@pytest.mark.parametrize(("height", "length"), [(3, 5), (4, 9), (3, 8), (1, 2), (2, 0), (7, 4)])
def test_a_ledge_is_within_reach_just_where_the_parabola_says(height, length):
    game = small_game(jump_height=height, jump_length=length)
    for rise in range(-9, height + 2):
        widest = -1 if rise > height else length / 2 * (1 + math.sqrt(1 - rise / height))
        for gap in range(int(widest) + 3):
            assert game.solve(ledges(gap, rise)).solved == (gap <= widest), (gap, rise)


def test_a_low_ceiling_shortens_a_jump():
    game = small_game(**JUMPER)
    widest = [
        max(gap for gap in range(7) if game.solve(ledges(gap, 0, ceiling)).solved)
        for ceiling in (1, 2, 3, 4)
    ]
    assert widest == [0, 1, 3, 5]


def test_a_wall_that_reaches_the_top_is_not_rounded():
    assert not solved("...#...", "S..#..F", "#######", **JUMPER)
    assert solved(".......", "S..#..F", "#######", **JUMPER)


def test_no_corner_is_cut():
    assert not solved("#..F", "S###", "####", **JUMPER)
    assert not solved("S#", "#F", direction="rooms", gravity=False)


def test_a_platform_is_passed_from_below_and_the_side_but_not_from_above():
    assert solved("..F", "===", "S..", "###", jump_height=2)
    assert solved("S=F", "###")
    assert not solved("S..", "===", "..F", "###", **JUMPER)


def test_a_hazard_is_jumped_and_never_stood_on():
    sky = ["........."] * 3
    assert solved(*sky, "S..^^^..F", "#########", **JUMPER)
    assert not solved(*sky, "S.......F", "#^^^^^^^#", **JUMPER)


def test_ladders_are_climbed_and_ropes_crossed_and_dropped_from():
    assert solved(".~~~F", "H...#", "H...#", "HS..#", "#####")
    assert solved("S~~~.", "#....", "###F#", "#####")
    assert not solved("..F", ".~#", "S~#", "###")
    assert solved("S..", "#H#", "#HF", "###")


def test_a_door_needs_its_own_key():
    assert solved("aSAF", "####")
    assert not solved("bSAF", "####")
    assert not solved("SAaF", "####")
    assert solved("bAaSBF", "######")


def test_keys_down_two_one_way_drops_are_not_both_had():
    rows = [".#.#.###", "a#b#.###", ".....ABF", "########"]
    assert not solved(".S...###", *rows)
    assert solved(".S...###", *(row.replace("AB", "A.") for row in rows))


def test_everything_is_collected_in_one_go_and_before_the_finish():
    assert solved("*.S..", "###.#", "#*..*", direction="rooms")
    assert not solved("..S..", ".###.", "*###*", direction="rooms")
    assert not solved("FS..", "###.", "###*", direction="rooms")


def test_a_jump_goes_on_after_it_has_touched_something():
    assert solved("......", "..**..", "......", "S....F", "#....#", **JUMPER)


def test_the_bottom_edge_is_a_rooms_floor_and_a_levels_pit():
    assert solved("S..F", direction="rooms")
    assert not solved("S..F")


def test_wrapping_joins_the_sides():
    rows = ["S.#.F", "#####"]
    assert solved(*rows, direction="up", wrap=True)
    assert not solved(*rows, direction="up")


def test_a_tall_hero_needs_headroom_and_touches_with_its_head():
    assert not solved(".#.", "S.F", "###", hero_height=2)
    assert solved(".*.", "S.F", "###", hero_height=2)


@pytest.mark.parametrize("direction", ["right", "left", "up", "down"])
def test_without_markers_it_goes_from_the_first_eight_lines_to_the_last(direction):
    game = small_game(direction, (3, 3), gravity=False)
    for wall, passes in [(6, True), (7, False), (22, False), (23, True)]:
        strip = np.full((3, 30), ord("."), np.uint8)
        strip[:, wall] = ord("#")
        assert game.solve(game.geometry.upright(strip)).solved == passes


@pytest.mark.parametrize(
    ("rows", "said", "stop"),
    [
        (["S.A.F", "#####"], "row 1, column 2: it has no key for the door at row 1, column 3", 1),
        (["S..#" + "." * 9 + "F", "#" * 14], "column 3: it cannot get past the solid ('#')", 2),
        (["S" + "." * 12 + "F", "##" + "." * 11 + "#"], "within a jump_height of 0", 1),
        (["*#S.F", "#####"], "cannot reach the gold at row 1, column 1", 4),
    ],
)
def test_a_verdict_says_where_the_hero_is_stopped_and_why(rows, said, stop):
    verdict = small_game().solve(grid(*rows))
    assert said in verdict.verdict
    assert verdict.stop == (0, stop) == tuple(verdict.path[-1])


def test_pickups_out_of_reach_are_listed_and_do_not_stop_the_hero():
    verdict = small_game().solve(grid("o#SoF", "#####"))
    assert (verdict.solved, verdict.missed) == (True, ((0, 0),))


@pytest.mark.slow
def test_the_solver_agrees_with_a_search_of_every_state():
    rng, wins, exact = np.random.default_rng(0), 0, 0
    for trial in range(120):
        game = small_game(
            direction := ["up", "rooms"][trial % 2],
            jump_height=int(rng.integers(4)) * (gravity := trial % 11 != 0),
            jump_length=int(rng.integers(7)) * gravity,
            hero_height=1 + (trial % 5 == 0),
            wrap=trial % 3 == 0,
            gravity=gravity,
        )
        things = 0.03 * (trial % 4 < 2)
        level = noise(rng, (7, 9), solid=0.17, other=0.14, locks=2 * things, gold=things)
        level.flat[rng.choice(level.size, 2, replace=False)] = list(b"SF")
        verdict = game.solve(level)
        reach = set(map(tuple, np.argwhere(verdict.reach).tolist()))
        rules = level, game.hero.movement, direction == "rooms"
        most, may_win = search(*rules, slack=0.005)
        assert reach <= most, game.alphabet.text(level)
        assert verdict.solved <= may_win, game.alphabet.text(level)
        assert set(map(tuple, np.asarray(verdict.path).tolist())) <= reach
        # After touching something in the air, the solver gives up a little of the drift.
        if not (things and game.hero.movement.jump_length):
            least, must_win = search(*rules, slack=-0.005)
            assert reach >= least, game.alphabet.text(level)
            assert verdict.solved >= must_win, game.alphabet.text(level)
            exact += 1
        wins += verdict.solved
    assert 25 < wins < 95
    assert exact > 50
