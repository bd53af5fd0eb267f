from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from levels import flat
from workbench import UserError
from workbench_olgen.games.platformer.engine.grid import CHARACTERS
from workbench_olgen.games.platformer.files.text import level_text, parse_level
from workbench_olgen.level_files import read_level, read_levels

GRID = flat(20, [8, 9])
TEXT = level_text(GRID)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        ("\n" + TEXT.replace("\n", " \t\n\n")).encode(),
        TEXT.strip().encode(),
        TEXT[21 * 7 :].encode(),
        TEXT[21 * 2 :].encode(),
        (TEXT[:42] + TEXT).encode(),
        TEXT[21:-21].replace("--", "-x", 9).encode(),
    ],
    ids=[
        "crlf",
        "cr",
        "bom",
        "utf-16",
        "utf-16-be",
        "spaces",
        "no-end",
        "9-rows",
        "14-rows",
        "18-rows",
        "vglc",
    ],
)
def test_other_ways_to_save_a_level_give_the_same_one(data):
    Path("level.txt").write_bytes(data)
    assert np.array_equal(read_level(Path("level.txt")), GRID)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT[:46] + "é" + TEXT[47:], "a.txt, line 3, column 5: 'é' is not a tile"),
        (TEXT[:46] + TEXT[47:], "a.txt, line 3, column 20: this row has 19 tiles"),
        ("\n-" + TEXT, "a.txt, line 2, column 21: this row has 21 tiles"),
        (TEXT + TEXT, "32 rows"),
        (" \n;\n", "holds no level"),
        ("-" * 100_001, "the limit is 100,000"),
    ],
    ids=["character", "short", "long", "tall", "empty", "wide"],
)
def test_a_fault_is_named_with_its_place(text, message):
    with pytest.raises(UserError, match=message):
        parse_level(text, "a.txt")


def test_batches_and_folders():
    Path("levels/more").mkdir(parents=True)
    Path("levels/a.lvls").write_text(f"{TEXT};\n{TEXT};\n")
    Path("levels/more/b.txt").write_text(TEXT)
    Path("levels/README.txt").write_text("Some levels.")
    names = [level.name for level in read_levels([Path("levels")])]
    assert names == ["levels/a.lvls#1", "levels/a.lvls#2", "levels/more/b.txt"]


@pytest.mark.slow
@given(st.text(CHARACTERS, min_size=16, max_size=160))
def test_what_is_written_reads_back(text):
    grid = np.frombuffer(text[: len(text) // 16 * 16].encode(), np.uint8).reshape(16, -1)
    assert np.array_equal(parse_level(level_text(grid)), grid)


@given(st.text("-X;xé \r\n", max_size=30))
def test_any_text_is_read_or_refused(text):
    try:
        grid = parse_level(text)
    except UserError:
        return
    assert len(grid) == 16
    assert set(grid.tobytes()) <= set(b"-X")


@pytest.mark.parametrize("text", ["ok", "1", "-1\n", "ok\nok\nok\nok\nok\n", "TEST", "1212121212"])
def test_a_word_in_our_characters_is_no_level(text):
    Path("a.txt").write_text(text)
    with pytest.raises(UserError, match=r"a\.txt holds no level"):
        read_level("a.txt")
