import csv
import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest

import workbench
from helpers import ROOT, contents, invoke
from toys import Counter
from workbench.experiments.estimates import bootstrap_interval, interquartile_mean
from workbench.experiments.groups import write_csv

MARKUP = "<script>document.write('$^$ ran')</script>"


@pytest.fixture
def runs(train, tmp_path):
    for seed in range(3):
        for length in (2, 5):
            options = {"seed": seed, "eval__every": 10, "log_every": 5, "workers": seed % 2}
            kwargs = {"length": length, "fails_at": MARKUP * (length == 5)}
            train("toys:Counter-v0", "random", 20, env__kwargs=kwargs, **options)
    return tmp_path


def test_the_estimates():
    assert interquartile_mean(np.array([100, 1, 2, 3, 4, 5, 6, -100])) == 3.5
    samples = np.random.default_rng(1).normal(10, 1, (30, 200))
    low, high = bootstrap_interval(samples)
    assert 0.88 < np.mean((low < 10) & (high > 10)) < 0.99


def test_runs_are_grouped_by_what_differs(runs):
    longer, shorter = workbench.compare(runs)
    assert (longer.settings["env.kwargs.length"], longer.scores, longer.iqm) == (5, [5, 5, 5], 5)
    assert shorter.label == "random env.kwargs.fails_at= env.kwargs.length=2"
    table = invoke(f"compare {runs} --csv table.csv")
    assert "2.00 to 2.00" in table
    with Path("table.csv").open() as file:
        assert [(row["runs"], row["iqm"]) for row in csv.DictReader(file)] == [
            ("3", "5.0"),
            ("3", "2.0"),
        ]


def test_a_copied_run_counts_once(runs, caplog):
    shutil.copytree(runs / "run0", runs / "copy")
    assert [len(group.runs) for group in workbench.compare(runs, runs / "run1")] == [3, 3]
    assert "counts once" in caplog.text


def test_a_damaged_run_is_named_and_the_rest_are_compared(runs, caplog):
    (runs / "run0/checkpoints/last.h5").write_bytes(b"cut")
    (runs / "run1/metrics.jsonl").write_text("kind;step\n")
    (runs / "run2/metrics.jsonl").write_text((runs / "run2/metrics.jsonl").read_text().rstrip())
    (runs / "run3/metrics.csv").write_text("kind;step\n", "utf-16")
    assert [len(group.runs) for group in workbench.compare(runs, report="report.html")] == [3, 2]
    assert re.findall(r"run\d/[\w/.]+\w", caplog.text) == [
        "run0/checkpoints/last.h5",
        "run1/metrics.jsonl",
    ]


@pytest.mark.slow
def test_the_environments_own_figures_stand_beside_the_score(train, tmp_path):
    class Varied(workbench.Environment):
        def make(self, purpose, render_mode=None):
            return Counter()

        def policy_metrics(self, run):
            return {"variety": 10.0 + run.config["seed"]}

    for seed in range(2):
        train(Varied, "random", 3, eval__every=3, seed=seed)
    header, row = invoke(f"compare {tmp_path} --csv table.csv").splitlines()[:2]
    assert header.index("variety") + len("variety") == row.index("10.50") + len("10.50")
    assert re.search(
        r"(?s)<th>variety</th>.*<td>10.50</td>.*variety against steps",
        Path("report.html").read_text(),
    )
    with Path("table.csv").open() as file:
        assert next(csv.DictReader(file))["variety"] == "10.5"
    (group,) = json.loads(invoke(f"compare {tmp_path} --json"))["groups"]
    assert group["policy_metrics"] == {"variety": 10.5}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out fig.pdf", "end in .html"),
        ("--csv a.xlsx", "end in .csv"),
        ("--out report.html", "another kind"),
    ],
)
def test_no_file_gets_a_false_name_and_no_users_page_is_replaced(flags, message):
    Path("report.html").write_text("mine")
    with pytest.raises(workbench.UserError, match=message):
        invoke(f"compare . {flags}")
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_a_label_is_no_formula_in_the_csv(train):
    (group,) = workbench.compare(train(Counter, "random", 3, eval__every=3).path)
    assert group.low is None
    write_csv([workbench.Group(**vars(group) | {"label": "=1+1"})], Path("table.csv"))
    assert "\n'=1+1," in Path("table.csv").read_text()


