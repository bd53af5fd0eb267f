"""The page with a slow server, a stopped one, a reload and two tabs."""

import numpy as np
import pytest
from playwright.sync_api import expect
from studio_driver import flat_level, level_desk

COIN = ord("o")


@pytest.mark.slow
def test_strokes_made_during_a_design_outlive_a_reload(studio, served):
    page, before = studio.page, studio.tiles
    studio.brush("Coin")
    with served.slow():
        studio.button("Design again").click()
        expect(page.locator("#busy")).to_have_text("Designing…")
        studio.dab(3, 4)
        studio.dab(3, 20)
        page.reload()
        expect(page.locator("body:not(.loading) #busy")).to_have_text("Designing…")
        expect(page.get_by_label("Seed")).to_have_value("1")
    studio.settle()
    before[3, [4, 20]] = COIN
    assert (studio.tiles[:, :32] == before[:, :32]).all()  # on the segments that were seen
    assert (studio.tiles[:, 32:] != before[:, 32:]).any()
    assert page.evaluate("localStorage.length") == 0
    studio.click("Undo")
    assert studio.draft.locks == {0}


def test_a_lock_during_a_design_keeps_what_was_seen(studio, served):
    before = studio.texts
    with served.slow():
        studio.button("Design again").click()
        studio.button("Lock segment 2").click()
        expect(studio.button("Unlock segment 2")).to_be_visible()
    kept = [old == new for old, new in zip(before, studio.settle().texts, strict=True)]
    assert kept[1:3] == [True, False]


def test_while_the_server_is_away_the_page_claims_nothing_and_undo_is_seen(studio, served):
    page, verdict = studio.page, studio.page.locator("#verdict")
    studio.open("flat.txt", flat_level(32))
    studio.brush("Stone")
    expect(verdict).to_have_text("Can be finished")
    served.stop()
    expect(page.locator("#lost")).to_be_visible()
    expect(page.locator("#lost")).to_contain_text(f"--port {served.port}")
    expect(studio.button("Undo")).to_be_disabled()
    studio.dab(5, 3)
    one_stone = studio.picture(0, (256, 256))
    studio.dab(6, 3)
    expect(verdict).to_have_text("Not checked yet")
    assert (studio.picture(0, (256, 256)) != one_stone).any()
    studio.button("Undo").click()
    assert (studio.picture(0, (256, 256)) == one_stone).all()

    served.start()
    expect(page.locator("#lost")).to_be_hidden()
    assert studio.settle().draft.text == flat_level(32, **{"#": (5, 3)})
    expect(verdict).to_have_text("Can be finished")


def test_edits_of_a_closed_tab_wait_for_their_own_studio(tab, served, designer, tmp_path):
    closed, other = tab(served), tab(served)
    closed.brush("Coin")
    own = served.make_desk, served.token
    served.stop()
    closed.dab(2, 3)
    closed.page.close()

    served.make_desk, served.token = lambda: level_desk(designer, tmp_path / "other"), "other"
    served.start()
    expect(other.page.locator("#displaced")).to_be_visible()
    assert served.desk.work.history.edits == 0
    served.stop()
    served.make_desk, served.token = own
    served.start()
    expect(other.button("Unlock segment 1")).to_be_visible()
    assert other.tiles[2, 3] == COIN


def test_an_undo_whose_reply_is_lost_runs_once(studio, served):
    for segment in (1, 2):
        studio.click(f"Lock segment {segment}")

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    studio.page.route("**/api/edit/travel*", lose_the_reply, times=1)
    studio.click("Undo")
    assert studio.draft.locks == {0}


def test_two_tabs_add_up_and_neither_undoes_the_other_unseen(tab, served):
    first, second = tab(served), tab(served)
    with served.slow():
        first.page.get_by_label("Length").fill("4")
        first.page.keyboard.press("Enter")
        second.page.get_by_label("Leave out pipes").check()
    order = (first.settle(), second.settle())[0].draft.order
    assert (order.length, order.without) == (4, ("pipes",))
    expect(second.page.get_by_label("Length")).to_have_value("4")
    expect(first.page.get_by_label("Leave out pipes")).to_be_checked()

    second.brush("Coin")
    second.dab(2, 3)
    second.settle()
    first.click("Undo")
    expect(first.page.locator("#error")).to_contain_text("made in another tab")
    assert first.tiles[2, 3] == COIN
    first.click("Undo")
    assert first.tiles[2, 3] != COIN


def test_a_reload_keeps_the_place_and_the_tool(studio):
    page = studio.page
    studio.brush("Brick")
    studio.click("Zoom in")
    page.locator("#stage").evaluate("stage => stage.scrollTo(700, 30)")
    place = studio.cell(0, 0)
    page.reload()
    expect(studio.settle().page.get_by_role("radio", name="Brick")).to_be_checked()
    assert np.allclose(studio.cell(0, 0), place, atol=1.5)
