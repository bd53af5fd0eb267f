"""How soon the studio's page shows a level and a verdict, and the frame rate of play.

python benchmarks/studio.py RUN
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import psutil
from playwright.sync_api import Page, sync_playwright

REPEATS, PLAY_SECONDS = 20, 10
FLAGS = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# The milliseconds from the next click to the screen's first refresh with the selector met.
STOPWATCH = """(selector) => {
  window.elapsed = 0;
  addEventListener("pointerup", ({ timeStamp }) => {
    const look = () => document.querySelector(selector)
      ? setTimeout(() => (window.elapsed = performance.now() - timeStamp))
      : requestAnimationFrame(look);
    setTimeout(() => requestAnimationFrame(look));
  }, { once: true });
}"""
FRAMES_DRAWN = """async (seconds) => {
  const pen = document.getElementById("screen").getContext("2d");
  const draw = pen.drawImage.bind(pen);
  let frames = 0;
  pen.drawImage = (image, ...place) => {
    frames += image instanceof ImageBitmap;
    draw(image, ...place);
  };
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  return frames;
}"""
IDLE = "body[aria-busy=false]:not(.loading)"


def cpu_seconds() -> float:
    """Of the server and the browser together."""
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


def report(page: Page, what: str, shown: str, act: Callable[[], None], undo: bool = False) -> None:
    times, cpu = [], 0.0
    for _ in range(REPEATS):
        page.evaluate(STOPWATCH, shown)
        before = cpu_seconds()
        act()
        times.append(page.wait_for_function("() => window.elapsed", polling=100).json_value())
        cpu += cpu_seconds() - before
        if undo:
            page.click("#undo")
            page.wait_for_selector(IDLE)
        page.wait_for_selector("#verdict[data-tone=good]")
    print(
        f"{what}: {statistics.median(times):.0f} ms at the median, {max(times):.0f} ms at most, "
        f"and {1000 * cpu / REPEATS:.0f} ms of CPU time"
    )


def paint_a_wall(page: Page, columns: list[int]) -> None:
    """In a new column each time, since the server remembers its verdicts."""
    box = page.locator("#overlay").bounding_box()
    assert box
    tile = box["height"] / 16
    x = box["x"] + tile * (columns.pop() + 0.5)
    page.mouse.move(x, box["y"] + tile / 2)
    page.mouse.down()
    page.mouse.move(x, box["y"] + 15.5 * tile)
    page.mouse.up()


def measure(page: Page) -> None:
    page.wait_for_selector(IDLE)
    report(page, "25 segments", IDLE, lambda: page.click("#design"))
    page.get_by_role("button", name="Rise").click()
    page.wait_for_selector(IDLE)
    report(page, "25 segments on a curve", IDLE, lambda: page.click("#design"))

    page.keyboard.press("End")
    page.keyboard.press("3")
    columns, verdict = list(range(370, 370 + REPEATS)), f"{IDLE} #verdict:not([data-tone=''])"
    report(page, "a wall near the end", verdict, lambda: paint_a_wall(page, columns), undo=True)

    page.click("#watch")
    page.wait_for_selector("#screen")
    start, before = time.perf_counter(), cpu_seconds()
    frames = page.evaluate(FRAMES_DRAWN, PLAY_SECONDS)
    rate, cpu = frames / (time.perf_counter() - start), (cpu_seconds() - before) / frames
    print(f"play: {rate:.1f} frames a second, and {1000 * cpu:.1f} ms of CPU time for each")


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    words = ["olgen", "studio", sys.argv[1], "--port", "0", "--work", f"{folder}/work.json"]
    command = [sys.executable, "-m", "workbench", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            (address,) = re.findall(r"http://\S+", server.stdout.readline())
            chromium = shutil.which("chromium")
            with playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser:
                page = browser.new_page(viewport={"width": 1280, "height": 720})
                page.goto(address)
                measure(page)
        finally:
            server.terminate()