def test_metrics_load_into_a_data_frame_even_from_a_line_cut_short(runs):
    with (runs / "run0/metrics.jsonl").open("a") as file:
        file.write('{"kind": "ev')
    frame = workbench.load_metrics(runs, kind="eval")
    assert len(frame) == 12
    assert frame.groupby("run")["mean_return"].last().tolist() == [2, 5] * 3


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_in_a_browser_the_report_loads_its_pictures_and_shows_text_as_text(runs):
    workbench.compare(runs, report="report.html")
    page = Path("report.html").read_text()
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}
    probe = "onload = () => document.title = [...document.images].map(i => i.naturalWidth > 0)"
    Path("probed.html").write_text(f"{page}<script>{probe}</script>")
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += [
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    flags += [f"--user-data-dir={runs}/profile", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["chromium", *flags, "--dump-dom", (runs / "probed.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<title>true,true,true,true</title>" in shown
    assert "&lt;script&gt;document.write" in shown
    assert shown.count("<script>") == 1


def test_few_seeds_get_their_range(train, tmp_path):
    for seed in range(4):
        train("CartPole-v1", "random", 2, seed=seed, eval__every=2, eval__episodes=3)
    (group,) = workbench.compare(tmp_path)
    assert (group.low, group.high) == (min(group.scores), max(group.scores))
    assert re.match(r"CartPole-v1 +runs +interquartile mean +range ", invoke("compare ."))
    assert bootstrap_interval(np.array([1.0, 2, 3, 40])).tolist() == [1, 40]


@pytest.mark.slow
def test_outputs_replace_only_earlier_ones(train):
    train(Counter, "random", 3)
    mine = ["report.html", "Makefile", "results.csv"]
    for name in mine:
        Path(name).write_text("mine")
    before = contents("run0")
    for _ in range(2):
        assert "report-2.html" in invoke("compare . --csv table.csv")
    for flags in ("--csv run0/metrics.csv", "--out Makefile", "--csv results.csv"):
        with pytest.raises(workbench.UserError, match="--force"):
            invoke(f"compare . {flags}")
    assert {Path(name).read_text() for name in mine} == {"mine"}
    assert contents("run0") == before
    invoke("compare . --csv results.csv --force")
    assert Path("results.csv").read_text() == Path("table.csv").read_text()


def test_the_table_is_printed_where_no_report_can_be_written(train, monkeypatch, caplog):
    def refuse(*arguments):
        raise PermissionError(13, "Permission denied")

    train(Counter, "random", 3)
    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert "3.00" in invoke("compare run0")
    assert "Permission denied" in caplog.text


def test_forks_of_one_state_are_one_group_by_whatever_path(train):
    source = Path(train(Counter, "random", 3).path)
    shutil.copytree(source, "copy")
    for seed, path in enumerate([source, source / "checkpoints/last.h5", "copy"]):
        workbench.fork(path, 6, env=Counter, out=f"forks/{seed}", seed=seed)
    assert [len(group.runs) for group in workbench.compare("forks")] == [3]


@pytest.mark.parametrize("agent", ["dqn", "ppo", "sac", "cmaes"])
def test_a_run_of_the_first_release_joins_an_equal_new_one(agent):
    stored = ROOT / "tests/frozen/format-1" / agent
    settings = tomllib.loads((stored / "config.toml").read_text())
    workbench.run(settings=settings | {"seed": 99}, out="new")
    assert [len(group.runs) for group in workbench.compare(stored, "new")] == [2]


def test_a_training_return_is_not_pooled_with_evaluations(train, tmp_path):
    for seed, every in enumerate([3, 3, 0]):
        train(Counter, "random", 3, seed=seed, eval__every=every)
    groups = {group.method: len(group.runs) for group in workbench.compare(tmp_path)}
    assert groups == {"random": 2, "random score=training": 1}


def test_qd_scores_are_counted_from_one_offset():
    def measured(points):
        return -np.square(points).sum(1) - 1, points

    keys = {"measures": [(-3, 3, 6)] * 2, "settings": {"loggers.progress": False}}
    archives = [
        workbench.optimize(measured, [0, 0], "map-elites", 300, out=f"{n}", seed=n, **keys).archive
        for n in range(2)
    ]
    lowest, other = sorted(archive.offset for archive in archives)
    assert lowest < other
    expected = np.mean([(archive.objectives - lowest).sum() for archive in archives])
    (group,) = workbench.compare(".")
    assert group.policy_metrics["archive/qd_score"] == pytest.approx(expected)
