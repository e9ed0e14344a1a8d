import subprocess
import sys

import pytest

from simulation_prims import create_simulation
from simwright.engine_names import ENGINE_NAMES
from simwright.engines.registry import get_engine_version, list_installed_engines, load_engine
from simwright.errors import InputError


@pytest.mark.parametrize("name", list_installed_engines())
def test_an_engine_is_selected_by_name(name):
    assert create_simulation(engine=name).engine_name == load_engine(name).name == name
    assert get_engine_version(name)[0].isdigit()


def test_an_unknown_engine_is_refused_with_a_suggestion():
    assert "rapier" in ENGINE_NAMES
    with pytest.raises(InputError, match="no engine 'rapeir': did you mean rapier"):
        create_simulation(engine="rapeir")


def test_importing_simulation_and_reading_a_version_load_no_engine():
    script = (
        "import sys, simwright.simulation.simulation, simwright.engines.registry as registry\n"
        "registry.get_engine_version('rapier'), registry.list_installed_engines()\n"
        "sys.exit('rapier3d' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
