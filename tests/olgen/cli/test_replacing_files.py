"""No command loses a user's file, or another command's."""

from pathlib import Path

import pytest

import workbench
from helpers import invoke
from workbench import UserError


def test_generate_is_refused_a_folder_that_another_is_writing_to(designer_run):
    command = f"olgen generate {designer_run} --levels 1 --steps 1 --out made"
    with workbench.holding("made"), pytest.raises(UserError, match="Another process"):
        invoke(command)
    invoke(command)
    assert [path.name for path in Path("made").iterdir()] == ["level-001.txt"]


def test_generate_does_not_ignore_a_legend(designer_run):
    with pytest.raises(UserError, match="--legend says how to read --after"):
        invoke(f"olgen generate {designer_run} --levels 1 --legend mariogan --out made")


@pytest.mark.slow
def test_a_map_that_was_not_named_takes_a_free_name(train):
    run = train("olgen", "map-elites", 8, agent__population=8, loggers__levels=False).path
    Path("map.png").write_text("mine")
    assert "map-2.png" in invoke(f"olgen map {run}")
    assert Path("map.png").read_text() == "mine"
    with pytest.raises(UserError, match="a run's file"):
        invoke(f"olgen map {run} --out {run}/map.png")
