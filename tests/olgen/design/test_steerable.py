import runpy
import sys

import numpy as np
import onnxruntime
import pytest

import workbench
from helpers import ROOT
from workbench_olgen.game.differences import distinct
from workbench_olgen.games.platformer.files.text import parse_level
from workbench_olgen.games.platformer.geometry import split_segments
from workbench_olgen.games.platformer.scoring import content


@pytest.fixture(scope="module")
def steerable(designer_run, tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "designer.onnx"
    workbench.export(designer_run, path, steerable=True, opset=15)
    return path


def test_the_example_gets_an_easy_to_hard_level_from_onnx_alone(steerable, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["onnx_levels.py", str(steerable)])
    runpy.run_path(ROOT / "examples/olgen/onnx_levels.py")
    segments = split_segments(parse_level(capsys.readouterr().out))
    assert np.abs(content.difficulty(segments) - np.linspace(0, 0.6, 26)).mean() < 0.05
    assert len(distinct(segments, 8)) == 26


@pytest.mark.slow
def test_the_file_describes_itself_and_its_noise_and_bans_work(steerable):
    session = onnxruntime.InferenceSession(steerable)
    described = session.get_modelmeta().custom_metadata_map
    assert all(each.name in described for each in session.get_inputs() + session.get_outputs())
    without = np.zeros((50, 8), np.float32)
    without[:, described["without"].split("each of ")[1].split(", ").index("pipes")] = 1
    inputs = {
        "observation": np.zeros((50, 100), np.float32),
        "noise": np.linspace(0, 1, 50, dtype=np.float32),
        "controls": np.full((50, 5), -1, np.float32),
        "without": without,
        "recent": np.full((50, 50), -1),
    }
    segments, indices = session.run(["segment", "index"], inputs)
    assert len(set(indices)) > 30
    assert not content.CONTENT["pipes"](segments).any()


def test_the_plain_export_keeps_its_inputs_and_outputs(designer_run):
    workbench.export(designer_run, "plain.onnx")
    session, run = onnxruntime.InferenceSession("plain.onnx"), workbench.load_run(designer_run)
    observation = run.make_env().reset(seed=0)[0]
    action, segment = session.run(["action", "segment"], {"observation": observation[None]})
    assert None not in run.environment.repertoire.find(action)
    assert (segment[0] == run.environment.source.segments(action)[0]).all()


def test_a_run_with_no_repertoire_cannot_be_steered(gaussian_run):
    with pytest.raises(workbench.UserError, match="no repertoire"):
        workbench.export(gaussian_run, "designer.onnx", steerable=True)
