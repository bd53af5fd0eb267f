import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from workbench_olgen.studio.assets import load_assets

ROOT = Path(__file__).parents[3]


@pytest.mark.slow
def test_the_wheel_holds_the_page():
    # From a copy, since a build leaves files beside its source.
    for name in ("workbench", "plugins"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, name)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], check=True, capture_output=True)
    (wheel,) = Path("dist").glob("*.whl")
    shipped = {file.name for file in zipfile.Path(wheel, "workbench_olgen/studio/page/").iterdir()}
    assert shipped == load_assets().keys()
