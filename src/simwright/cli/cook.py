"""`simwright cook`."""

from typing import TYPE_CHECKING, Any

import click

from simwright.cli import options

if TYPE_CHECKING:
    from simwright.asset import Asset
    from simwright.meshes.mesh_types import Mesh
    from simwright.shapes.measure import MeasuredCollider

APPROXIMATIONS = (
    "convexDecomposition",
    "convexHull",
    "sdf",
    "sphereFill",
    "boundingCube",
    "boundingSphere",
    "meshSimplification",
    "none",
)


@click.command("cook", short_help="What do the colliders become, and how close are they?")
@options.asset_argument
@click.option(
    "--fit", "tolerance", metavar="TOLERANCE", help="Find the cheapest colliders within this, as in 2mm."
)
@click.option(
    "--max-pieces",
    type=click.IntRange(min=1),
    metavar="N",
    help="With --fit: at most N pieces for each mesh.",
)
@click.option("--no-sdf", is_flag=True, help="With --fit: never select an SDF.")
@click.option(
    "--bake", "layer", metavar="LAYER", type=click.Path(), help="Write the pieces as plain colliders."
)
@options.force_option
@options.variant_option
@options.create_format_option()
@click.option(
    "--units", type=click.Choice(["m", "cm", "mm", "in"]), help="A bare mesh's units.  [default: m]"
)
@click.option(
    "--up",
    type=click.Choice(["Y", "Z"], case_sensitive=False),
    help="A bare mesh's up axis.  [default: Y for glTF, else Z]",
)
@click.option("--mass", type=float, metavar="KG", help="A bare mesh's mass.  [default: from 1000 kg/m³]")
@click.option(
    "--approximation",
    type=click.Choice(APPROXIMATIONS, case_sensitive=False),
    metavar="KIND",
    help="A bare mesh's physics:approximation.  [default: convexDecomposition]",
)
def cook_asset(
    asset_path: str,
    tolerance: str | None,
    max_pieces: int | None,
    no_sdf: bool,
    layer: str | None,
    force: bool,
    variants: dict[str, str],
    output_format: str,
    **mesh_options: Any,
) -> None:
    """Cook the mesh colliders of ASSET, and show how close each is to its mesh.

    ASSET is a USD file or a bare OBJ, STL, PLY or GLB mesh. --bake writes an overlay layer for a USD file,
    and a complete prop for a mesh.
    """
    from simwright.formatting import format_count
    from simwright.report import cook as report
    from simwright.report.json_encoding import format_json_document
    from simwright.report.terminal import print_status
    from simwright.rules.mistakes.stale_colliders import list_stale_collider_notes
    from simwright.shapes.fit import fit_colliders, parse_tolerance
    from simwright.writers.authoring import check_overlay
    from simwright.writers.bake import bake_colliders
    from simwright.writers.prop_draft import check_prop_target

    if tolerance is None and (max_pieces or no_sdf):
        raise click.UsageError("--max-pieces and --no-sdf require --fit")
    tolerance_meters = None if tolerance is None else parse_tolerance(tolerance)
    asset, mesh = _load_asset_or_mesh(asset_path, variants, layer is not None, **mesh_options)
    if layer is not None and mesh:
        check_prop_target(layer, asset_path, force=force)
    elif layer is not None:
        check_overlay(asset.source, layer, "bake", force=force)
    model = asset.model
    if tolerance_meters:
        colliders = fit_colliders(
            model, tolerance_meters, max_pieces=max_pieces, allow_sdf=not no_sdf, source=asset.source
        )
    else:
        colliders = asset.cook()
    notes = report.select_cooking_notes(model, None if tolerance_meters else asset.shapes)

    notes += [] if tolerance_meters else list_stale_collider_notes(asset)

    output_summary = ""
    if layer is not None and mesh:
        output_summary = _write_mesh_prop(asset_path, layer, colliders[0], force, mesh_options)
    elif layer is not None:
        baked_count = bake_colliders(asset, layer, colliders if tolerance_meters else None, force=force)
        output_summary = f"{format_count(baked_count, 'collider')} baked. Open it in place of {asset_path}"
        if not baked_count:
            print_status(f"warning: nothing was baked: {asset_path} has only primitives and triangle meshes.")
    if output_format == "json":
        document = report.build_cook_document(
            asset_path, model, colliders, notes, tolerance=tolerance_meters, baked=layer
        )
        print(format_json_document(document))
    else:
        report.print_cook_report(asset_path, model, colliders, notes, tolerance_meters)
    if output_summary:
        print_status(f"Wrote {layer}: {output_summary}.")


def _write_mesh_prop(
    path: str, layer: str, collider: MeasuredCollider, force: bool, mesh_options: dict[str, Any]
) -> str:
    """Write the prop of the mesh file `path`, upright as modelled, and return a summary of it."""
    from simwright.errors import InputError
    from simwright.preparing.colliders import BodyColliders
    from simwright.preparing.prop import create_prop_options, write_prop
    from simwright.readers.mesh_files import is_gltf_file
    from simwright.report.terminal import print_status

    if not collider.shape:
        raise InputError(f"{path}: the mesh makes no shape")
    up = mesh_options["up"] or ("Y" if is_gltf_file(path) else "Z")
    prop_options = create_prop_options(
        mass=mesh_options["mass"], units=mesh_options["units"], up=up, force=force
    )
    error = collider.figures.error
    prop = write_prop(
        path, layer, prop_options, BodyColliders([("", collider.recipe, collider.shape)], error, error)
    )
    for warning in prop.warnings:
        print_status(f"warning: {warning}")
    return f"a prop of {prop.mass:.3g} kg"


def _load_asset_or_mesh(
    path: str,
    variants: dict[str, str],
    is_baked: bool,
    units: str | None,
    up: str | None,
    mass: float | None,
    approximation: str | None,
) -> tuple[Asset, Mesh | None]:
    """Return the asset at `path`, and its source mesh if `path` is a bare mesh file."""
    from simwright.asset import load
    from simwright.preparing.inputs import diagnose_implausible_size
    from simwright.readers.mesh_files import is_mesh_file, read_mesh_file
    from simwright.report.terminal import print_status
    from simwright.writers.mesh_stage import create_mesh_stage

    if not is_mesh_file(path):
        if units or up or approximation or mass is not None:
            raise click.UsageError("--units, --up, --mass and --approximation are only for a bare mesh file")
        return load(path, variants=variants), None
    mesh = read_mesh_file(path, units or "m", up)
    size = mesh.vertices.max(axis=0) - mesh.vertices.min(axis=0)
    print_status(f"{path} is {size[0]:.3g} × {size[1]:.3g} m, and {size[2]:.3g} m high.")
    if not units and not is_baked and (warning := diagnose_implausible_size(size, 1.0)):
        print_status(f"warning: {warning}")  # otherwise the prop has this warning
    stage = create_mesh_stage(path, mesh, approximation or APPROXIMATIONS[0], mass)
    return load(stage, variants=variants), mesh
