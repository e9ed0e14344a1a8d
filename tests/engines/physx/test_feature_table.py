import runpy
from pathlib import Path

import pytest

pytest.importorskip("simwright.engines.physx.engine")


def test_the_manuals_feature_table_is_current():
    script = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "update_feature_table.py"))
    assert script["PAGE_PATH"].read_text("utf-8") == script["render_page"](), "run update_feature_table.py"
