import json
import math
import runpy
import sys
from types import SimpleNamespace

import pytest

from stage_helpers import make_usda, run_cli
from trial_assets import make_serial_arm


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arm.usda").write_text(make_usda(make_serial_arm(None, None, None)))
    return tmp_path


def test_limp_arm_passes_once_tuned():
    assert run_cli("test", "arm.usda", "--select", "hold_pose").exit_code == 1
    result = run_cli("tune", "arm.usda", "-o", "tuned.usda")
    assert result.exit_code == 0
    assert all(name in result.stdout for name in ("Joint0", "Joint1", "Joint2"))
    assert run_cli("test", "tuned.usda", "--select", "hold_pose").exit_code == 0


def test_json_is_strict_and_in_si_units():
    result = run_cli("tune", "arm.usda", "--frequency", 5, "--damping-ratio", 0.5, "--format", "json")
    joint = json.loads(result.stdout, parse_constant=pytest.fail)["joints"][-1]
    assert (joint["path"], joint["max_effort"], joint["authored"]) == ("/Robot/Joint2", None, None)
    values = [joint[key] for key in ("inertia", "stiffness", "natural_frequency", "damping_ratio")]
    assert values == pytest.approx([0.1, 0.1 * (10 * math.pi) ** 2, 5, 0.5])


def test_isaac_lab_module_holds_gains_per_radian(monkeypatch):
    assert run_cli("tune", "arm.usda", "--frequency", 5, "--isaac-lab", "actuators.py").exit_code == 0
    monkeypatch.setitem(sys.modules, "isaaclab.actuators", SimpleNamespace(ImplicitActuatorCfg=dict))
    group = runpy.run_path("actuators.py")["ACTUATORS"]["position"]
    assert group["joint_names_expr"] == ["Joint0", "Joint1", "Joint2"]
    assert group["stiffness"]["Joint2"] == pytest.approx(0.1 * (10 * math.pi) ** 2, rel=1e-5)


@pytest.mark.parametrize(("option", "name"), [("-o", "mine.usda"), ("--isaac-lab", "mine.py")])
def test_user_file_is_replaced_only_with_force(working_directory, option, name):
    (working_directory / name).write_text("# mine")
    assert run_cli("tune", "arm.usda", option, name).exit_code == 2
    assert (working_directory / name).read_text() == "# mine"
    assert run_cli("tune", "arm.usda", option, name, "--force").exit_code == 0
    assert run_cli("tune", "arm.usda", option, name).exit_code == 0


def test_input_is_never_replaced():
    assert run_cli("tune", "arm.usda", "-o", "arm.usda", "--force").exit_code == 2


def test_settings_file_gives_the_gains_for_test(working_directory):
    (working_directory / "simwright.toml").write_text(
        '[robot.gains."Joint."]\nstiffness = 5e3\ndamping = 200'
    )
    assert run_cli("test", "arm.usda", "--select", "hold_pose").exit_code == 0
