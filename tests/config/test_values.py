"""A setting reaches its constructor as it was written, and config.toml gives it back."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

import workbench
from helpers import invoke, rows
from toys import Counter
from workbench import UserError
from workbench.config.files import read_file
from workbench.config.plan import make_plan
from workbench.config.settings import merged, nested, parse_settings
from workbench.discovery.registry import installed

BASE = {"env": {"name": "CartPole-v1"}, "agent": {"name": "random"}, "budget": 1}
TRICKY = st.sampled_from(["", "null", "1e3", "no", "a.b", "~", "$null", "$tuple", "name", "007"])
TEXT = TRICKY | st.text(st.characters(codec="utf-8", exclude_categories=["C", "Z"]), max_size=4)
SCALARS = st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | TEXT


def trees(leaves, keys=TEXT, *more):
    def branches(inner):
        others = (branch(inner) for branch in more)
        return st.one_of(
            st.lists(inner, max_size=3), st.dictionaries(keys, inner, max_size=3), *others
        )

    return st.recursive(leaves, branches, max_leaves=6)


def ordered(value):
    """Text that tells 1, 1.0 and True apart, and lists from tuples, but no orders of keys."""
    if isinstance(value, dict):
        return f"{{{sorted((repr(key), ordered(each)) for key, each in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"{type(value).__name__}{[ordered(each) for each in value]}"
    return f"{type(value).__name__} {value!r}"


def placed(value):
    kwargs = {"kwargs": {"x": value}}
    return {"env": kwargs, "wrappers": [{"name": "TimeLimit"} | kwargs], "eval": {"env": kwargs}}


def assert_arrives_and_survives(settings, value):
    plan = make_plan(merged(BASE, settings), installed())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.toml").write_bytes(plan.toml().encode())
        again = make_plan(nested(read_file(f"{folder}/config.toml")), installed())
    for each in (plan, again):
        for kwargs in (each.env.options, each.eval_env.options, each.config.wrappers[0]):
            assert ordered(kwargs.kwargs["x"]) == ordered(value)


ARRAYS = st.lists(st.floats(width=32), max_size=2).map(lambda each: np.array(each, np.float32))
PYTHON = trees(
    SCALARS | st.none() | st.dates() | ARRAYS | st.just(Path("a/b")),
    TEXT | st.integers(0, 3),
    lambda inner: st.lists(inner, max_size=2).map(tuple),
)


@pytest.mark.slow
@given(PYTHON)
def test_any_value_from_python(value):
    assert_arrives_and_survives(nested(placed(value)), value)


def write_yaml(document, path):
    YAML(typ="safe", pure=True).dump(document, path)


FORMATS = {
    "json": (trees(SCALARS | st.none()), lambda d, path: path.write_text(json.dumps(d))),
    "yaml": (trees(SCALARS | st.none() | st.dates(), TEXT | st.integers(0, 3)), write_yaml),
    # In TOML a key with a dollar sign is one of our tags.
    "toml": (
        trees(SCALARS | st.dates(), TEXT.filter(lambda key: "$" not in key)),
        lambda d, path: path.write_bytes(tomli_w.dumps(d).encode()),
    ),
}


@pytest.mark.parametrize("suffix", FORMATS)
@given(data=st.data())
def test_any_value_from_a_file(suffix, data):
    values, write = FORMATS[suffix]
    value = data.draw(values)
    with tempfile.TemporaryDirectory() as folder:
        write(placed(value), path := Path(folder, f"a.{suffix}"))
        assert_arrives_and_survives(nested(read_file(path)), value)


FINITE = st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@given(trees(FINITE | st.none() | TEXT))
def test_any_value_from_set(value):
    text = json.dumps(value, ensure_ascii=False)
    assignments = [f"env.kwargs.x={text}", f"eval.env.kwargs.x={text}"]
    assignments += [f'wrappers=[{{"name": "TimeLimit", "kwargs": {{"x": {text}}}}}]']
    assert_arrives_and_survives(parse_settings(assignments), value)


def test_what_no_file_could_repeat_is_refused(train):
    with pytest.raises(UserError, match="no file could repeat"):
        train("CartPole-v1", "random", 1, env__kwargs={"x": object()})


def test_a_null_argument_repeats_from_the_file(train):
    first = train("FrozenLake-v1", "random", 5, env__kwargs={"map_name": None})
    again = workbench.run(config=f"{first.path}/config.toml", out="again")
    for run in (first, again):
        view = workbench.load_run(run.path)
        assert view.config["env"]["kwargs"] == {"map_name": None}
        assert view.make_env().observation_space.n == 64


def test_a_plugins_null_and_tuple_reach_it_again_from_the_file_and_on_a_resume(train):
    seen = []

    class Plugin(workbench.Environment):
        class Options(workbench.Options):
            limit: int | None = 5
            extra: dict[str, Any] = {}  # noqa: RUF012

        def make(self, purpose, render_mode=None):
            seen.append((self.options.limit, self.options.extra))
            return Counter()

    first = train(Plugin, "random", 3, env__limit=None, env__extra={"shape": (1, 2)})
    workbench.run(Plugin, config=f"{first.path}/config.toml", out="again")
    workbench.resume(first.path, 6, env=Plugin)
    assert seen == [(None, {"shape": (1, 2)})] * 3


@pytest.mark.parametrize(
    "flags",
    [
        "--budget 100.000",
        "--budget 100,000",
        "--set budget=100.000",
        "--config dotted.toml",
        "--config dotted.yaml",
        "--config dotted.json",
        "--budget 9 --checkpoint-at 10,000",
        "--budget 9 --checkpoint-at 2,500",
        "--budget 9 --checkpoint-at 5,1.000",
        "--budget 9 --set checkpoint.at=[10,000]",
        "--budget 9 --eval-every 1.000",
        "--budget 9 --set agent.hidden=[1,024]",
    ],
)
def test_a_separator_that_may_mark_thousands_is_refused(flags):
    Path("dotted.toml").write_text("budget = 100.000")
    Path("dotted.yaml").write_text("budget: 100.000")
    Path("dotted.json").write_text('{"budget": 100.000}')
    with pytest.raises(UserError, match="ambiguous"):
        invoke(f"run --env CartPole-v1 --agent ppo {flags}")


@pytest.mark.slow
def test_a_quoted_tilde_is_home_in_every_command(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    home.mkdir()
    base = {"env": "CartPole-v1", "agent": "random", "budget": 20, "eval.episodes": 1}
    (home / "run.json").write_text(json.dumps(base))
    (home / "sweep.json").write_text(json.dumps({"base": base}))
    invoke("run --config ~/run.json --out ~/run")
    invoke("run --config ~/run.json --out ~/second --seed 1 --init-from ~/run")
    invoke("resume ~/run --budget 30")
    assert json.loads(invoke("inspect ~/run/checkpoints/last.h5 --json"))["steps"] == 30
    invoke("eval ~/run --video ~/a.gif")
    invoke("compare ~/run --csv ~/a.csv --out ~/a.html")
    assert str(home / "sweep") in invoke("sweep ~/sweep.json --out ~/sweep --dry-run")
    assert len(workbench.load_metrics("~/run")) == len(rows(home / "run"))
    assert {path.suffix for path in home.glob("a.*")} == {".gif", ".csv", ".html"}
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_an_id_with_no_version_gets_the_presets_of_the_whole_id():
    short, whole = (
        make_plan(nested({"env": env, "agent": "ppo", "budget": 1}), installed()).settings()
        for env in ("CartPole", "CartPole-v1")
    )
    plain = nested({"env": "CartPole-v1", "agent": "ppo", "budget": 1, "preset": False})
    assert short == whole != make_plan(plain, installed()).settings()
