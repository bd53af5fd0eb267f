import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect, sync_playwright

from workbench_olgen import Designer
from workbench_olgen.cli.pack import command
from workbench_olgen.design.pack import packing
from workbench_olgen.design.pack.packing import pack_text, page_text, sampler_text
from workbench_olgen.games.platformer.designing.rules import roof_widths
from workbench_olgen.scoring import variety

MANUAL = (Path(__file__).parents[3] / "docs" / "pack.md").read_text()
VECTOR = json.loads(re.search(r"```json\n(.*?)```", MANUAL, re.DOTALL)[1])
QUIET = [
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def evaluated(pack, expression):
    """The value of JavaScript that may use `pack`, `range`, and all that the sampler exports."""
    if not (node := shutil.which("node")):
        pytest.skip("Node.js is not installed")
    script = f"""{sampler_text()}
        const pack = {json.dumps(pack)}, range = (n) => [...Array(n).keys()];
        const fault = (action) => {{ try {{ action(); }} catch (e) {{ return e.message; }} }};
        console.log(JSON.stringify({expression}));"""
    run = subprocess.run(
        [node, "--input-type=module"], input=script, text=True, capture_output=True
    )
    assert run.returncode == 0, run.stderr[-500:]
    return json.loads(run.stdout)


def levels(pack, count, segments, **options):
    made = f"new Sampler(pack, {{seed, ...{json.dumps(options)}}}).level({segments})"
    texts = evaluated(pack, f"range({count}).map((seed) => join(pack, {made}))")
    return [np.array([[*map(ord, row)] for row in rows], np.uint8) for rows in texts]


@pytest.fixture(scope="module")
def text(designer):
    return pack_text(designer)


@pytest.fixture(scope="module")
def pack(text):
    return json.loads(text)


def test_the_manuals_test_vector_holds():
    cases = re.findall(r"\| `(\{.*\})` \| `(next|level).* \| ([0-9 ]+) \|", MANUAL)
    assert len(cases) == 5
    calls = {"next": "(s) => range(12).map(() => s.next())", "level": "(s) => s.level(12)"}
    made = ", ".join(f"({calls[call]})(new Sampler(pack, {options}))" for options, call, _ in cases)
    indices = evaluated(VECTOR, f"[{made}].map((level) => level.map((s) => s.index).join(' '))")
    assert indices == [expected for _, _, expected in cases]
    assert (
        evaluated(VECTOR, "join(pack, new Sampler(pack, {seed: 7}).level(12)).join('\\n')")
        in MANUAL
    )


@pytest.mark.parametrize(
    ("direction", "rows"),
    [("right", ["ac", "bd"]), ("left", ["ca", "db"]), ("down", [*"abcd"]), ("up", [*"cdab"])],
)
def test_segments_are_joined_in_the_levels_direction(direction, rows):
    segments = "[{rows: ['a', 'b']}, {rows: ['c', 'd']}]"
    assert evaluated({"direction": direction}, f"join(pack, {segments})") == rows


def test_an_endless_level_keeps_out_of_dead_ends_that_a_ban_makes():
    pack = VECTOR | {"follows": [*VECTOR["follows"][:3], "..3...", *VECTOR["follows"][4:]]}
    stream = "((s) => range(200).map(() => s.next().index))(new Sampler(pack, {without: ['gems']}))"
    assert set(evaluated(pack, stream)) == {0, 1, 4, 5}


def test_what_cannot_be_met_is_an_error():
    requests = ["{controls: {gems: 1}}", "{controls: {gaps: [0, 3]}}", "{without: ['toString']}"]
    actions = [f"new Sampler(pack, {each})" for each in requests]
    actions += ["new Sampler({...pack, follows: pack.follows.map(() => '......')}).level(3)"]
    messages = evaluated(VECTOR, f"[{', '.join(f'fault(() => {each})' for each in actions)}]")
    expected = ["no control", "from 0 to 2", "no content", "No segment fits"]
    assert all(part in message for part, message in zip(expected, messages, strict=True))


def test_the_platformers_levels_are_whole_varied_and_finishable(designer, text, pack):
    assert len(text.encode()) < 1_000_000
    game, sampled = designer.game, levels(pack, 10, 26)
    stacks = [game.geometry.split(level) for level in sampled]
    for level, segments in zip(sampled, stacks, strict=True):
        assert [(level == ord(each)).sum() for each in "MF"] == [1, 1]
        assert game.solve(level).solved
        assert not variety.repeats(segments, game.scale).any()
        roofs = "".join("^" if width else " " for width in roof_widths(segments))
        assert min(map(len, roofs.split()), default=4) >= 4
    assert variety.diversity_any_order(stacks) > 450


def test_controls_are_met_and_bans_kept(designer, pack):
    for target in (0.2, 0.6):
        for level in levels(pack, 2, 20, controls={"difficulty": target}, without=["cannons"]):
            measures = designer.game.measure(level)
            assert measures.difficulty == pytest.approx(target, abs=0.06)
            assert measures.cannons == 0


def test_the_scores_are_the_policys_liking(designer, pack):
    repertoire, rng = designer.policy.repertoire, np.random.default_rng(0)
    rows = np.array([[*row.encode()] for row in pack["rows"]], np.uint8)
    indices = repertoire.nearest(rows[[each["rows"] for each in pack["segments"]]])
    for first in (0, 100, 500):
        histories = rng.choice(indices, (32, designer.policy.history))
        histories[:, 0] = indices[first]
        liking = designer.policy.critic.values_after(histories).mean(0)[indices]
        scores = np.array([pack["digits"].find(each) for each in pack["follows"][first]])
        assert np.corrcoef(scores[scores > 0], liking[scores > 0])[0, 1] > 0.8


def test_a_game_files_levels_can_all_be_finished_even_from_a_part(keyhole_run, monkeypatch):
    designer = Designer(keyhole_run)
    monkeypatch.setattr(packing, "MAX_BYTES", 40_000)
    pack = json.loads(text := pack_text(designer))
    assert len(text) < 40_000
    assert len(pack["segments"]) < len(designer.repertoire)
    assert all(designer.game.solve(level).solved for level in levels(pack, 30, 8))


def test_a_theme_holds_and_risk_is_a_control(keyhole_run):
    designer = Designer(keyhole_run)
    catalogue, repertoire = designer.policy.catalogue, designer.policy.repertoire
    catalogue.themes = {"plain": ~catalogue.holds["spikes"]}
    pack = json.loads(pack_text(designer))
    assert not any(designer.game.measure(each).spikes for each in levels(pack, 5, 8, theme="plain"))

    def risk(target):
        sampled = levels(pack, 5, 8, controls={"risk": target})
        segments = np.concatenate([designer.game.geometry.split(each) for each in sampled])
        return catalogue.measures["risk"][repertoire.nearest(segments)].mean()

    low, high = (pack["measures"]["risk"][end] for end in ("low", "high"))
    assert risk(high) - risk(low) > (high - low) / 2 > 0


def test_the_command_replaces_only_its_own_files(designer_run, gaussian_run, text, monkeypatch):
    def packed(*arguments):
        return CliRunner().invoke(command, [str(each) for each in arguments])

    assert "no repertoire" in str(packed(gaussian_run).exception)
    monkeypatch.setattr(packing, "pack_text", lambda _: text)
    Path("package.json").write_text("{}")
    assert "would be replaced" in str(packed(designer_run, "--out", "package.json").exception)
    for _ in range(2):
        result = packed(designer_run, "--out=a.json", "--sampler=a.js", "--page=a.html", "--json")
        assert json.loads(result.stdout)["bytes"] == Path("a.json").stat().st_size
    assert Path("a.js").read_text() == sampler_text()


@pytest.mark.slow
def test_the_page_scrolls_obeys_its_form_and_keeps_text_as_text(pack, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    name = "</script><img src=x onerror=alert(1)>"
    hostile = pack | {"measures": pack["measures"] | {name: pack["measures"]["enemies"]}}
    hostile["themes"] = {name: [1] * len(pack["segments"])}
    (file := tmp_path / "page.html").write_text(page_text(json.dumps(hostile)))
    with sync_playwright() as playwright:
        page, faults = (
            playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page(),
            [],
        )
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith("http") and faults.append(request)
        )
        page.goto(file.as_uri())
        page.locator("#theme").select_option(index=1)
        page.locator("#bans").get_by_label(name).check()
        page.get_by_label("Speed").fill("60")
        expect(page.locator("#count")).to_have_text(re.compile(r"^\d\d+ segments"), timeout=60_000)
        colours = """(c) => new Set(new Uint32Array(
            c.getContext("2d").getImageData(0, 0, c.width, c.height).data.buffer)).size"""
        assert page.locator("canvas").evaluate(colours) > 5
        page.get_by_label("Seed").fill("-1")
        expect(page.get_by_role("alert")).to_contain_text("whole number")
        assert page.locator("img").count() == 0
        assert faults == []
