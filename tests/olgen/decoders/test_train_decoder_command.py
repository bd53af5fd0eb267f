import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from levels import flat
from workbench import UserError, write_state
from workbench.core import progress
from workbench_olgen import write_level
from workbench_olgen.games.platformer.cli import survey, train_decoder
from workbench_olgen.games.platformer.decoders.decoder import load_decoder


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(survey, "_SURVEYED_LEVELS", 2)
    monkeypatch.setattr(survey.variety, "KINDS_SEGMENTS", 4)
    level = flat(32)
    level[10, 3:6], level[13, 8], level[11:14, 20] = ord("X"), ord("G"), ord("|")
    write_level(level, "level.txt")

    def run(*flags):
        words = ["level.txt", "--out", "mine.h5", "--updates", "10", "--json", *flags]
        return CliRunner().invoke(train_decoder.command, words, catch_exceptions=False)

    return run


@pytest.mark.slow
def test_it_says_what_it_rewrites_and_shows_progress_with_no_terminal(run, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_A_LINE", 0)
    result = run()
    rewritten = {tuple(each.values()) for each in json.loads(result.stdout)["rewritten"]}
    assert rewritten == {("X", "#", 3), ("|", "-", 3), ("G", "g", 1)}
    assert "3 'X' as '#'" in result.stderr
    assert "50%" in result.stderr


@pytest.mark.slow
def test_it_replaces_only_a_decoder_unless_forced(run):
    write_state(Path("mine.h5"), "notes", {"kept": np.arange(3)})
    before = Path("mine.h5").read_bytes()
    with pytest.raises(UserError, match="another kind"):
        run()
    assert Path("mine.h5").read_bytes() == before
    run("--force")
    assert json.loads(run().stdout)["samples"] == "mine-2.png"
    assert load_decoder(Path("mine.h5")).blocks is not None
