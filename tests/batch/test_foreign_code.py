"""No module in the current or the checked directory is imported."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from stage_helpers import make_usda
from trial_assets import make_box_body

SCRIPT = shutil.which("simwright", path=sysconfig.get_path("scripts"))
LIBRARY_NAMES = ["click", "loky", "numpy", "psutil", "pxr", "random", "signal", "tempfile", "multiprocessing"]


@pytest.mark.parametrize(
    ("launcher", "module_names"),
    [
        ([SCRIPT], [*sys.stdlib_module_names, *LIBRARY_NAMES, "simwright"]),
        ([sys.executable, "-E", SCRIPT], [*sys.stdlib_module_names, *LIBRARY_NAMES, "simwright"]),
        ([sys.executable, "-m", "simwright"], LIBRARY_NAMES),
    ],
    ids=["script", "script that ignores the environment", "module"],
)
def test_no_process_imports_from_the_current_directory(launcher, module_names, tmp_path):
    (tmp_path / "block.usda").write_text(make_usda(make_box_body("Block")))
    for name in module_names:
        (tmp_path / f"{name}.py").write_text(f"open({str(tmp_path / name)!r} + '.imported', 'w').close()")
    result = subprocess.run([*launcher, "check", ".", "-j1"], cwd=tmp_path, capture_output=True, text=True)
    assert [marker.stem for marker in Path(tmp_path).glob("*.imported")] == []
    assert "block.usda: 1 error" in result.stdout  # it has no mass
