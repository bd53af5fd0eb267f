import contextlib
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench import UserError
from workbench.config.files import read_file
from workbench.config.plan import make_plan
from workbench.config.settings import nested, parse_assignment
from workbench.config.syntax import parse_toml
from workbench.core.quantities import parse_count, parse_duration
from workbench.core.state import leaves
from workbench.discovery.registry import installed

FILES = {
    "a.toml": 'env = "olgen"\nbudget = 1e6\n[agent]\nname = "sac"\nlearning_rate = 3e-4\n',
    "a.yaml": "env: olgen\nbudget: 1e6\nagent:\n  name: sac\n  learning_rate: 3e-4\n",
    "a.json": '{"env": "olgen", "budget": 1e6, "agent": "sac", "agent.learning_rate": 3e-4}',
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.text("a1k.", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("a"), inner, max_size=1),
    max_leaves=3,
)


def plan(**settings):
    return make_plan(nested({"env": "olgen", "agent": "sac", "budget": 1} | settings), installed())


@pytest.mark.parametrize("text", ["1e6", "1000k", "1M", "1_000_000", "0.001B", 1e6, "1.0E+6"])
def test_counts(text):
    assert parse_count(text) == 1_000_000


@pytest.mark.parametrize("text", ["1.5", "-3", "", "k", "1,000", "nan", "1e999", "1e30", True])
def test_what_is_not_a_count(text):
    with pytest.raises(ValueError, match="not a count"):
        parse_count(text)


@pytest.mark.slow
@given(st.integers(0, 2**63 - 1))
def test_every_count_reads_back(count):
    assert parse_count(f"{count:_}") == count


@given(st.text("0123456789_.eE+-kMB ", max_size=10))
def test_any_count_is_read_as_a_whole_number_or_refused(text):
    with contextlib.suppress(ValueError):
        count = parse_count(text)
        assert type(count) is int
        assert parse_count(str(count)) == count >= 0


@given(
    st.sampled_from([".toml", ".yaml", ".json"]),
    st.lists(
        st.sampled_from([*"[]{}=:,.'\"-*& \n", "env", "agent", "sac", "budget", "1e3", "eval"])
    ),
)
def test_any_file_is_planned_or_refused(suffix, pieces):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(UserError):
        Path(folder, f"a{suffix}").write_text("".join(pieces))
        assert plan(**read_file(Path(folder, f"a{suffix}"))).config.budget >= 1


@given(st.sampled_from([key for key, _ in leaves(plan().settings())]), VALUES)
def test_any_value_of_any_setting_is_refused_or_survives_being_saved(key, value):
    try:
        first = plan(**{key: value})
    except UserError:
        return
    assert repr(make_plan(nested(parse_toml(first.toml())), installed()).settings()) == repr(
        first.settings()
    )


def test_durations():
    assert [parse_duration(text) for text in (90, "2h", "1h 30m", "0.5s")] == [90, 7200, 5400, 0.5]
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration("2 weeks")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_format_gives_the_same_numbers(name, encoding):
    Path(name).write_text(FILES[name], encoding, newline="\r\n")
    assert nested(read_file(Path(name))) == {
        "env": {"name": "olgen"},
        "budget": 1_000_000,
        "agent": {"name": "sac", "learning_rate": 0.0003},
    }


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3e-4", 0.0003),
        ("1e6", 1_000_000),
        ("[64,64]", [64, 64]),
        ("[a:B, 1e-3]", ["a:B", 0.001]),
        ("{a=1}", {"a": 1}),
        ("{a: 1}", {"a": 1}),
        ("False", False),
        ("null", None),
        ("no", "no"),
        ("2026-01-02", "2026-01-02"),
        ("my: dir #1/a=b.npy", "my: dir #1/a=b.npy"),
    ],
)
def test_set_values(text, value):
    assert parse_assignment(f"key={text}") == ("key", value)


@given(st.text("ab1e.-_=[]{}:,'\"#&*!| \n", max_size=12))
def test_any_assignment_is_read_or_refused(text):
    try:
        key, _ = parse_assignment(f"key={text}")
    except UserError:
        assert text.strip()[0] in "[{'\""
    else:
        assert key == "key"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "seed: 1\nseed: 2", "duplicate key"),
        ("a.json", '{"seed": 1, "seed": 2}', "given twice"),
        ("a.toml", "seed = \n", "line 1"),
        ("a.toml", "a = 1\nseed =\xa01", r"line 2.*'seed =\\xa01'"),
        ("a.yaml", "budget:\xa01\nseed: 1", "no-break space in line 1"),
        ("a.yaml", "- 1", "table of settings"),
        ("a.yaml", "a: !!python/object/apply:os.getcwd []", "constructor"),
        ("a.yaml", "a: &a [*a]", "nested too deeply"),
        ("a.ini", "", "must end in"),
    ],
)
def test_bad_files_are_refused(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(UserError, match=message):
        read_file(Path(name))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agent.gama": 1}, "no setting 'agent.gama'. Did you mean 'agent.gamma'?"),
        ({"eval.episode": 1}, "Did you mean 'eval.episodes'?"),
        ({"agnet.gamma": 1}, "Did you mean 'agent'?"),
        ({"agent": "SAC"}, "Did you mean 'sac'?"),
        ({"loggers": ["cvs"]}, "Did you mean 'csv'?"),
        ({"env.task": "maze"}, "'multifacet' or 'puzzle'"),
        ({"agent.gamma": 2}, "Bad agent.gamma"),
        ({"agent.hidden": [0], "agent.policy": "gaussian"}, "Bad agent.hidden.0"),
        ({"eval": 3}, "should be a table"),
        ({"budget": 0}, "Bad budget"),
    ],
)
def test_mistakes_say_what_is_right(settings, message):
    with pytest.raises(UserError, match=re.escape(message)):
        plan(**settings)


def test_presets_lie_between_defaults_and_the_users_settings():
    assert plan(preset=False).agent.options.gamma == 0.99
    assert plan().agent.options.gamma not in (0.99, 0.8)
    assert plan(**{"agent.gamma": 0.8}).agent.options.gamma == 0.8


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"agent": "a2c"}, "nearest is 'ppo'"),
        ({"agent": "ppo", "agent.ent_coef": 0}, "'agent.entropy_weight'"),
        ({"agent": "sac", "agent.ent_coef": 0}, "'agent.temperature'"),
        ({"agent": "sac", "agent.learning_starts": 0}, "'agent.warmup'"),
        ({"agent": "sac", "agent.gradient_steps": 1}, "agent.update_every"),
        ({"agent": "ppo", "agent.n_steps": 1}, "'agent.rollout'"),
        ({"agent": "ppo", "agent.learning_starts": 1}, "Choose from"),
        ({"agent": "ppo", "n_envs": 1}, "'num_envs'"),
    ],
)
def test_a_name_from_stable_baselines_leads_to_ours(settings, hint):
    with pytest.raises(UserError, match=hint):
        make_plan(nested({"env": "Pendulum-v1", "budget": 1} | settings), installed())
