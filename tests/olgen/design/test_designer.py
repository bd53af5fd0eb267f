import itertools

import numpy as np
import pytest

from levels import flat
from workbench import UserError
from workbench_olgen import Designer, PlayedLevel, solve
from workbench_olgen.game.differences import cell_distances
from workbench_olgen.games.platformer.designing.rules import roof_widths
from workbench_olgen.games.platformer.geometry import split_segments
from workbench_olgen.games.platformer.scoring import content
from workbench_olgen.games.platformer.scoring.markers import unmarked
from workbench_olgen.scoring.rewards import Reward


def stack(level):
    return split_segments(unmarked(level.tiles))


def nearest_recent(segments):
    distances = cell_distances(segments, segments)
    return min(distances[n, max(0, n - 50) : n].min() for n in range(1, len(segments)))


@pytest.fixture(scope="module")
def level(designer):
    return designer.design(9, seed=1)


def test_a_level_is_marked_proved_and_decided_by_its_seed(designer, level):
    assert level.tiles.shape == (16, 160)
    assert [np.argwhere(level.tiles == mark)[:, 1].tolist() for mark in b"MF"] == [[0], [159]]
    assert solve(level.tiles).solved
    assert not PlayedLevel(level.tiles).restarts
    assert designer.design(9, seed=1).text == level.text != designer.design(9, seed=2).text
    assert (designer.design(9, seed=1, markers=False).tiles == unmarked(level.tiles)).all()


def test_a_long_level_has_no_repeat_no_short_ceiling_and_rare_content(designer):
    roofed = flat(16)
    roofed[:2] = ord("S")
    segments = stack(designer.design(150, after=roofed))
    assert nearest_recent(segments) > 8
    runs = [
        (roofed, len(list(run))) for roofed, run in itertools.groupby(roof_widths(segments) > 0)
    ]
    assert min(length for _, length in runs[:-1]) >= 4
    for name, least in [("platforms", 15), ("power_ups", 5), ("cannons", 2)]:
        assert (content.CONTENT[name](segments) > 0).sum() >= least


@pytest.mark.parametrize(
    ("name", "measure", "ramp", "error"),
    [
        ("difficulty", content.difficulty, (0, 0.6), 0.05),
        ("enemies", content.enemies, (3, 0), 0.6),
        ("gaps", content.gaps, (0, 7), 0.8),
        ("coins", content.CONTENT["coins"], (0, 8), 1.2),
        ("height", content.height, (2, 4), 0.3),
    ],
)
def test_a_ramp_is_followed(designer, name, measure, ramp, error):
    segments = stack(designer.design(20, controls={name: ramp}))
    assert np.abs(measure(segments[1:]) - np.linspace(*ramp, 20)).mean() < error
    assert nearest_recent(segments) > 8


def test_a_value_between_two_counts_is_met_on_average(designer):
    segments = stack(designer.design(20, controls={"enemies": 1.5}))
    assert content.enemies(segments[1:]).mean() == pytest.approx(1.5, abs=0.15)


@pytest.mark.parametrize(
    ("ban", "characters"),
    [("pipes", "tT<>[]"), ("enemies", "gEkryGKRYT"), ("cannons", "B*b"), ("platforms", "%")],
)
def test_banned_content_is_absent(designer, ban, characters):
    assert not set(designer.design(25, without=[ban]).text) & set(characters)


def test_without_gaps_every_column_has_a_floor(designer):
    assert (designer.design(25, without=["gaps"]).tiles[14:] != ord("-")).any(0).all()


def test_an_opening_of_any_width_is_kept_less_its_flag(designer):
    opening = flat(21, [9, 10])
    opening[13, 2], opening[13, 20] = b"MF"
    tiles = designer.design(3, after=opening).tiles
    opening[13, 20] = ord("-")
    assert tiles.shape == (16, 21 + 48)
    assert (tiles[:, :21] == opening).all()
    assert solve(tiles).solved


@pytest.mark.parametrize("places", [[0], [4], [3, 4, 9]])
def test_redesign_changes_just_those_segments(designer, level, places):
    again = designer.redesign(level.tiles, places, seed=5)
    changed = np.diag(cell_distances(stack(level), stack(again)))
    assert np.flatnonzero(changed).tolist() == places
    assert changed[places].min() > 8
    assert again.solution.solved
    assert (again.text.count("M"), again.text.count("F")) == (1, 1)


