"""`olgen search` on problems of our own, whose results are judged again here."""

import importlib
import json
import signal
import sys
import time
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import invoke, start
from workbench import UserError
from workbench_olgen.sources.search.matching import Matching

STAND_IN = Path(__file__).with_name("stand_in")
IMPOSSIBLE = {"flowers": 99}


@pytest.fixture(autouse=True)
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(STAND_IN)
    monkeypatch.setenv("GARDEN_LOG", str(Path("calls").absolute()))
    sys.modules.pop("pcg_benchmark", None)
    yield importlib.import_module("pcg_benchmark")
    del sys.modules["pcg_benchmark"]


def search(problem, requests, flags, out="out"):
    Path("requests.json").write_text(json.dumps(requests), "utf-8-sig")
    command = f"olgen search pcg:{problem} --requests requests.json --out {out} --json {flags}"
    return json.loads(invoke(command))


def proved(problem, requests, out="out"):
    """The requests that are filled, each by a content that passes in every way."""
    entries = json.loads(Path(out, "levels.json").read_text())
    infos = [problem.info(each["content"]) for each in entries]
    for entry, info in zip(entries, infos, strict=True):
        assert problem.quality(info) == 1
        assert problem.controlability(info, requests[entry["request"]]) == 1
    assert all(problem.diversity(*pair) == 1 for pair in permutations(infos, 2))
    met, unmet = [each["request"] for each in entries], Path(out, "unmet.json").read_text()
    assert sorted(met + json.loads(unmet)) == list(range(len(requests)))
    return met


@pytest.mark.slow
def test_it_meets_what_can_be_met_within_its_budget_and_lists_the_rest(benchmark):
    # Only 29 cells can be flowers, and two such beds would be all but equal.
    requests = [IMPOSSIBLE, *[{"flowers": 29}] * 2, *({"flowers": n} for n in range(6, 16))]
    result = search("garden-v0", requests, "--budget 2000 --workers 0")
    assert result["evaluations"] == Path("calls").stat().st_size == 2000
    assert result["met"] == len(proved(benchmark.Garden(), requests)) == 11
    assert result["unmet"] in ([0, 1], [0, 2])
    assert Image.open("out/sheet.png").width > 3 * 48


@pytest.mark.slow
def test_a_seed_decides_the_result_whatever_the_workers():
    requests, found = [IMPOSSIBLE, *[{"flowers": 12}] * 30], []
    for out, flags in enumerate(["--workers 0", "--workers 2", "--workers 0 --seed 1"]):
        assert search("garden-v0", requests, f"--budget 500 {flags}", out)["met"] > 2
        found.append(Path(f"{out}/levels.json").read_text())
    assert found[0] == found[1] != found[2]


def test_an_error_or_nan_costs_one_content_and_is_counted(benchmark):
    requests = [{"flowers": 12}] * 6
    result = search("faulty-v0", requests, "--budget 2000 --workers 0")
    assert len(proved(benchmark.FaultyGarden(), requests)) == 6
    assert min(result["failures"]["raised"], result["failures"]["nan"]) > 0
    assert result["stopped_by"] == "done"


@pytest.mark.slow
def test_so_does_a_hang_or_a_crash(benchmark):
    requests = [{"flowers": 12}]
    result = search("stuck-v0", requests, "--budget 1000 --workers 1 --timeout 3s")
    assert result["failures"] == {"raised": 0, "nan": 0, "lost": 2}
    assert result["evaluations"] == Path("calls").stat().st_size
    assert proved(benchmark.Garden(), requests) == [0]


def test_nested_contents_keep_their_form(benchmark):
    requests = [[3, 8], [3, 8], [5, 5]]
    result = search("fleet-v0", requests, "--budget 3000 --workers 0")
    assert proved(benchmark.Fleet(), requests) == [0, 1, 2]
    assert json.loads(Path("out/levels.json").read_text())[0]["content"]["sea"] == "north"
    assert "out/sheet.png" not in result["paths"]  # it cannot be drawn


def test_a_time_limit_ends_it_with_its_files(benchmark):
    requests = [IMPOSSIBLE, {"flowers": 12}]
    result = search("garden-v0", requests, "--budget 1e9 --workers 0 --time-limit 1s")
    assert result["stopped_by"] == "time_limit"
    assert result["met"] == len(proved(benchmark.Garden(), requests))


@pytest.mark.slow
def test_ctrl_c_loses_nothing(benchmark):
    requests = [IMPOSSIBLE, *[{"flowers": 12}] * 3]
    Path("requests.json").write_text(json.dumps(requests))
    command = "olgen search pcg:garden-v0 --requests requests.json --out out --budget 1e9"
    process = start(f"{command} --workers 1", {"PYTHONPATH": ":".join(sys.path)})
    while not (Path("calls").exists() and Path("calls").stat().st_size > 1000):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert "Met 3 of 4" in process.communicate(timeout=100)[0]
    assert process.returncode == 130
    assert proved(benchmark.Garden(), requests) == [1, 2, 3]
    assert Path("out/sheet.png").exists()


@pytest.mark.parametrize(
    ("problem", "requests", "flags", "message"),
    [
        ("gardn-v0", [], "", "garden-v0"),
        ("garden-v0", [], "", "a list of 1 to"),
        ("garden-v0", [IMPOSSIBLE], "--levels 3", "either --levels"),
        ("garden-v0", [IMPOSSIBLE, {"flower": 3}], "", "request 1: it must be a table of flowers"),
        ("garden-v0", [{"flowers": "3"}], "", "flowers must be a number"),
        ("garden-v0", [{"flowers": np.nan}], "", "flowers must be a number"),
        ("fleet-v0", [[3]], "", "a list of 2"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_made(problem, requests, flags, message):
    with pytest.raises(UserError, match=message):
        search(problem, requests, f"--budget 10 {flags}")
    assert not Path("out").exists()


def test_earlier_findings_are_never_replaced():
    command = "olgen search pcg:garden-v0 --levels 3 --budget 1000 --out out --workers 0"
    assert "Met 3 of 3" in invoke(command)
    with pytest.raises(UserError, match="already there"):
        invoke(command)


def test_a_missing_benchmark_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pcg_benchmark", None)
    with pytest.raises(UserError, match="not on PyPI"):
        invoke("olgen search pcg:zelda-v0 --levels 1 --budget 1 --out out")


def test_the_matching_is_as_large_as_any():
    rng = np.random.default_rng(0)
    for meets in rng.random((40, 6, 5)) < 0.3:
        matching = Matching(5)
        added = sum(matching.add(content, row) for content, row in enumerate(meets))
        held = [(c, request) for request, c in enumerate(matching.holders) if c is not None]
        assert all(meets[pair] for pair in held)
        best = meets[np.array([*permutations(range(6), 5)]), range(5)].sum(1).max()
        assert added == len({content for content, _ in held}) == best
