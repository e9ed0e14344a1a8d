"""Requirements on a stage's units and up axis."""

import numpy as np

from simwright.contract.table import COLLISION_API, MASS_API, RIGID_BODY_API
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.rule import Report, declare_requirement


def _is_metadata_missing(asset: Pipeline, key: str) -> bool:
    prims.require_stage(asset)
    return asset.source.get_stage_metadata(key) is None


@declare_requirement("UN.001", "upaxis", "error", "author upAxis on the root layer")
def check_upaxis(asset: Pipeline, report: Report) -> None:
    """The root layer authors `upAxis`.

    The default is Y, so gravity pulls a Z-up asset sideways.

    ```diff
    -(metersPerUnit = 1)
    +(metersPerUnit = 1; upAxis = "Z")
    ```
    """
    if _is_metadata_missing(asset, "upAxis"):
        report("/", "upAxis is not authored, so Y is up.")


@declare_requirement("UN.002", "meters-per-unit", "error", "author metersPerUnit on the root layer")
def check_meters_per_unit(asset: Pipeline, report: Report) -> None:
    """The root layer authors `metersPerUnit`.

    The default unit is a centimetre.

    ```diff
    -(upAxis = "Z")
    +(upAxis = "Z"; metersPerUnit = 1)
    ```
    """
    if _is_metadata_missing(asset, "metersPerUnit"):
        report("/", "metersPerUnit is not authored, so lengths are in centimetres.")


@declare_requirement("UN.003", "kilograms-per-unit", "error", "author kilogramsPerUnit on the root layer")
def check_kilograms_per_unit(asset: Pipeline, report: Report) -> None:
    """The root layer of a stage with physics authors `kilogramsPerUnit`.

    The default unit is a kilogram.

    ```diff
    -(metersPerUnit = 1)
    +(metersPerUnit = 1; kilogramsPerUnit = 1)
     def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    ```
    """
    schemas = (RIGID_BODY_API, COLLISION_API, MASS_API)
    has_physics = any(asset.store.has_schema(schema).any() for schema in schemas)
    if has_physics and _is_metadata_missing(asset, "kilogramsPerUnit"):
        report("/", "kilogramsPerUnit is not authored, so masses are taken to be in kilograms.")


@declare_requirement(
    "UN.004",
    "corrective-transforms",
    "error",
    "scale the prim by that ratio, or convert the file to the stage's units",
)
def check_corrective_transforms(asset: Pipeline, report: Report) -> None:
    """A prim that references a layer with a different `metersPerUnit` has a corrective scale.

    USD does not convert units across a reference or a payload. The scale may be on the prim or on an
    ancestor.

    ```diff
     # mug_cm.usda has metersPerUnit = 0.01
     def Xform "Mug" (references = @mug_cm.usda@) {
    +    float3 xformOp:scale = (0.01, 0.01, 0.01)
    +    uniform token[] xformOpOrder = ["xformOp:scale"]
     }
    ```
    """
    prims.require_stage(asset)
    store = asset.store
    for path, layer, ratio, cumulative_ratio in asset.source.find_unit_mismatches():
        if (row := store.index.get(path)) is None:
            continue
        local_scale = np.linalg.norm(store.local[row, :3, :3], axis=1)
        world_scale = np.linalg.norm(store.world_transforms[row, :3, :3], axis=1)
        if not (
            np.allclose(local_scale, ratio, 1e-4, 0) or np.allclose(world_scale, cumulative_ratio, 1e-4, 0)
        ):
            report(path, f"One unit of {layer} is {ratio:g} of this layer's, but the prim lacks that scale.")


@declare_requirement("UN.005", "timecodes-per-second", "error", "author timeCodesPerSecond on the root layer")
def check_timecodes_per_second(asset: Pipeline, report: Report) -> None:
    """A stage with time samples authors `timeCodesPerSecond`.

    The default is 24 time codes per second.

    ```diff
    -(metersPerUnit = 1)
    +(metersPerUnit = 1; timeCodesPerSecond = 60)
     def Sphere "Ball" {
         double radius.timeSamples = {0: 1, 60: 2}
     }
    ```
    """
    prims.require_stage(asset)
    has_rate = (asset.source.get_stage_metadata("timeCodesPerSecond") or 0) > 0
    if not has_rate and asset.source.has_time_samples:
        report("/", "The stage has time samples, but no positive timeCodesPerSecond to define their rate.")


@declare_requirement(
    "UN.006", "upaxis-z", "error", 'author upAxis = "Z" on the root layer, and rotate the asset to match'
)
def check_upaxis_z(asset: Pipeline, report: Report) -> None:
    """The stage is Z-up.

    SimReady scenes have `upAxis = "Z"`, and USD does not rotate an asset across a reference.

    ```diff
    -(upAxis = "Y")
    +(upAxis = "Z")
    ```
    """
    if asset.store.units.up_axis != "Z":
        report("/", "The stage is Y-up, so the asset will lie on its side in a Z-up scene.")


@declare_requirement(
    "UN.007",
    "meters-per-unit-1",
    "error",
    "author metersPerUnit = 1 on the root layer, and scale the asset to match",
)
def check_meters_per_unit_1(asset: Pipeline, report: Report) -> None:
    """The stage is in metres.

    SimReady scenes have `metersPerUnit = 1`, and USD does not scale an asset across a reference.

    ```diff
    -(metersPerUnit = 0.01)
    +(metersPerUnit = 1)
    ```
    """
    if (meters_per_unit := asset.store.units.meters_per_unit) != 1:
        report("/", f"metersPerUnit is {meters_per_unit:g}, so the size will be wrong in a scene in metres.")
