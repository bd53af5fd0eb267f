"""The page on games that it knows only from the server: rows, columns and sheets of rooms."""

import zipfile
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect
from studio_driver import level_desk
from studio_games import FLOORS, RandomDesigner, small_game

from workbench_olgen import Designer
from workbench_olgen.studio import pictures


@pytest.fixture
def open_game(serve, tab):
    def open_(direction):
        designer = RandomDesigner(small_game(direction))
        return tab(serve(lambda: level_desk(designer, Path("studio.json"))))

    return open_


@pytest.mark.slow
@pytest.mark.parametrize(
    ("direction", "step"), [("left", (-1, 0)), ("up", (0, -1)), ("down", (0, 1))]
)
def test_a_level_is_laid_out_painted_and_judged_in_its_direction(open_game, direction, step):
    studio = open_game(direction)
    page, geometry = studio.page, studio.designer.game.geometry
    expect(page.locator(".tiles").first).to_be_in_viewport(ratio=0.9)
    first, second = (np.array(studio.cell(0, 0, segment)) for segment in (0, 1))
    assert tuple(np.sign(second - first)) == step
    studio.assert_shown(1)
    expect(page.locator("#verdict")).to_have_text("Can be finished")
    expect(studio.button("Play")).to_have_count(0)

    studio.press("Home", "ArrowLeft" if step[0] else ["ArrowUp", "ArrowDown"][step[1] > 0])
    studio.brush("Wall")
    with studio.served.slow():
        # The stroke is on its way while the level's rows and columns are numbered anew.
        page.get_by_label("Length").fill("5")
        page.keyboard.press("Enter")
        page.mouse.move(*studio.cell(*((0, 2) if step[0] else (2, 0)), segment=1))
        page.mouse.down()
        page.mouse.move(*studio.cell(*((5, 2) if step[0] else (2, 5)), segment=1))
        page.mouse.up()
    walls = studio.settle().designer.game.alphabet.having("solid")[studio.tiles]
    assert geometry.cut(walls)[1].all(0 if step[0] else 1).tolist() == [0, 0, 1, 0, 0, 0]
    expect(page.locator("#verdict")).to_have_text("Cannot be finished: stops in segment 2")
    verdict = studio.designer.game.solve(studio.tiles)
    for cell in (*np.argwhere(verdict.reach)[[0, -1]], *verdict.missed):
        assert studio.is_marked("reach", *cell) == verdict.reach[tuple(cell)]
    assert page.locator("#missed").get_attribute("d").count("M") == len(verdict.missed) > 2

    studio.click("Undo")
    studio.click("Watch the solver")
    expect(page.locator("#hero")).to_be_in_viewport()
    page.keyboard.down("ArrowRight")
    expect(page.locator("#game-message")).to_have_text("Finished!")
    page.keyboard.up("ArrowRight")


@pytest.mark.slow
def test_rooms_lie_in_a_sheet_and_each_has_its_verdict_and_its_file(open_game):
    studio = open_game("rooms")
    page = studio.page
    studio.enter("Length", 7)
    page.get_by_label("Theme").select_option("plain")
    assert set(studio.settle().texts) == {FLOORS[0]}
    corners = np.array([studio.cell(0, 0, room) for room in range(7)])
    assert len(set(corners[:, 0])) > 1 < len(set(corners[:, 1]))
    assert page.evaluate("document.getElementById('stage').scrollWidth") <= 1024
    studio.assert_shown(1)
    expect(page.locator("#verdict")).to_have_text("Every room can be finished")

    studio.dab(2, 2, segment=1)
    page.locator("#proposals .card").nth(5).click()
    assert studio.settle().texts[1] == FLOORS[5]
    before = studio.texts
    studio.brush("Wall")
    studio.drag(studio.cell(2, 3, segment=1), studio.cell(2, 3, segment=2))
    assert [room for room in range(7) if studio.texts[room] != before[room]] == [1]
    studio.drag(studio.cell(0, 2, segment=1), studio.cell(5, 2, segment=1))
    expect(page.locator("#verdict")).to_have_text("1 room cannot be finished")
    expect(page.locator(".segment.failed header")).to_contain_text("2")

    rooms, archive = studio.texts, zipfile.ZipFile(name := studio.download("Text .txt"))
    assert [archive.read(each).decode() for each in archive.namelist()] == rooms
    studio.click("Unlock all")
    studio.click("Design again")
    studio.open(name, Path(name).read_bytes())
    assert studio.texts == rooms
    studio.open("long.txt", FLOORS[0] * 2)
    expect(page.locator("#error")).to_contain_text("12 rows by 6 columns, and the run's rooms")


def test_a_trained_run_of_a_tiled_game_is_ordered_by_risk(serve, tab, keyhole_run):
    designer = Designer(keyhole_run)
    studio = tab(serve(lambda: level_desk(designer, Path("studio.json"))))
    page = studio.page
    studio.enter("Length", 5)
    page.get_by_role("checkbox", name="Risk", exact=True).check()
    (risk,) = studio.settle().draft.order.controls["risk"]
    level = designer.design(4, controls={"risk": risk})
    assert studio.draft.text == level.text != designer.design(4).text
    expect(page.locator(".measures").nth(1)).to_contain_text(f"Risk{level.segments[1].risk:.2f}")
    studio.assert_shown(1)

    studio.button("Download").click()
    expect(page.locator("#formats button").first).to_contain_text(".tmj")
    studio.press("Escape")
    archive = studio.download("Tiled map, as JSON .tmj")
    studio.click("Design again")
    studio.open(archive, Path(archive).read_bytes())
    assert studio.draft.text == level.text


def test_art_that_is_slow_to_draw_is_sketched_first_and_then_follows(open_game, monkeypatch):
    monkeypatch.setattr(pictures, "time", SimpleNamespace(thread_time=count(step=0.1).__next__))
    studio = open_game("up")
    states = []

    def is_whole(state):
        return state["order"]["seed"] == 1 and not any(e["isSketch"] for e in state["segments"])

    studio.page.on("response", lambda reply: "/api/edit" in reply.url and states.append(reply))
    studio.enter("Length", 4)
    with studio.page.expect_response(
        lambda reply: "/api/state" in reply.url and is_whole(reply.json())
    ):
        studio.button("Design again").click()
    assert [each["isSketch"] for each in states[-1].json()["segments"]] == [False] + [True] * 3
