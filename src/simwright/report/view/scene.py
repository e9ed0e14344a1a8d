"""Build the data that `web/src/viewer.js` shows for one asset."""

from collections.abc import Sequence
from itertools import chain
from pathlib import PurePath
from typing import Any

import numpy as np

from simwright.explain.overview import iter_overview_facts
from simwright.formatting import format_count
from simwright.pipeline import Pipeline
from simwright.report.view.belt_arrows import draw_belt_arrows
from simwright.report.view.draw_list import DrawList
from simwright.report.view.heat_map import draw_heat_map
from simwright.report.view.html_template import render_html_document
from simwright.report.view.markers import draw_joints, draw_mass_properties
from simwright.report.view.meshes import draw_colliders, draw_planes, draw_visuals
from simwright.report.view.packing import pack_page_data
from simwright.report.view.playback import build_playback_data, build_pose_table
from simwright.report.view.prim_details import build_explanation_data, build_finding_cards, format_fact_row
from simwright.report.view.prim_tree import ViewerPrimTree
from simwright.report.view.scene_bounds import compute_body_diagonals, compute_scene_bounds
from simwright.rules.findings import Finding
from simwright.simulation.ground import add_ground_plane
from simwright.simulation.trajectory import Trajectory

_LARGE_SCENE_INSTANCE_COUNT = 3000  # above it: no antialiasing or edges, and only colliders at first


def build_scene_data(
    asset: Pipeline,
    trajectory: Trajectory | None = None,
    findings: Sequence[Finding] = (),
    notices: Sequence[str] = (),
    *,
    include_heat_map: bool = True,
    overlays: Sequence[Trajectory] = (),
) -> dict[str, Any]:
    """Build the page's data. With `trajectory`, its model is drawn, including what was added to the asset.

    `overlays` are runs of the same bodies on other engines, which play over `trajectory`.
    """
    scene, visuals = trajectory or asset, asset.source.get_visual_meshes()
    model = scene.model
    if trajectory and trajectory.ground is not None:
        model = add_ground_plane(model, trajectory.ground)
    body_paths = trajectory.path if trajectory else model.bodies.path
    template_bodies = trajectory.template if trajectory else np.arange(len(body_paths))
    path_columns = asset.model.store.path, visuals.path, body_paths, model.colliders.path, model.joints.path
    tree = ViewerPrimTree(chain(*path_columns, (finding.path for finding in findings)))

    draw_list = DrawList()
    draw_visuals(draw_list, visuals, asset.model, model)
    colliders = draw_colliders(draw_list, model, scene.shapes)
    if include_heat_map and (unmeasured_count := draw_heat_map(draw_list, model, colliders)):
        unmeasured = format_count(unmeasured_count, "collider")
        notices = [*notices, f"The heat map leaves {unmeasured} grey, which it did not measure."]
    bounds = compute_scene_bounds(draw_list, model)
    body_sizes = compute_body_diagonals(draw_list, model, bounds.diagonal / 4)
    draw_planes(draw_list, model, bounds.center, 1.1 * bounds.diagonal)
    draw_mass_properties(draw_list, model, scene.masses, body_sizes)
    draw_joints(draw_list, model, body_sizes, bounds.diagonal / 3)
    labels = draw_belt_arrows(draw_list, model)
    spawned_bodies = np.arange(len(model.bodies), len(body_paths))
    draw_list.copy_body_instances(spawned_bodies, template_bodies[spawned_bodies], body_paths[spawned_bodies])

    cards = build_finding_cards(findings, tree)
    is_large_scene = max(len(visuals.path), len(colliders)) > _LARGE_SCENE_INSTANCE_COUNT
    draw_data = draw_list.to_page_data(tree.index, bounds.center)
    layer_names = [name for name, layer in draw_data["layers"].items() if layer["runs"]]
    layer_names += ["colliders"] if len(colliders) else []  # also if all are planes
    layer_names += ["belts"] if labels else []  # also if all are stopped
    hidden_layers = ["heat", "masses", "inertia"]
    hidden_layers += ["visuals", "joints"] if is_large_scene and len(colliders) else []
    counts = [format_count(len(body_paths), "body", "bodies")]
    counts += [format_count(len(scene.model.colliders), "collider")]
    counts += [format_count(len(model.joints), "joint")] if len(model.joints) else []
    positions = model.bodies.position[template_bodies]
    orientations = model.bodies.orientation[template_bodies]
    runs = [run for run in (trajectory, *overlays) if run and len(run.times) > 1]
    playbacks = [build_playback_data(run, tree.index, bounds.center, len(runs)) for run in runs]
    return {
        "title": PurePath(asset.name).name,
        "summary": " · ".join(counts),
        "notices": notices,
        "findings": cards,
        "findingCount": len(findings),
        "prims": tree.to_page_data(model, findings) | {"body": tree.map_rows_to_bodies(body_paths) + 1},
        "overview": [format_fact_row(fact) for fact in iter_overview_facts(asset)],
        "explanations": build_explanation_data(asset, tree, cards),
        "poses": build_pose_table(positions, orientations, bounds.center),
        "playback": playbacks[0] if playbacks else None,
        "overlays": playbacks[1:],
        "labels": [label | {"prim": tree.index[label["path"]]} for label in labels],
        "layerVisibility": {name: name not in hidden_layers for name in layer_names},
        "isLargeScene": is_large_scene,
        **draw_data,
        **bounds.to_page_data(),
    }


def render_scene_page(
    asset: Pipeline,
    trajectory: Trajectory | None,
    findings: Sequence[Finding],
    notices: Sequence[str],
    overlays: Sequence[Trajectory] = (),
) -> str:
    """Return the self-contained HTML page of `asset`. `overlays` play over `trajectory`."""
    data = build_scene_data(asset, trajectory, findings, notices, overlays=overlays)
    return render_html_document(data["title"], {"data": pack_page_data(data)})


def pack_replay(
    asset: Pipeline, trajectory: Trajectory, title: str, message: str, finding: Finding | None = None
) -> str:
    """Pack a failed trial for the library report: its `title`, its `message` and the probable cause."""
    findings = [finding] if finding else []
    data = build_scene_data(asset, trajectory, findings, [message], include_heat_map=False)
    return pack_page_data(data | {"title": f"{data['title']}: {title}"})
