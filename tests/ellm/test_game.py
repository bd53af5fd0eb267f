import crafter
import numpy as np
import pytest

import workbench
from workbench.testing import check_environment

# With the game's own reward and no embedding, these need no model.
PLAIN = {"env.reward": "game", "env.caption_size": 0}


@pytest.fixture
def scene():
    """A game in which the player faces what the test puts below him."""

    def make(thing, purpose="train", **settings):
        named = {f"env.{key}": value for key, value in settings.items()}
        env = workbench.make_env("ellm", PLAIN | named, purpose=purpose).unwrapped
        world, player = env._game._world, env._game.player
        for each in world.objects[1:]:
            world.remove(each)
        world._mat_map[20:44, 20:44] = world._mat_ids["grass"]
        below = player.pos + np.array([0, 1])
        if thing == "cow":
            world.add(cow := crafter.objects.Cow(world, below))
            cow.move = lambda direction: False
        else:
            world[below] = thing
        do(env, "do nothing")
        return env, player

    return make


def do(env, name):
    _, reward, _, _, info = env.step(env.action_names.index(name))
    return info["succeeded"], reward


@pytest.mark.slow
def test_the_caption_and_the_oracle(scene):
    env, player = scene("tree")
    assert env.caption() == "You see grass, tree. You face tree."
    assert env.sensible_actions() == ["chop tree", "chop grass"]
    player.inventory.update(food=8, energy=3, wood_pickaxe=1)
    do(env, "chop tree")
    held = "You have wood, wood pickaxe. You feel hungry, sleepy."
    assert env.caption() == f"You see grass. You face grass. {held}"
    assert env.sensible_actions() == ["sleep", "chop grass", "place table"]


def test_an_action_works_only_on_what_it_names(scene):
    env, player = scene("tree", actions="harder")
    assert len(env.action_names) == len(set(env.action_names)) == 139
    for nonsense in ("drink tree", "drink water", "make cow", "mine stone"):
        assert do(env, nonsense) == (False, 0)
    assert do(env, "chop tree") == (True, 1)
    assert player.inventory["wood"] == 1


@pytest.mark.parametrize(("rules", "blows", "wood"), [("ellm", 1, 1), ("stock", 3, 2)])
def test_both_sets_of_rules(scene, rules, blows, wood):
    env, player = scene("cow", rules=rules)
    assert [do(env, "eat cow")[0] for _ in range(blows)] == [False] * (blows - 1) + [True]
    player.inventory["wood"] = wood - 1
    assert not do(env, "place table")[0]
    player.inventory["wood"] += 1
    assert do(env, "place table")[0]
    assert player.inventory["wood"] == 0
    assert crafter.constants.place["table"]["uses"] == {"wood": 2}


def test_evaluation_counts_each_achievement_once_and_needs_no_goals(scene):
    env, _ = scene("water", "eval", reward="goals", goals="language_model", model="absent/model")
    assert [do(env, "drink water") for _ in range(2)] == [(True, 1), (True, 0)]


def test_a_seed_repeats_through_a_night_whether_or_not_it_is_drawn():
    def play(draw):
        env = workbench.make_env("ellm", PLAIN | {"env.steps": 330}).unwrapped
        env.render_mode, seen = "rgb_array", [env.reset(seed=5)[0]]
        for step, action in enumerate(np.random.default_rng(0).integers(27, size=330)):
            env._game.player.health = 9
            observation, _, terminated, truncated, _ = env.step(action)
            assert (terminated, truncated) == (False, step == 329)
            assert observation in env.observation_space
            seen.append(observation)
            if draw and step % 50 == 0:
                assert env.render().shape == (288, 288, 3)
        return np.array(seen), env._game.cells

    for first, second in zip(play(False), play(True), strict=True):
        assert (first == second).all()


@pytest.mark.slow
def test_it_keeps_the_contract():
    check_environment("ellm", PLAIN | {"env.steps": 30})
