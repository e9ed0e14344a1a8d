"""The report of `prepare`, as text and JSON."""

from collections.abc import Iterator, Sequence

from simwright.formatting import format_count, format_millimeters, format_quantity
from simwright.preparing.results import PreparedBody, PreparedJoint, PreparedProp
from simwright.report.check import print_asset_findings
from simwright.report.json_encoding import ReportEntry, format_json_document
from simwright.report.terminal import SEVERITY_STYLES, StyledLine, print_styled_lines

_PIECE_NOUNS = {
    "bounding_sphere": ("sphere", "spheres"),
    "bounding_box": ("box", "boxes"),
    "capsule": ("capsule", "capsules"),
    "cylinder": ("cylinder", "cylinders"),
    "convex_hull": ("hull", "hulls"),
    "convex_decomposition": ("hull", "hulls"),
    "sdf": ("SDF", "SDFs"),
    "triangle_mesh": ("triangle mesh", "triangle meshes"),
}


def build_prop_entry(prop: PreparedProp) -> ReportEntry:
    """Build the JSON entry of one prop."""
    names = "input", "output", "size", "mass", "static", "grasp_lines", "assumptions", "warnings"
    return {
        **{name: getattr(prop, name) for name in names},
        "bodies": [body._asdict() for body in prop.bodies],
        "joints": [joint._asdict() for joint in prop.joints],
        "findings": prop.findings.to_json()["findings"],
    }


def format_prepare_document(entries: Sequence[ReportEntry]) -> str:
    """Serialize the entries of all models. That of a failure has only `input` and `error`."""
    return format_json_document({"props": entries})


def print_prop_report(prop: PreparedProp, *, is_alone: bool) -> None:
    """Print the bodies, joints, assumptions and warnings of `prop`, and any problem that `check` finds."""
    print_styled_lines(_iter_prop_lines(prop))
    if any(finding.severity != "info" for finding in prop.findings):
        print_asset_findings(prop.findings)
    elif is_alone and prop.static and not prop.joints:  # it has nothing to simulate
        print_styled_lines([["It passes `check --profile prop`."]])
    elif is_alone:
        print_styled_lines(
            [[f"It passes `check --profile prop`. To simulate it: simwright test {prop.output}"]]
        )


def print_library_summary(entries: Sequence[ReportEntry], output_directory: str) -> None:
    """Print how many models became props."""
    prop_count = sum("error" not in entry for entry in entries)
    warning_count = sum(bool(entry.get("warnings")) for entry in entries)
    suffix = f", {warning_count:,} with warnings" if warning_count else ""
    print_styled_lines(
        [[f"Prepared {prop_count:,} of {format_count(len(entries), 'model')} in {output_directory}{suffix}."]]
    )


def _iter_prop_lines(prop: PreparedProp) -> Iterator[StyledLine]:
    x, y, z = prop.size
    motion, size = "static" if prop.static else "dynamic", f"{x:.3g} × {y:.3g} m, and {z:.3g} m high"
    yield [
        (prop.output, "bold"),
        f": a {motion} prop of {_format_mass(prop.mass)}, {size}, from {prop.input}",
    ]
    entries = [
        *((body.path, "cyan", _describe_body(body)) for body in prop.bodies),
        *((joint.path, "cyan", _describe_joint(joint)) for joint in prop.joints),
        *(("assumed", "green", text) for text in prop.assumptions),
        *(("warning", SEVERITY_STYLES["warning"], text) for text in prop.warnings),
    ]
    for label, style, text in entries:
        yield ["  ", (label, style), f": {text}"]
    yield []


def _format_mass(mass: float) -> str:
    return f"{mass:,.0f} kg" if 1e3 <= mass < 1e9 else f"{mass:.3g} kg"


def _describe_body(body: PreparedBody) -> str:
    nouns = {_PIECE_NOUNS.get(shape) for shape in body.shapes}
    pieces = format_count(body.pieces, *(len(nouns) == 1 and nouns.pop()) or ("piece", "pieces"))
    error, tolerance = format_millimeters(body.error), format_millimeters(body.tolerance)
    return f"{_format_mass(body.mass)}; {pieces}, off by {error} of {tolerance} allowed"


def _describe_joint(joint: PreparedJoint) -> str:
    axis = "".join(
        f"{'+' if value > 0 else '-'}{name}" for name, value in zip("xyz", joint.axis, strict=True) if value
    )
    unit = "rad" if joint.type == "revolute" else "m"
    limits = " to ".join(format_quantity(limit, unit) for limit in joint.limits or ()) or "no limits"
    pivot = ", ".join(format_quantity(value, "") for value in joint.pivot)
    motion = f"turns about {axis} through ({pivot}) m" if joint.type == "revolute" else f"slides along {axis}"
    return f"{motion}, {limits}, on {joint.parent}"
