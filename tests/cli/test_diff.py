import json

from mechanisms import create_mechanism, scale_value, write_mechanism
from stage_helpers import make_prim, make_usda, run_cli


def test_equal_assets_exit_0_after_a_step_response(tmp_path):
    links = create_mechanism(0)
    result = run_cli(
        "diff", write_mechanism(tmp_path / "a.usda", links), write_mechanism(tmp_path / "b.xml", links)
    )
    assert result.exit_code == 0
    assert "Matched 6 bodies and 4 joints." in result.stdout
    assert "3 driven revolute joints" in result.stdout and result.stdout.endswith("No differences.\n")


def test_difference_exits_1_in_text_and_in_json(tmp_path):
    links = create_mechanism(0)
    a = write_mechanism(tmp_path / "a.xml", links)
    b = write_mechanism(tmp_path / "b.xml", scale_value(links, 3, "lower", 2))
    text, document = (
        run_cli("diff", a, b, "--no-step-response", "--format", name) for name in ("text", "json")
    )
    assert text.exit_code == document.exit_code == 1
    assert "/link3/joint3\n  limits" in text.stdout
    (difference,) = json.loads(document.stdout)["differences"]
    lower, upper = links[3]["lower"], links[3]["upper"]
    expected = {"path": "/link3/joint3", "quantity": "limits", "a": [lower, upper], "b": [2 * lower, upper]}
    assert expected.items() <= difference.items()


def test_bad_input_exits_2(tmp_path):
    (empty := tmp_path / "empty.usda").write_text(make_usda(make_prim("Cube", "Visual")))
    for arguments, cause in (
        ((empty, tmp_path / "absent.urdf"), "absent.urdf: no such file"),
        ((empty, empty), "nothing to compare"),
        ((empty, empty, "--tolerance", "nan"), "tolerance is nan"),
    ):
        result = run_cli("diff", *arguments)
        assert result.exit_code == 2 and cause in result.stderr
