import itertools

import numpy as np
import pytest

from levels import flat
from workbench import UserError
from workbench_olgen import PlayedLevel, load_game, solve, stream_segments
from workbench_olgen.design.builder import Builder
from workbench_olgen.design.proposers import Proposal, Proposer, Request
from workbench_olgen.games.platformer.designing.checker import Checker
from workbench_olgen.games.platformer.files.text import parse_level

WALL = np.full((16, 16), ord("#"), np.uint8)


def take(stream, count):
    return list(itertools.islice(stream, count))


def difficulty(segments):
    return np.mean([segment.measures.difficulty for segment in segments])


@pytest.mark.slow
@pytest.mark.parametrize("run", ["designer_run", "gaussian_run"])
def test_the_stream_repeats_and_plays_through_as_a_whole(run, request):
    path = request.getfixturevalue(run)
    segments = take(stream_segments(path, seed=3), 100)
    grid = np.hstack([segment.tiles for segment in segments] + [flat(16)])
    assert not PlayedLevel(grid).restarts
    assert solve(grid).solved
    assert len({segment.text for segment in segments}) > 80
    assert (parse_level(segments[0].text) == grid[:, :16]).all()
    for seed, same in [(3, True), (4, False)]:
        assert (take(stream_segments(path, seed=seed), 5)[-1].text == segments[4].text) == same


def test_it_is_steered_as_it_runs_and_a_refused_request_changes_nothing(designer):
    stream = designer.stream(controls={"difficulty": 0})
    assert difficulty(take(stream, 8)) == 0
    stream.steer(difficulty=0.4, without=["enemies"])
    with pytest.raises(UserError, match="cannot be met"):
        stream.steer(enemies=3)
    segments = take(stream, 8)
    assert difficulty(segments) == pytest.approx(0.4, abs=0.05)
    assert not any(segment.measures.enemies for segment in segments)
    stream.steer(difficulty=None, without=[])
    assert (stream.controls, stream.without) == ({}, ())


def test_adaptive_difficulty_rises_until_the_player_dies(designer):
    stream = designer.stream(adaptive=True)
    first, _, later = (difficulty(take(stream, 10)) for _ in range(3))
    for _ in range(3):
        stream.report_death()
    assert later > first + 0.1
    assert difficulty(take(stream, 4)) < first


class Scripted(Proposer):
    def __init__(self, *rounds):
        super().__init__(load_game(), None)
        self._rounds = iter(rounds)

    def propose(self, request):
        return (Proposal(tiles, np.zeros(20), 0) for tiles in next(self._rounds))


def test_a_failed_proposal_gives_way_to_the_next_and_in_the_end_to_flat_ground():
    proposer = Scripted([flat(16, [7])], [WALL, flat(16, [8])], [WALL] * 3, [flat(16, [9])])
    builder = Builder(load_game(), proposer, None, lookahead=1)
    segments = [builder.design(Request()) for _ in range(4)]
    assert [segment.rejected for segment in segments] == [0, 1, 3, 0]
    assert (np.hstack([each.tiles for each in segments]) == flat(64, [7, 24, 57])).all()


def test_the_check_sees_a_gap_that_two_segments_make_together():
    ends_in_a_gap, starts_with_one = flat(16, range(10, 16)), flat(16, range(7))
    for before, passes in [(flat(16), True), (ends_in_a_gap, False)]:
        checker = Checker()
        for segment in (flat(16), flat(16), flat(16), before):
            checker.accept(attempt := checker.attempt(segment))
            assert attempt
        assert bool(checker.attempt(starts_with_one)) == passes