def test_redesign_says_where_a_kept_segment_stops_the_player(designer):
    walled = flat(64)
    walled[:, 6] = ord("#")
    solution = designer.redesign(walled, [3]).solution
    assert (solution.solved, solution.furthest_column) == (False, 5)


def test_proposals_differ_and_fit_between_their_neighbours(designer, level):
    proposals = designer.proposals(level.tiles, 4, 3, without=["pipes"])
    assert len({each.text for each in proposals}) == 3
    for each in proposals:
        assert each.measures.pipes == 0
        assert designer.replace(level.tiles, 4, each.tiles).solution.solved


def test_a_segment_knows_its_latent_vector_and_tiles_lead_back_to_it(designer, level):
    segment = level.segments[3]
    assert (designer.decode(segment.latent).tiles == segment.tiles).all()
    assert segment.measures.difficulty == content.difficulty(segment.tiles)
    scratched = segment.tiles.copy()
    scratched[3, 3] = ord("2")
    assert cell_distances(designer.nearest(scratched).tiles, scratched).item() == 1
    assert designer.level(scratched).segments[0].latent is None


def test_lookahead_raises_the_return(designer):
    def mean_reward(lookahead):
        levels = (designer.design(12, seed=seed, lookahead=lookahead) for seed in range(3))
        reward = Reward.of("multifacet", {}, {})
        return np.mean([reward.score(PlayedLevel(each.tiles)).rewards for each in levels])

    assert mean_reward(8) > mean_reward(1) + 0.05


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ({"controls": {"difficulty": (0, 5)}}, r"difficulty=5 cannot be met.* is 0 to \d\.\d"),
        ({"controls": {"gaps": 3}, "without": ["gaps"]}, "Without gaps.*range of gaps is 0 to 0"),
        ({"controls": {"difficulty": 0, "enemies": 3}}, "With difficulty=0.*range of enemies"),
        ({"controls": {"dificulty": 1}}, "Did you mean 'difficulty'"),
        ({"controls": {"coins": float("nan")}}, "takes a number"),
        ({"without": ["pipe"]}, "Did you mean 'pipes'"),
        ({"lookahead": 0}, "lookahead must be"),
        ({"steps": 2.5}, "steps must be"),
        ({"after": flat(40, range(10, 30))}, "opening cannot be finished"),
        ({"after": np.zeros((16, 16))}, "opening"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(designer, order, message):
    with pytest.raises(UserError, match=message):
        designer.design(**order)


def test_a_run_with_no_repertoire_designs_but_says_what_it_cannot_do(gaussian_run):
    designer = Designer(gaussian_run)
    level = designer.design(12)
    assert level.solution.solved
    assert nearest_recent(stack(level)) > 8
    assert designer.repertoire == ()
    for order in ({"controls": {"coins": 1}}, {"without": ["pipes"]}):
        with pytest.raises(UserError, match="no repertoire"):
            designer.design(**order)


@pytest.mark.slow
def test_look_ahead_goes_by_all_of_the_runs_reward(train):
    weights = {"level_novelty": 0, "gameplay_novelty": 0, "coins": 1}
    terms = {
        "olgen.terms": {"coins": lambda level, n: float(content.CONTENT["coins"](level.tiles(n)))}
    }
    keys = {"env__weights": weights, "env__steps": 1, "loggers__levels": False}
    run = train("olgen", "sac", 1, extensions=terms, **keys).path
    designer = Designer(run, extensions=terms)
    alone, ahead = (designer.design(8, lookahead=k).tiles for k in (1, 8))
    assert content.CONTENT["coins"](ahead) > 1.5 * content.CONTENT["coins"](alone)
    assert Designer(run).design(2).solution.solved
    with pytest.raises(UserError, match="no reward term 'coins'"):
        Designer(run).design(2, lookahead=2)


def test_a_segment_with_a_pit_at_its_end_keeps_the_start_and_the_flag(designer):
    level, pitted = designer.design(2).tiles, flat(16, [0, 1, 14, 15])
    edited = designer.replace(designer.replace(level, 0, pitted).tiles, 2, pitted)
    assert edited.solution.solved
    assert np.argwhere(np.isin(edited.tiles, list(b"MF"))).tolist() == [[13, 2], [13, 45]]


def test_the_opening_is_calm_whatever_the_first_target(designer):
    for seed in range(4):
        opening = designer.design(2, seed=seed, controls={"difficulty": 0.6}).segments[0]
        assert opening.measures.difficulty < 0.1
