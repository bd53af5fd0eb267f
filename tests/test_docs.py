import re
import runpy
from pathlib import Path

import pytest

import workbench
from helpers import ROOT
from workbench.config.files import read_file
from workbench.config.plan import make_plan
from workbench.config.settings import nested
from workbench.discovery.registry import installed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def block(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_current(page):
    text = page.read_text()
    assert runpy.run_path(ROOT / "docs/update_tables.py")["updated"](text) == text, "make docs"


def without_code(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", without_code(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", without_code(page)):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            yield f"{target}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert not list(broken_links(page))


def test_a_link_to_a_missing_page_or_heading_is_found():
    Path("a.md").write_text("# The `x` way\n[1](#the-x-way) [2](#no) [3](a.md#nor) [4](b.md)")
    assert list(broken_links(Path("a.md"))) == ["#no", "a.md#nor", "b.md#"]


def test_the_sample_files_are_valid():
    Path("run.toml").write_text(block("configuration.md", "toml"))
    assert make_plan(nested(read_file(Path("run.toml"))), installed()).config.budget == 300_000
    Path("sweep.toml").write_text(block("experiments.md", "toml"))
    assert len(workbench.sweep("sweep.toml", dry_run=True)) == 12


def test_plain_h5py_reads_a_checkpoint_as_the_docs_say(train):
    Path("runs").mkdir()
    Path(train("CartPole-v1", "ppo", 8, eval__every=8).path).rename("runs/my-run")
    names = {}
    exec(block("checkpoints.md", "python"), names)
    assert names["first_layer"].shape == (4, 64)
