"""Windows, as its documentation has it: with what it lacks taken away."""

import os
import signal
from pathlib import Path

import pytest

import workbench
from toys import Counter
from workbench import RunError
from workbench.storage import atomic


def test_a_run_stops_and_resumes_without_posix_signals(train, monkeypatch, tmp_path):
    for module, name in [(signal, "SIGHUP"), (signal, "SIGKILL"), (os, "killpg"), (os, "setpgid")]:
        monkeypatch.delattr(module, name)

    class CtrlC(workbench.Logger):
        def handle(self, event):
            if isinstance(event, workbench.EpisodeScored) and event.step == 6:
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(workbench.Interrupted):
        train(Counter, "random", 12, loggers=[CtrlC])
    assert workbench.inspect(tmp_path / "run0").steps == 6
    summary = workbench.resume(tmp_path / "run0", env=Counter, loggers=[CtrlC])
    assert (summary.steps, "metrics.csv" in summary.outputs.values()) == (12, True)


@pytest.fixture
def hold_last(monkeypatch):
    """Makes that many attempts to replace last.h5 fail, as they do while a reader has it open."""
    refusals = []

    def replace(source, target, usual=Path.replace):
        if Path(target).name == "last.h5" and refusals:
            raise refusals.pop()
        return usual(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(atomic, "_SECONDS_BETWEEN_TRIES", 0)
    return lambda count: refusals.extend(PermissionError(13, "denied") for _ in range(count))


@pytest.mark.parametrize(("attempts", "warns"), [(3, False), (60, True)])
def test_a_reader_of_last_h5_stops_no_training(train, hold_last, caplog, attempts, warns):
    hold_last(attempts)
    assert workbench.inspect(train(Counter, "random", 9).path).steps == 9
    assert ("may have it open" in caplog.text) == warns


def test_a_last_save_that_cannot_replace_its_file_is_kept_beside_it(train, hold_last, tmp_path):
    hold_last(1000)
    with pytest.raises(RunError, match=r"last\.h5\.new"):
        train(Counter, "random", 9)
    assert workbench.inspect(tmp_path / "run0/checkpoints/last.h5.new").steps == 9
