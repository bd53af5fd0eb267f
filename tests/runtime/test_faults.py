"""Signals, kills and failures, with real processes."""

import ctypes
import io
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import workbench
from digesting import Digesting
from helpers import (
    ROOT,
    SMALL,
    cli,
    cli_json,
    here,
    here_json,
    is_alive,
    refusal,
    rows,
    start,
    wait_for,
)
from toys import Counter, Late
from workbench import RunError
from workbench.workers.executors import LocalExecutor

LONG = "run --env CartPole-v1 --agent ppo --budget 10k --set agent.epochs=1 --eval-every 0"


@pytest.fixture
def toy_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_FOLDER", str(tmp_path))
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_worker_and_a_run_that_resumes(toy_folder, train, number):
    settings = {"env.late": True, "horizon": 1000, "eval.every": 0, "agent.warmup": 100}
    script = (
        "import toys, workbench\nfrom digesting import Digesting\n"
        f"workbench.run(toys.Late, Digesting, 1e9, out='run', workers=2, settings={settings})"
    )
    variables = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    process = subprocess.Popen([sys.executable, "-c", script], env=variables, process_group=0)
    wait_for(lambda: len(list(toy_folder.glob("pid-*"))) == 2)
    wait_for(lambda: workbench.inspect("run").updates > 0)
    workers = [int(path.name[4:]) for path in toy_folder.glob("pid-*")]
    os.killpg(process.pid, number)
    assert process.wait(60) != 0
    wait_for(lambda: not any(map(is_alive, workers)), seconds=20)

    stopped = workbench.inspect("run")
    assert stopped.status == "interrupted"
    assert stopped.stopped_by == (None if number == signal.SIGKILL else "signal")
    resumed = workbench.resume("run", stopped.steps + 205, env=Late, agent=Digesting)
    straight = train(Late, Digesting, resumed.steps, **settings)
    assert resumed.policy_sha256 == straight.policy_sha256
    assert rows("run", "episode") == rows(straight.path, "episode")


def test_ctrl_c_reports_the_saved_run():
    process = start("run --env CartPole-v1 --agent random --budget 1e9 --out run --json")
    wait_for(Path("run/checkpoints/last.h5").exists)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (130, "interrupted")
    assert "workbench resume run" in err
    assert "Traceback" not in err


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_run_outlives_its_pipes_and_a_signal_then_saves_it(number):
    flags = "--budget 1e9 --out run --set loggers.progress.interval=0 --eval-every 200"
    process = start(f"run --env CartPole-v1 --agent random {flags} --checkpoint-every 1000")
    assert "Training" in process.stderr.readline()
    process.stdout.close()
    process.stderr.close()
    steps = wait_for(lambda: workbench.inspect("run").steps)
    wait_for(lambda: workbench.inspect("run").steps > steps or process.poll())
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    assert workbench.inspect("run").stopped_by == "signal"


@pytest.mark.slow
def test_a_live_run_can_be_read_but_not_run_twice():
    process = start(
        "run --env CartPole-v1 --agent ppo --budget 1e9 --checkpoint-every 500 --out run"
    )
    try:
        wait_for(Path("run/checkpoints/step-000001000.h5").exists)
        assert here_json("inspect run")["status"] == "running"
        assert len(here_json("eval run --episodes 2")["returns"]) == 2
        assert all(workbench.inspect("run").steps >= 500 for _ in range(50))
        assert rows("run", "episode")[0]["episode"] == 1
        assert "Another process" in refusal("resume run")
    finally:
        process.kill()
        process.communicate()


@pytest.mark.slow
def test_a_kill_during_a_save_leaves_the_previous_checkpoint():
    expected = here_json(f"{LONG} --out straight")
    process = start(f"{LONG} --out run --checkpoint-every 256")
    wait_for(Path("run/checkpoints/step-000002048.h5").exists)

    def is_saving():
        return any(Path("run/checkpoints").glob(".partial-*"))

    while True:
        wait_for(is_saving)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        if is_saving():
            break
        process.send_signal(signal.SIGCONT)
    process.kill()
    process.communicate()
    assert (
        here_json("resume run --set checkpoint.every=0")["policy_sha256"]
        == expected["policy_sha256"]
    )
    assert rows("run") == rows("straight")
    assert len(Path("run/metrics.csv").read_text().splitlines()) == len(rows("run")) + 1


def test_a_run_with_no_checkpoint_yet_resumes_from_the_start(train):
    summary = train("CartPole-v1", "ppo", 300, checkpoint__every=0)
    before = rows(summary.path)
    Path(summary.path, "checkpoints/last.h5").unlink()
    assert workbench.inspect(summary.path).status == "interrupted"
    assert workbench.resume(summary.path).policy_sha256 == summary.policy_sha256
    assert rows(summary.path) == before


