"""Requirements on a stage's prim hierarchy."""

import numpy as np

from simwright.arrays import Bools, take_or_default
from simwright.contract.table import COLLISION_API
from simwright.formatting import format_name_list
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.rule import Report, declare_requirement
from simwright.store.store import Store

_ROTATION_OPS = ("xformOp:rotate", "xformOp:orient", "xformOp:transform")
_TRANSLATION_OPS = ("xformOp:translate", "xformOp:transform")
_OMNIVERSE_PATH_PREFIXES = ("/OmniverseKit_", "/OmniKit_", "/Render")  # prims that its editors save


@declare_requirement("HI.001", "hierarchy-has-root", "error", "put the whole asset under one root prim")
def check_hierarchy_has_root(asset: Pipeline, report: Report) -> None:
    """The asset has exactly one root prim.

    A reference includes only one. Roots that contain no Xform, geometry or material do not count.

    ```diff
     def Xform "Mug" {
    +    def Material "Glaze" {}
     }
    -def Material "Glaze" {}
    ```
    """
    store = asset.store
    is_content = prims.compute_gprim_mask(store) | store.is_type("Xform", "Material")
    has_content = prims.include_ancestors(store, is_content | prims.compute_default_prim_mask(asset))
    paths = sorted(store.path[has_content & (store.parent < 0)])
    if not paths:
        report("/", "The stage has no root prim with any content, so a reference to it is empty.")
    elif len(paths) > 1:
        names = format_name_list(paths)
        report("/", f"The asset has {len(paths)} roots ({names}), and a reference to it includes only one.")


def _has_property_prefix(store: Store, prefixes: str | tuple[str, ...]) -> Bools:
    return store.match_signatures(
        lambda signature: any(name.startswith(prefixes) for name in signature.properties)
    )


@declare_requirement(
    "HI.002",
    "exclusive-xform-parent-for-usdgeom",
    "error",
    "give the geometry an Xform parent of its own, with a translation and a rotation",
)
def check_exclusive_xform_parent_for_usdgeom(asset: Pipeline, report: Report) -> None:
    """Each visual geometry prim has an Xform parent of its own, by which it can be posed.

    The parent has a translation and a rotation, as xformOps of any kind. A sibling collider does not count as
    a second prim. Only SimReady's posable assets need this.

    ```diff
     def Xform "Lid" {
    +    matrix4d xformOp:transform = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))
    +    uniform token[] xformOpOrder = ["xformOp:transform"]
         def Cube "Shape" {}
     }
    ```
    """
    store, is_gprim = asset.store, prims.compute_gprim_mask(asset.store)
    is_posable = store.is_type("Xform") & _has_property_prefix(store, _TRANSLATION_OPS)
    is_posable &= _has_property_prefix(store, _ROTATION_OPS)
    is_visual = is_gprim & ~store.has_schema(COLLISION_API)
    sibling_counts = np.bincount(store.parent[is_visual] + 1, minlength=len(store) + 1)[store.parent + 1]
    report(
        is_gprim & (~take_or_default(is_posable, store.parent, False) | (is_visual & (sibling_counts > 1))),
        "This geometry has no Xform parent of its own with a translation and a rotation to pose it by.",
    )


@declare_requirement("HI.003", "root-is-xformable", "error", "make the default prim an Xform")
def check_root_is_xformable(asset: Pipeline, report: Report) -> None:
    """The default prim is Xformable.

    Otherwise the asset cannot be placed in a scene.

    ```diff
     (defaultPrim = "Mug")
    -def Scope "Mug" {}
    +def Xform "Mug" {}
    ```
    """
    is_invalid = prims.compute_default_prim_mask(asset) & ~prims.compute_xformable_mask(asset.store)
    report(is_invalid, "The default prim has no transform, so the asset cannot be placed.")


@declare_requirement(
    "HI.004",
    "stage-has-default-prim",
    "error",
    "set defaultPrim, on the root layer, to the asset's root Xform",
)
def check_stage_has_default_prim(asset: Pipeline, report: Report) -> None:
    """The stage's `defaultPrim` is an active root prim that is Xformable or a Scope.

    A reference to the file includes that prim.

    ```diff
    -(upAxis = "Z")
    +(upAxis = "Z"; defaultPrim = "Mug")
     def Xform "Mug" {}
    ```
    """
    prims.require_stage(asset)
    store, path = asset.store, asset.source.default_prim
    is_valid = (prims.compute_xformable_mask(store) | store.is_type("Scope")) & (store.parent < 0)
    if path not in store.index:
        report("/", "The stage has no default prim that exists, so a reference to it is empty.")
    elif not is_valid[store.index[path]]:
        report(path, "The default prim is not a root prim that is Xformable or a Scope.")


@declare_requirement(
    "HI.009", "kinematic-chain-hierarchy", "error", "author the Xform's pose, or make it a Scope"
)
def check_kinematic_chain_hierarchy(asset: Pipeline, report: Report) -> None:
    """An Xform in a kinematic chain has xformOps.

    This applies to each Xform, other than the default prim, that has an Xform child, or that has a geometry
    child and another such Xform as its parent. Its origin should be the part's pivot.

    ```diff
     def Xform "Arm" {
    +    double3 xformOp:translate = (0, 0, 1)
    +    uniform token[] xformOpOrder = ["xformOp:translate"]
         def Xform "Hand" {}
     }
    ```
    """
    store = asset.store
    is_part = store.is_type("Xform") & ~prims.compute_default_prim_mask(asset)
    has_gprim_child = store.create_row_mask(store.parent[prims.compute_gprim_mask(store)])
    has_xform_child = store.create_row_mask(store.parent[store.is_type("Xform")])
    is_in_chain = has_xform_child | (has_gprim_child & take_or_default(is_part, store.parent, False))
    message = "This Xform is the parent of other parts but has no xformOps, so its pivot is undefined."
    report(is_part & is_in_chain & ~_has_property_prefix(store, "xformOp:"), message)


@declare_requirement(
    "HI.010", "undefined-prims", "error", "correct the prim's path, define it with def, or remove it"
)
def check_undefined_prims(asset: Pipeline, report: Report) -> None:
    """Every `over` has a corresponding `def`.

    An undefined `over` has no effect, and is often an edit of a prim that has since been renamed. Overs that
    exist only to be referenced, and those that Omniverse creates, are not reported.

    ```diff
     def Xform "Cart" {
    -    over "Wheel" {}
    +    def Xform "Wheel" {}
     }
    ```
    """
    prims.require_stage(asset)
    over_paths = asset.source.find_undefined_overs()
    paths = [path for path in over_paths if not path.startswith(_OMNIVERSE_PATH_PREFIXES)]
    report(paths, "This prim is only an over, so it and all below it are left out of the asset.")
