"""Opening either side of a comparison, in whichever of the three formats it is."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from simwright.diffing.names import match_by_name
from simwright.errors import InputError
from simwright.interchange.description import Description
from simwright.model.editing import fix_base, replace_columns
from simwright.model.joint_graph import JointGraph
from simwright.pipeline import Pipeline

_XML_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro")


def is_xml_path(value: Any) -> bool:
    """Return whether `value` is a path with the suffix of an MJCF or URDF file."""
    return isinstance(value, str | os.PathLike) and Path(value).suffix.lower() in _XML_SUFFIXES


def describe_input(value: Pipeline | str | os.PathLike[str]) -> Description:
    """Describe a loaded asset, or read an XML file, whose root element tells MJCF from URDF."""
    if isinstance(value, Pipeline):
        from simwright.interchange.usd import describe_asset

        return describe_asset(value)
    name = os.fspath(value)
    try:
        with Path(name).open("rb") as stream:
            root_tag = next(ElementTree.iterparse(stream, ["start"]))[1].tag
    except OSError as error:
        raise InputError(f"cannot read {name}: {(error.strerror or str(error)).lower()}") from error
    except ElementTree.ParseError as error:
        raise InputError(f"cannot read {name}: it is not well-formed XML: {error}") from error
    if root_tag == "mujoco":
        from simwright.interchange.mjcf import read_mjcf

        return read_mjcf(name)
    if root_tag == "robot":
        from simwright.interchange.urdf import read_urdf

        return read_urdf(name)
    raise InputError(
        f"cannot read {name}: its root element is <{root_tag}>, not MJCF's <mujoco> or URDF's <robot>"
    )


def adopt_base(description: Description, other: Description) -> Description:
    """Fix the root of a URDF file, which does not say whether it floats, if its counterpart is fixed."""
    if (root := description.unplaced_root) < 0:
        return description
    model, bodies = description.model, other.model.bodies
    matches = match_by_name(
        description, dict(enumerate(model.bodies.path)), other, dict(enumerate(bodies.path))
    )
    rows = list(matches.values()) or np.arange(len(bodies))
    if JointGraph(other.model).unanchored_mask[rows].any():
        return description
    if model.bodies.articulation[root] < 0:
        return replace(description, model=replace_columns(model, "bodies", root, motion="static"))
    return replace(description, model=fix_base(model, root, f"{model.bodies.path[root]}/weld"))
