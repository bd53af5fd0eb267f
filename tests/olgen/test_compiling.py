import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import is_alive, wait_for
from workbench_olgen import jit


def test_one_process_compiles_ahead_unless_the_code_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_cache_folder", lambda sources: tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.syspath_prepend(tmp_path)
    Path("ahead.py").write_text("import time; open('started', 'a').write('x'); time.sleep(600)")
    at_exit = []
    monkeypatch.setattr(jit.atexit, "register", lambda *call: at_exit.append(call))

    def double(number):
        return 2 * number

    kernel = jit.entry_point(double)
    jit.compile_ahead(kernel, "ahead")
    jit.compile_ahead(kernel, "ahead")
    wait_for(Path("started").exists)
    ((end, helper, lock),) = at_exit
    end(helper, lock)
    assert not is_alive(helper.pid)
    kernel(2)
    jit.compile_ahead(kernel, "ahead")
    assert len(at_exit) == 1


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["games.platformer", "training.critic"])
def test_what_compiles_ahead_runs_to_its_end(folder):
    module = f"workbench_olgen.{folder}.compiling"
    ended = subprocess.run([sys.executable, "-m", module], capture_output=True, timeout=600)
    assert ended.returncode == 0, ended.stderr


def test_the_first_compile_says_what_it_is_doing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(jit, "_cache_folder", lambda sources: tmp_path)

    def double(number):
        return 2 * number

    first = jit.entry_point(double)
    jit.announce_compile(first, "the platformer")
    assert "Compiling the platformer" in capsys.readouterr().err
    assert first(2) == 4
    jit.announce_compile(jit.entry_point(double), "the platformer")
    assert capsys.readouterr().err == ""
