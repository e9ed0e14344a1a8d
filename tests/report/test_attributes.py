from pathlib import Path

from simwright.report.attributes import format_attribute_reference


def get_table_row(name):
    return next(
        line for line in format_attribute_reference().splitlines() if line.startswith(f"| `{name}` |")
    )


def test_the_page_is_current():
    page_text = (Path(__file__).parents[2] / "docs/attributes.md").read_text(encoding="utf-8")
    assert page_text == format_attribute_reference(), (
        "python -m simwright.report.attributes docs/attributes.md"
    )


def test_solver_tuning_is_marked():
    assert "no effect" in get_table_row("physxRigidBody:solverPositionIterationCount")
    assert "no effect" not in get_table_row("physxRigidBody:linearDamping")


def test_units_defaults_and_ranges_are_as_authored():
    assert "| N/m, N m/deg | 0 |" in get_table_row("drive:<inst>:physics:stiffness")
    assert "| 9.81 m/s² |" in get_table_row("physics:gravityMagnitude")
    assert "| 32; absent: 16 | From 1 to 2048." in get_table_row(
        "physxConvexDecompositionCollision:maxConvexHulls"
    )
