"""Listing runs, looking at a live one, data frames and callbacks."""

import json
import time
from pathlib import Path

import pytest

import workbench
from helpers import invoke
from toys import Counter


def test_runs_are_listed_with_live_ones_at_their_present_step(train, tmp_path, caplog):
    train("CartPole-v1", "random", 30, seed=7, eval__every=30)
    Path(train(Counter, "random", 3).path, "checkpoints/last.h5").write_bytes(b"cut")
    seen = []

    def look(event, run):
        if isinstance(event, workbench.Trained):
            time.sleep(0.3)  # for a heartbeat to follow
            seen.append((event.step, workbench.inspect(run.folder).steps))
            if event.step == 30:
                seen.append(json.loads(invoke(f"runs {tmp_path} --json")))
                run.stop()

    train(Counter, "random", 100, log_every=10, loggers=[look])
    *steps, (finished, live) = seen
    assert steps == [(10, 0), (20, 10), (30, 20)]
    assert (finished["seed"], finished["status"], finished["score"]) == (
        7,
        "finished",
        finished["eval_return"],
    )
    assert (live["status"], live["steps"], live["score"]) == ("running", 20, 3)
    assert "run1 is left out" in caplog.text
    assert invoke(f"runs {tmp_path}").splitlines()[2].split()[1:] == [
        *("script:Counter", "random", "0", "finished", "30", "30%", "3.00")
    ]


def test_an_empty_folder_has_no_runs_and_a_missing_one_is_refused():
    assert json.loads(invoke("runs . --json")) == []
    with pytest.raises(workbench.UserError, match="no folder"):
        invoke("runs")


def test_a_data_frame_has_a_column_for_each_setting_that_differs(train, tmp_path):
    for seed, hidden in ((0, [4]), (1, [4]), (1, [4, 4])):
        train("CartPole-v1", "ppo", 8, seed=seed, agent__hidden=hidden, eval__every=8)
    frame = workbench.load_metrics(tmp_path, kind="eval")
    assert set(frame.columns[-3:]) == {"mean_length", "seed", "agent.hidden"}
    assert frame.groupby("agent.hidden")["seed"].sum().to_dict() == {"[4]": 1, "[4, 4]": 1}


def test_functions_are_callbacks_and_resume(train):
    one, other = [], []
    callbacks = [lambda event: one.append(event.step), lambda event: other.append(event.step)]
    summary = train("CartPole-v1", "random", 10, loggers=callbacks)
    workbench.resume(summary.path, 20, loggers=callbacks)
    assert one == other
    assert (one[0], one[-1]) == (0, 20)
    train(Counter, "random", 3, loggers=one.append)
    assert isinstance(one[-1], workbench.Stopped)
    with pytest.raises(workbench.UserError, match=r"takes \(event\)"):
        train(Counter, "random", 3, loggers=[lambda: None])
