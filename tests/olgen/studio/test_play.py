"""Live play in the studio's page."""

import re
import time
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from studio_driver import PATIENCE_MS, Studio, flat_level, level_desk

COUNT_FRAMES = """() => {
  const counts = { isOpen: false, asked: 0, drawn: 0 };
  window.WebSocket = class extends WebSocket {
    constructor(address) {
      super(address);
      this.addEventListener("open", () => (counts.isOpen = true));
    }
    send(message) {
      counts.asked += 1;
      super.send(message);
    }
  };
  const pen = document.getElementById("screen").getContext("2d");
  const [draw, pictures] = [pen.drawImage.bind(pen), new Set()];
  pen.drawImage = (image, ...place) => {
    if (image instanceof ImageBitmap) counts.drawn = pictures.add(image).size;
    draw(image, ...place);
  };
  return counts;
}"""


@pytest.mark.slow
def test_playing_with_the_keyboard(studio):
    page = studio.page
    studio.open("pit.txt", flat_level(48, o=(13, 3), air=np.s_[14:, 8:20]))
    studio.click("Play")
    expect(page.locator("#counts [title=Column]")).to_have_text("1")
    first = studio.pixels(page.locator("#screen"))
    page.keyboard.down("ArrowRight")
    expect(page.locator("#counts [title=Coins]")).to_have_text("1")
    expect(page.locator("#counts [title=Fails]")).not_to_have_text("0")
    assert (studio.pixels(page.locator("#screen")) != first).any()
    page.keyboard.press("r")
    expect(page.locator("#counts [title=Fails]")).to_have_text("0")
    expect(page.locator("#counts [title=Fails]")).not_to_have_text("0")  # the key is still held
    page.keyboard.up("ArrowRight")
    studio.press("Escape")
    expect(page.locator("#screen")).to_be_hidden()

    studio.press("End", "h")
    expect(page.locator("#counts [title=Column]")).to_have_text("33")
    page.keyboard.down("Shift")
    page.keyboard.down("ArrowRight")
    expect(page.locator("#game-message")).to_have_text("Finished!")
    expect(page.locator("#counts [title=Fails]")).to_have_text("0")


@pytest.mark.slow
def test_a_second_of_play_draws_30_frames_and_a_jump_clears_a_wall(browser, served):
    """On a clock that waits for each frame, so that the machine's speed does not matter."""
    with browser.new_page() as page:
        page.set_default_timeout(PATIENCE_MS)
        page.clock.install(time=0)
        page.goto(served.address)
        Studio(page, served).settle().open("wall.txt", flat_level(32, X=np.s_[12:, 2]))
        page.clock.pause_at(3600)
        counts = page.evaluate_handle(COUNT_FRAMES)
        page.keyboard.press("p")

        def wait_for(condition):
            deadline = time.monotonic() + PATIENCE_MS / 1000
            while not counts.evaluate(f"({{ isOpen, asked, drawn }}) => {condition}"):
                assert time.monotonic() < deadline
                time.sleep(0.002)

        def play_a_second():
            for _ in range(40):
                page.clock.run_for(25)
                wait_for("drawn === asked")

        wait_for("isOpen")
        page.keyboard.down("ArrowRight")
        play_a_second()
        assert 29 <= counts.json_value()["drawn"] <= 31
        assert page.locator("#counts [title=Column]").text_content() == "2"
        page.keyboard.down("Space")
        play_a_second()
        assert int(page.locator("#counts [title=Column]").text_content()) > 3


def test_watching_the_solver(studio, served):
    page = studio.page
    studio.open("pit.txt", flat_level(24, air=np.s_[14:, 8:12]))
    studio.open("empty.txt", "")
    expect(page.locator("#error")).to_be_visible()
    studio.click("Watch the solver")
    expect(page.locator("#error")).to_be_hidden()
    expect(page.locator("#game-message")).to_have_text("Finished!")
    expect(page.locator("#counts [title=Fails]")).to_have_text("0")
    served.stop()
    expect(page.locator("#error")).to_contain_text("The game ended, because its link")
    expect(page.locator("#design")).to_be_visible()


def test_a_trained_player_is_drawn_and_watched(serve, tab, designer, work_file, player_run):
    player = designer.game.studio_kit().player(Path(player_run), trust=False)
    studio = tab(serve(lambda: level_desk(designer, work_file, player)))
    page = studio.page
    expect(studio.button("Watch the solver")).to_be_visible()
    studio.open("pit.txt", flat_level(44, air=np.s_[14:, 8:28]))
    expect(page.locator("#player-verdict")).to_have_text("The player fails 1 time")
    expect(page.locator("#player-failures")).to_have_attribute("d", re.compile("^M[^M]*$"))
    studio.click("Watch the player")
    expect(page.locator("#game-message")).to_have_text("Finished!")
    expect(page.locator("#counts [title=Fails]")).to_have_text("1")
