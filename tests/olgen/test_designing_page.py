import re
import shlex
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from helpers import ROOT
from workbench.cli.main import workbench


def test_its_commands_and_code_give_a_proved_easy_to_hard_level_in_a_tiled_reader():
    pages = (ROOT / "docs" / name for name in ("first-platformer.md", "designing.md"))
    page, names, printed = "".join(each.read_text() for each in pages), {}, ""
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(block, names)
            continue
        # The export is slow, and has tests of its own.
        for line in (line for line in block.splitlines() if " export " not in line):
            words = shlex.split(line.replace("40k", "400 --workers 0 --eval-every 0"))[1:]
            result = CliRunner().invoke(workbench, words, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            printed += result.output
    assert "can be finished" in printed
    assert "win after" in printed
    assert Path("level.png").exists()
    assert names["tiled"].width == 24 * 16
    floor = {x for x, y in names["solid"] if y >= 14}
    hazards = [x for x in range(24 * 16) if x not in floor] + [x for x, _ in names["enemies"]]
    thirds = np.bincount(np.array(hazards) // 128)
    assert thirds[0] < thirds[1] < thirds[2]
