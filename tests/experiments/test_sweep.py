import json
import signal
from concurrent.futures import Future
from pathlib import Path

import pytest

import workbench
from helpers import cli_json, closed_address, here, here_json, rows, start, wait_for
from toys import Counter
from workbench import UserError

TWELVE = """
seeds: 3
base: {env: CartPole-v1, budget: 1e3, eval.every: 0, checkpoint.every: 256, agent.hidden: [8]}
runs:
  - {agent: ppo, agent.epochs: 2}
  - agent: {name: dqn, update_burst: 1, update_every: 4, warmup: 200}
grid:
  agent.learning_rate: [3e-4, 1e-3]
"""
BASE = {"env": "CartPole-v1", "agent": "ppo", "budget": 10}


class Guarded(workbench.Environment):
    class Options(workbench.Options):
        key: workbench.Secret | None = None

    def make(self, purpose, render_mode=None):
        return Counter()


def results(runs):
    return [(run["summary"]["policy_sha256"], rows(run["path"])) for run in runs]


@pytest.mark.slow
def test_a_sweep_that_is_stopped_and_killed_ends_as_one_left_alone():
    Path("twelve.yaml").write_text(TWELVE)
    alone = here_json("sweep twelve.yaml --out alone --jobs 1")
    assert len({run["summary"]["policy_sha256"] for run in alone}) == 12
    assert {run["settings"]["agent"]["learning_rate"] for run in alone} == {0.0003, 0.001}

    for number, started in ((signal.SIGHUP, 3), (signal.SIGKILL, 7)):
        process = start("sweep twelve.yaml --jobs 2")
        wait_for(lambda n=started: len(list(Path().glob("runs/twelve/*/*/step-*512.h5"))) >= n)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode in (128 + number, -signal.SIGKILL)
    so_far = here_json("sweep twelve.yaml --dry-run")
    finished = [Path(r["path"], "checkpoints/last.h5") for r in so_far if r["status"] == "finished"]
    assert 0 < len(finished) < 12
    times = [path.stat().st_mtime_ns for path in finished]
    assert results(here_json("sweep twelve.yaml --jobs 3")) == results(alone)
    assert times == [path.stat().st_mtime_ns for path in finished]


@pytest.mark.slow
def test_a_sweep_needs_no_logger_plugin():
    Path("s.json").write_text(json.dumps({"base": BASE | {"agent": "random"}}))
    (run,) = cli_json("sweep s.json", env={"WORKBENCH_DISABLE": "loggers"})
    assert run["status"] == "finished"
    assert not list(Path(run["path"]).glob("metrics.*"))


@pytest.mark.slow
def test_a_run_that_began_under_other_presets_goes_on_with_them():
    (planned,) = workbench.sweep({"base": BASE}, "out", dry_run=True)
    workbench.run(out=planned.path, settings=planned.settings | {"agent.gamma": 0.5, "budget": 5})
    Path(planned.path, "failure.txt").touch()
    (run,) = workbench.sweep({"base": BASE}, "out")
    assert (run.status, run.summary.steps >= 10) == ("finished", True)
    assert workbench.load_run(run.path).config["agent"]["gamma"] == 0.5


def test_a_run_on_a_cluster_asks_for_its_device_which_the_driver_may_lack(monkeypatch):
    class Cluster:
        def __init__(self, *arguments):
            pass

        def submit(self, *job, device):
            future = Future()
            future.set_exception(workbench.RunError(f"asked for {device}"))
            return future

        def close(self, gently):
            pass

    monkeypatch.setattr("workbench.experiments.sweeping.RayExecutor", Cluster)
    (run,) = workbench.sweep({"base": BASE | {"device": "cuda:99"}}, "out", executor="ray")
    assert run.error == "asked for cuda:99"


@pytest.mark.slow
def test_a_failed_run_stops_no_other():
    base = {"env": "toys:Counter-v0", "agent": "random", "budget": 9, "eval.every": 0}
    Path("s.json").write_text(json.dumps({"base": base, "grid": {"env.kwargs.fails_at": [4, 99]}}))
    result = here("sweep s.json --jobs 1 --json", status=1)
    broken, whole = json.loads(result.stdout)
    assert (broken["status"], whole["status"]) == ("failed", "finished")
    assert "the toy broke" in broken["error"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"grid": {"agent.gamma": [0.9, 7]}}, "gamma=7.*Bad agent.gamma"),
        ({"grid": {"agent": ["ppo", "td3"]}}, "td3 cannot handle"),
        ({"grid": {"env": ["CartPole-v1", "CartPol-v1"]}}, "Did you mean 'CartPole-v1'"),
        ({"grid": {"agent.gamma": 0.9}}, "give a list"),
        ({"grid": {"budget": list(range(1, 200))}, "seeds": "1e9"}, "limit of 10,000"),
        ({"seed": 3}, "Did you mean 'seeds'"),
        ({"seeds": 0}, "Bad seeds"),
    ],
)
def test_everything_is_checked_before_the_first_run(spec, message):
    with pytest.raises(UserError, match=message):
        workbench.sweep({"base": BASE} | spec, "out")
    assert not list(Path().iterdir())


def test_values_stay_text_in_folder_names_and_an_edit_reuses_no_run():
    spec = {"base": BASE, "grid": {"loggers.mlflow.experiment": ["../../x", "..\\..\\x"]}}
    paths = [Path(run.path) for run in workbench.sweep(spec, "out", dry_run=True)]
    assert len(set(paths)) == 2
    assert all(path.parent == Path("out") for path in paths)
    edited = workbench.sweep(spec, "out", dry_run=True, settings={"budget": 11})
    assert not {Path(run.path) for run in edited} & set(paths)
    assert not list(Path().iterdir())


def test_a_script_can_sweep_its_own_environment():
    spec = {"base": {"agent": "random", "budget": 5}, "seeds": [7]}
    (run,) = workbench.sweep(spec, "out", env=lambda: Counter(length=5))
    assert run.summary.eval_return == 5


def test_a_secret_is_not_shown_or_hashed_so_a_new_token_continues_a_sweep():
    def planned(token, **spec):
        uri = f"http://me:{token}@{closed_address()}/?token={token}"
        base = BASE | {"agent": "random", "env": "script:Guarded", "env.key": token}
        spec = {"base": base, "runs": [{"loggers.mlflow.uri": uri}]} | spec
        return workbench.sweep(spec, "out", dry_run=True, env=Guarded)

    assert "SECRET" not in repr(first := planned("SECRET-1"))
    assert planned("SECRET-2") == first
    with pytest.raises(UserError, match=r"differ only in the secret env\.key"):
        planned("SECRET-1", grid={"env.key": ["SECRET-1", "SECRET-2"]})
    with pytest.raises(UserError, match="gama") as refusal:
        planned("SECRET-1", grid={"env.key": ["SECRET-1"], "agent.gama": [1]})
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"agent": "random"}, "agent= would go unused"),
        ({"env": Counter}, "env= would go unused"),
        ({"address": closed_address()}, "needs --executor ray"),
    ],
)
def test_no_argument_is_ignored(keys, message):
    with pytest.raises(UserError, match=message):
        workbench.sweep({"base": BASE}, "out", **keys)


def test_a_setting_over_an_axis_repeats_no_run():
    spec = {"base": BASE, "grid": {"agent.gamma": [0.5, 0.6]}, "seeds": 2}
    runs = workbench.sweep(spec, "out", dry_run=True, settings={"agent.gamma": 0.7})
    assert [run.settings["agent"]["gamma"] for run in runs] == [0.7, 0.7]
