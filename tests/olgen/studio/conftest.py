import shutil
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from studio_driver import BROWSER_FLAGS, PATIENCE_MS, Studio

from workbench_olgen.studio import server
from workbench_olgen.studio.app import create_app
from workbench_olgen.studio.drafts import Draft, History, Order
from workbench_olgen.studio.work import Work

RUN_NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="session")
def short_level(designer):
    return designer.design(5)


@pytest.fixture
def work_file(short_level, tmp_path):
    """Work that was saved with a level of six segments."""
    history = History(drafts=[Draft(text=short_level.text, order=Order(length=6))])
    (file := Path(tmp_path, "studio.json")).write_text(history.model_dump_json())
    return file


class Server:
    """The studio in a thread. It can be stopped, and started again on its port."""

    def __init__(self, designer, file):
        self.player = None
        self.designer, self.file, self._port = designer, file, 0
        self.start()

    def start(self):
        listener = server.listen(self._port)
        self._port, self.address = listener.getsockname()[1], server.address(listener)
        self.work = Work(self.designer, self.file)
        self._server = server.create_server(create_app(self.work, RUN_NAME, self.player))
        self._thread = threading.Thread(target=self._server.run, args=[[listener]])
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def served(designer, work_file):
    yield (served := Server(designer, work_file))
    served.stop()


# For one module only: while it lives, Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def window(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 640}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    return context


@pytest.fixture
def studio(window, served):
    """The open page. No test may leave a script's error behind, or a request to another place."""
    page, faults = window.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    page.on("request", lambda r: served.address not in r.url and faults.append(r.url))
    page.goto(served.address)
    yield Studio(page, served).settle()
    page.close()
    assert faults == []
