import gymnasium
import numpy as np
import pytest

from workbench import UserError
from workbench_olgen import PlayedLevel


def make(**options):
    return gymnasium.make("workbench_olgen:OlGen-v0", steps=6, **options)


def test_a_scripts_term_is_paid_and_sees_what_built_in_ones_do():
    levels = []

    def airtime(level, segment):
        levels.append(level)
        return float(np.ptp(level.trace(segment)[:, 1]) + (level.tiles(segment) == ord("o")).sum())

    env, plain = make(terms={"airtime": airtime}, weights={"airtime": 2}), make()
    env.reset(seed=0)
    plain.reset(seed=0)
    paid = 0
    for action in np.random.default_rng(0).uniform(-1, 1, (6, 20)).astype(np.float32):
        _, reward, *_, info = env.step(action)
        assert reward == pytest.approx(plain.step(action)[1] + info["reward_terms"]["airtime"])
        paid += info["reward_terms"]["airtime"]
    whole = PlayedLevel(levels[-1].grid)
    assert paid == pytest.approx(2 * sum(airtime(whole, segment) for segment in range(1, 7)))
    assert paid > 0


@pytest.mark.parametrize(
    ("terms", "message"),
    [({"fun": max}, "built-in"), ({"mine": 1}, "functions"), ([max], "functions")],
)
def test_wrong_terms_are_refused(terms, message):
    with pytest.raises(UserError, match=message):
        make(terms=terms)


def test_a_term_without_a_weight_gets_a_warning():
    with pytest.warns(UserWarning, match="'mine' is not in `weights`"):
        make(terms={"mine": max})
