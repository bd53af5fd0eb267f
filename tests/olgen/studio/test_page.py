"""The studio in headless Chromium."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
import pytmx
from PIL import Image
from playwright.sync_api import expect
from studio_driver import flat_level, level_desk

from workbench_olgen import Designer, read_level
from workbench_olgen.games.platformer.engine.grid import SKY
from workbench_olgen.games.platformer.files.text import parse_level


def assert_measured(studio, place, segment):
    text = studio.page.locator(".measures").nth(place).text_content()
    shown = dict(re.findall(r"([A-Z][a-z]+)([-.0-9]+)", text))
    assert float(shown.pop("Risk")) == pytest.approx(segment.risk, abs=0.0051)
    assert len(shown) == 8
    for name, value in shown.items():
        assert float(value) == pytest.approx(getattr(segment.measures, name.lower()), abs=0.0051)


def test_length_seed_controls_and_bans_give_the_designers_level(studio, designer):
    page = studio.page
    studio.assert_shown(1)
    studio.enter("Length", 25)
    studio.enter("Seed", 41)
    page.get_by_role("slider", name="Enemies value").fill("2")
    page.get_by_label("Leave out pipes").check()
    studio.settle()
    expected = designer.design(24, seed=41, controls={"enemies": 2}, without=["pipes"])
    assert studio.draft.text == expected.text
    expect(page.locator(".segment")).to_have_count(25)
    expect(page.locator("#verdict")).to_have_text("Can be finished")
    studio.assert_shown(1)

    page.get_by_label("Leave out enemies").check()
    expect(page.locator("#refusal")).to_contain_text("reachable range of enemies is 0 to 0")
    assert studio.draft.text == expected.text
    page.get_by_role("checkbox", name="Enemies", exact=True).uncheck()
    expect(studio.settle().page.locator("#refusal")).to_be_hidden()
    assert sum(each.measures.enemies + each.measures.pipes for each in studio.segments) == 0
    expect(page.locator("#curve-hint")).to_contain_text("every segment has 0 for enemies")

    studio.enter("Length", 5000)
    expect(page.locator("#error")).to_have_text("The length must be a whole number from 2 to 200.")
    expect(page.get_by_label("Length")).to_have_value("25")
    studio.press("Escape")
    expect(page.locator("#error")).to_be_hidden()


def test_the_level_follows_a_drawn_curve(studio):
    box = studio.box("#curve")
    left, right = box["x"] + 0.3 * box["width"], box["x"] + 0.93 * box["width"]
    studio.drag((left, box["y"] + box["height"] - 17), (right, box["y"] + 0.4 * box["height"]))
    curve = np.array(studio.draft.order.controls["difficulty"])
    assert len(curve) == 5
    assert (np.diff(curve) > 0.05).all()
    made = [each.measures.difficulty for each in studio.segments[1:]]
    assert np.abs(made - curve).mean() < 0.06
    expect(studio.page.locator("#chart circle")).to_have_count(5)

    studio.press("ArrowRight", "ArrowUp")
    assert np.sign(studio.draft.order.controls["difficulty"] - curve).tolist() == [0, 1, 0, 0, 0]
    studio.click("Peak")
    assert 100 < np.argmax(studio.draft.order.controls["difficulty"]) < 150
    studio.click("Clear")
    assert studio.draft.order.controls == {}


def test_scrolling_zooming_the_path_and_the_measures(studio, short_level):
    page, width = studio.page, studio.box(".segment")["width"]
    x, y = studio.cell(5, 20)
    studio.drag((x, y), (x - 200, y))
    assert studio.scrolled() == 200
    page.mouse.wheel(0, 100)
    page.wait_for_function("() => document.getElementById('stage').scrollLeft === 300")
    page.locator("#overview").click(position={"x": studio.box("#overview")["width"] - 2, "y": 9})
    expect(page.locator(".segment").last).to_be_in_viewport(ratio=0.99)
    studio.click("Zoom in")
    assert studio.box(".segment")["width"] > 1.2 * width
    studio.assert_shown(4)
    studio.press("-", "-", "-", "-")
    expect(page.locator("#segments")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 1024
    studio.press("0")
    assert studio.box(".segment")["width"] == width

    path, measures = page.locator("#path"), page.locator(".measures").nth(2)
    assert not path.get_attribute("d")
    expect(measures).to_be_hidden()
    studio.click("Solver's path")
    studio.click("Measures")
    expect(path).to_have_attribute("d", re.compile("L"))
    columns = [float(each) for each in re.findall("[ML]([^,]+)", path.get_attribute("d"))]
    assert columns == pytest.approx(short_level.solution.cells[:, 1], abs=0.006)
    expect(measures).to_be_visible()
    assert_measured(studio, 2, short_level.segments[2])


def test_locked_segments_stay_while_the_rest_are_designed_again(studio):
    before = studio.texts
    studio.click("Lock segment 2")
    studio.click("Lock segment 4")
    studio.click("Design the rest again")
    kept = [old == new for old, new in zip(before, studio.texts, strict=True)]
    assert kept == [False, True, False, True, False, False]
    expect(studio.page.locator("#lock-count")).to_have_text("2 segments locked")
    studio.enter("Length", 3)
    expect(studio.page.locator("#refusal")).to_contain_text("Segment 4 is locked")
    studio.click("Dismiss")
    expect(studio.page.locator("#refusal")).to_be_hidden()
    studio.enter("Length", 7)
    assert studio.texts[1:4:2] == before[1:4:2]
    assert ["F" in text for text in studio.texts] == [False] * 6 + [True]
    studio.click("Unlock all")
    expect(studio.page.locator(".segment.locked")).to_have_count(0)


def test_picking_a_proposal_and_a_segment_from_the_map(studio, designer, short_level):
    page, before = studio.page, studio.texts
    page.mouse.click(*studio.cell(5, 20))
    cards = page.locator("#proposals .card")
    proposals = designer.proposals(short_level.tiles, 1, 8)
    expect(cards).to_have_count(len(proposals))
    studio.press("s")
    expect(path := page.locator("#path")).not_to_have_attribute("d", "")
    cards.nth(1).hover()
    assert (
        studio.picture(1, (256, 256)) == np.asarray(designer.game.draw(proposals[1].tiles))
    ).all()
    assert_measured(studio, 1, proposals[1])
    expect(path).to_have_attribute("d", "")
    assert studio.texts == before
    cards.nth(2).click()
    expect(path).not_to_have_attribute("d", "")
    expect(cards.nth(2)).to_have_attribute("aria-pressed", "true")
    assert studio.texts == [before[0], proposals[2].text, *before[2:]]
    assert studio.draft.locks == {1}
    studio.click("Other proposals")
    expect(cards).to_have_count(len(proposals))
    cards.nth(0).click()
    assert studio.settle().texts[1] not in [each.text for each in proposals]

    studio.click("Repertoire")
    expect(page.locator("#map-hint")).to_contain_text(f"{len(designer.repertoire):,} segments")
    page.get_by_label("Across").select_option("enemies")
    page.get_by_role("combobox", name="Up").select_option("cannons")
    counts = page.locator("#map-grid .cell small").all_text_contents()
    assert sum(map(int, counts)) == len(designer.repertoire)
    page.get_by_role("button", name="Enemies 0, cannons 0:").click()
    studio.press("ArrowRight")
    expect(page.locator("#map-choice")).to_have_text("Enemies 1, cannons 0")
    edits = studio.served.desk.work.history.edits
    page.locator("#map-list .card").nth(1).dblclick()
    assert studio.settle().served.desk.work.history.edits == edits + 1
    expect(page.locator("#segment-name")).to_have_text("Segment 2")
    chosen = studio.segments[1]
    assert chosen.latent is not None
    assert (chosen.measures.enemies, chosen.measures.cannons) == (1, 0)
    studio.assert_shown(1)


@pytest.mark.slow
def test_painting_shows_whether_the_level_can_be_finished_and_undo_takes_it_back(studio):
    page, verdict = studio.page, studio.page.locator("#verdict")
    studio.open("flat.txt", flat := flat_level(32))
    studio.brush("Stone")
    studio.drag(studio.cell(0, 6), studio.cell(13, 6))
    assert studio.draft.text == (walled := flat_level(32, **{"#": np.s_[:14, 6]}))
    expect(verdict).to_contain_text("in segment 1")
    assert [studio.is_marked("beyond", 3, column) for column in (5, 6)] == [False, True]
    studio.assert_shown(0)

    studio.drag(studio.cell(12, 6), studio.cell(13, 6), button="right")
    expect(verdict).to_have_text("Can be finished")
    assert not studio.is_marked("beyond", 3, 6)
    holed = studio.draft.text
    studio.click("Undo")
    assert studio.draft.text == walled
    expect(verdict).to_contain_text("in segment 1")
    studio.press("Control+z")
    assert studio.draft.text == flat
    studio.assert_shown(0)
    studio.press("Control+Shift+z")
    studio.click("Redo")
    assert studio.draft.text == holed
    expect(studio.button("Redo")).to_be_disabled()

    studio.brush("Pipe")
    studio.drag(studio.cell(12, 20), studio.cell(13, 21))  # it drifts
    studio.brush("Coin")
    page.keyboard.down("Shift")
    studio.drag(studio.cell(3, 17), studio.cell(5, 19))
    assert studio.texts[1] == flat_level(16, t=np.s_[12:14, 4:6], o=np.s_[3:6, 1:4])
    page.keyboard.up("Shift")


def test_nothing_is_painted_out_of_sight(studio):
    page = studio.page
    studio.open("flat.txt", flat_level(200))
    studio.brush("Coin")
    x, y = studio.cell(3, 0)
    size = studio.cell(3, 1)[0] - x
    page.locator("#stage").evaluate("(stage, left) => stage.scrollTo(left, 0)", 40 * size)
    studio.drag(studio.cell(3, 45), (5, y))
    assert np.flatnonzero(studio.tiles[3] == ord("o")).tolist() == list(range(40, 46))

    studio.press("ArrowUp")
    before = studio.draft.text
    page.locator("#stage").evaluate("stage => stage.scrollTo(1e6, 0)")
    studio.press("Space")
    assert studio.draft.text == before
    studio.press("Space")
    assert np.argwhere(studio.tiles == ord("o"))[:, 1].max() > 150


@pytest.mark.slow
def test_fields_and_buttons_do_what_was_meant(studio):
    page = studio.page
    page.get_by_label("Seed").fill("7")
    studio.click("Design again")
    assert studio.draft.order.seed == 7
    studio.click("Design again")
    studio.enter("Length", 4)
    studio.press("Control+z")
    assert (len(studio.texts), studio.draft.order.seed) == (6, 8)
    expect(page.get_by_label("Length")).to_have_value("6")
    studio.click("Undo")
    studio.press("Space")
    assert studio.draft.order.seed == 7

    slider = page.get_by_role("slider", name="Height value")
    low, high, value = (
        float(slider.evaluate(f"e => e.{each}")) for each in ("min", "max", "value")
    )
    box = slider.bounding_box()
    x, y = box["x"] + 7 + (box["width"] - 14) * (value - low) / (high - low), box["y"] + 9
    page.mouse.move(x, y)
    page.mouse.down()
    for place in (x + 40, x):
        page.mouse.move(place, y)
    page.mouse.up()
    assert studio.settle().draft.order.controls == {"height": (pytest.approx(value),)}


def test_a_ready_made_curve_is_the_same_before_and_after_a_change_of_length(studio):
    studio.click("Waves")
    studio.enter("Length", 9)
    first = studio.draft.text
    studio.click("Clear")
    studio.click("Waves")
    assert studio.draft.text == first


def test_a_run_with_no_repertoire_says_so(serve, tab, gaussian_run, work_file):
    studio = tab(serve(lambda: level_desk(Designer(gaussian_run), work_file)))
    expect(studio.page.locator("#no-repertoire")).to_contain_text("This run has no repertoire")
    expect(studio.page.get_by_label("Leave out gaps")).to_be_disabled()
    before = studio.texts
    studio.click("Lock segment 1")
    studio.click("Design the rest again")
    assert studio.texts[0] == before[0]
    assert studio.texts != before


@pytest.mark.slow
def test_the_keyboard_alone_reaches_the_tools(studio, short_level):
    page = studio.page
    studio.press("Home", "ArrowRight", "l")
    studio.press("d")
    assert studio.texts[1] == short_level.segments[1].text
    assert studio.draft.order.seed == 1

    studio.press("ArrowRight", "2")
    expect(page.locator("#proposals .card").first).to_be_visible()
    for _ in range(20):
        if page.locator("#proposals .card:focus").count():
            break
        page.keyboard.press("Tab")
    studio.press("Enter")
    assert studio.draft.locks == {1, 2}

    studio.press("3", "]", "]", "ArrowUp", "Shift+ArrowUp", "Shift+ArrowUp", "ArrowDown", "Delete")
    before = studio.tiles
    studio.press("Space")
    ((row, column),) = np.argwhere(studio.tiles != before)
    assert (row, chr(studio.tiles[row, column])) == (1, "S")
    studio.press("Delete")
    assert studio.tiles[row, column] == SKY

    studio.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    studio.press("Escape")
    for tool in "123":
        studio.press(tool)
        for selector in ("#design", "#play", "#stage", "[role=tabpanel]:visible"):
            expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("radio", name="Flag")).to_be_in_viewport(ratio=1)


def test_downloads_hold_the_level_and_open_again(studio, short_level):
    assert Path(studio.download("Text .txt")).read_text() == short_level.text
    picture = Image.open(studio.download("Picture .png"))
    assert (picture.format, picture.size) == ("PNG", (16 * 96, 256))
    zipfile.ZipFile(archive := studio.download("Tiled map .tmx")).extractall("tiled")
    tiled = pytmx.TiledMap("tiled/level-0.tmx")
    assert Path("tiled", tiled.tilesets[0].source).exists()
    assert (read_level("tiled/level-0.tmx") == short_level.tiles).all()

    studio.click("Design again")
    studio.open("edited.zip", Path(archive).read_bytes())
    assert studio.draft.text == short_level.text
    expect(studio.page.locator(".segment.locked")).to_have_count(6)
    assert studio.download("Text .txt") == "edited.txt"


def test_a_files_mistakes_are_told_and_names_stay_text(studio, short_level):
    page, name = studio.page, "<img src=y onerror=alert(2)>"
    studio.open(f"{name}.txt", flat_level(20, Z=(2, 4)))
    expect(page.locator("#error")).to_contain_text(f"{name}.txt, line 3, column 5")
    assert studio.draft.text == short_level.text
    Path("huge.txt").write_bytes(b"-" * (5 << 20))
    page.locator("#file").set_input_files("huge.txt")
    expect(page.locator("#error")).to_contain_text("huge.txt is over the studio's limit of 4 MB")

    studio.drop(f"{name}.txt", text := flat_level(20))
    expect(page.locator("#error")).to_be_hidden()
    expect(page.locator("#source")).to_have_text(f"{name} · <img src=x onerror=alert(1)>")
    assert (studio.tiles == parse_level(text)).all()
    expect(page.locator(".segment")).to_have_count(2)
