import time

import pytest

import workbench
from workbench.core import progress


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_UNSEEN", 0.2)
    monkeypatch.setattr(progress, "_SECONDS_A_LINE", 0.2)


def test_a_quick_job_shows_nothing_and_a_silent_slow_one_is_named(capsys):
    with workbench.progress("Quick", announce=False) as report:
        report(1)
    with workbench.progress("Slow", announce=False) as report:
        time.sleep(0.6)
        report(0.5, "half")
    assert capsys.readouterr() == ("", "Slow...\nSlow: 50%, half\n")


def test_a_bar_leaves_piped_output_alone_and_its_label_is_text(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with workbench.progress("[/bold] job") as report:
        report(0.5)
        print("result")
    out, err = capsys.readouterr()
    assert (out, "[/bold] job" in err, "50%" in err) == ("result\n", True, True)


def test_an_evaluation_counts_its_episodes(train, capsys, monkeypatch):
    run = train("CartPole-v1", "random", 10).path
    monkeypatch.setattr(progress, "_SECONDS_A_LINE", 0)
    workbench.evaluate(run, 4)
    assert "Evaluating: 75%" in capsys.readouterr().err