@pytest.mark.slow
@pytest.mark.parametrize("order", ["die", "hang"])
def test_a_lost_worker_changes_no_result(toy_folder, train, caplog, order):
    expected = train(Late, "sac", 300, env__late=True, lag=2, **SMALL)
    (toy_folder / f"order-{order}").touch()
    keys = SMALL | {"job_timeout": 6 if order == "hang" else 0}
    summary = train(Late, "sac", 300, env__late=True, lag=2, workers=2, **keys)
    assert "runs again" in caplog.text
    assert summary.policy_sha256 == expected.policy_sha256


def test_a_workers_start_is_no_part_of_its_first_jobs_time():
    def slow_to_build():
        time.sleep(2)
        return io.StringIO("ready")

    with closing(LocalExecutor(slow_to_build, 1, threads=1, timeout=1.5)) as executor:
        assert executor.submit(lambda resident: resident.getvalue()).result() == "ready"


@pytest.mark.slow
def test_a_job_that_always_kills_its_worker_fails_the_run(toy_folder, train):
    (toy_folder / "order-always-die").touch()
    with pytest.raises(RunError, match="3 times"):
        train(Late, "sac", 10, env__late=True, workers=1)


def test_an_exception_in_a_worker_shows_its_own_traceback(toy_folder, train):
    (toy_folder / "order-raise").touch()
    with pytest.raises(RunError, match=r'(?s)toys.py", line \d+, in score.*the scorer broke'):
        train(Late, "sac", 10, env__late=True, workers=1)


def test_an_environment_in_a_subprocess_is_found_and_shows_its_own_traceback(train):
    with pytest.raises(RunError, match=r'(?s)toys.py", line \d+, in step.*the toy broke'):
        train("toys:Counter-v0", "ppo", 10, vector="subprocess", env__kwargs={"fails_at": 5})


@pytest.mark.parametrize(
    ("kwargs", "message", "steps"),
    [("fails_at=25", "ZeroDivisionError: the toy broke", 20), ("reward='nan'", "reward of nan", 0)],
)
def test_a_failing_environment_leaves_the_last_checkpoint(kwargs, message, steps):
    flags = f"--budget 99 --checkpoint-every 10 --out run --set env.kwargs.{kwargs}"
    result = here(f"run --env toys:Counter-v0 --agent sac {flags}", status=1)
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert (workbench.inspect("run").status, workbench.inspect("run").steps) == ("failed", steps)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_loss_that_is_not_finite_fails_the_run(train):
    with pytest.raises(RunError, match=r"loss/\w+ became"):
        train(lambda: Counter(reward=1e30), "sac", 100, **SMALL)


def test_a_failing_logger_is_named(train):
    class Broken(workbench.Logger):
        def handle(self, event):
            if isinstance(event, workbench.EpisodeScored):
                raise KeyError("oops")

    with pytest.raises(RunError, match=r"logger 'script:Broken' failed.*oops"):
        train(Counter, "random", 10, loggers=[Broken])


@pytest.mark.slow
def test_a_save_that_does_not_fit_leaves_the_previous_one():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    flags = "--set agent.warmup=1e6 --checkpoint-every 2k --eval-every 0"
    agent = ["--agent", f"{ROOT}/tests/digesting.py:Digesting"]
    command = [*f"run --env Pendulum-v1 --budget 20k --out run {flags}".split(), *agent]
    assert "File too large" in cli(command, status=1, preexec_fn=limit_files).stderr
    assert 0 < workbench.inspect("run").steps < 20_000
    assert here_json("resume run --trust")["status"] == "finished"


def as_a_user_who_is_bound_by_permissions():
    """Root may write anywhere, unless it gives up that capability for the programs it starts."""
    drop_from_bounding_set, override_permissions = 24, 1
    if os.getuid() == 0 and ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions):
        raise PermissionError


@pytest.mark.slow
def test_a_read_only_run_can_be_read_and_is_not_harmed_by_a_resume(train):
    folder = Path(train("CartPole-v1", "ppo", 16).path)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    bound = {"preexec_fn": as_a_user_who_is_bound_by_permissions}
    assert cli_json(f"inspect {folder}", **bound)["status"] == "finished"
    assert cli_json(f"eval {folder}", **bound)["mean_return"] > 0
    assert "Cannot write" in refusal(f"resume {folder} --budget 99", **bound)
    assert "Cannot write" in refusal(f"{LONG} --out {folder}/inside", **bound)
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_read_only_install_with_no_cache_folder_trains_to_the_same_bits(train):
    shutil.copytree(
        ROOT / "plugins/workbench_agents",
        "install/workbench_agents",
        ignore=lambda *_: ["__pycache__"],
    )
    subprocess.run(["chmod", "-R", "a-w", "install"], check=True)
    home = str(Path("install").absolute())
    summary = cli_json(
        "run --env CartPole-v1 --agent ppo --budget 256",
        env={"PYTHONPATH": home, "HOME": home, "XDG_CACHE_HOME": home},
        preexec_fn=as_a_user_who_is_bound_by_permissions,
    )
    assert summary["policy_sha256"] == train("CartPole-v1", "ppo", 256).policy_sha256
    assert not list(Path("install").rglob("__pycache__"))
