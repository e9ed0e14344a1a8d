"""Model paths of point instances, such as `/Instancer[3]/Child`, and the prototype prims behind them."""

import re

from pxr import Usd, UsdGeom

POINT_INSTANCE_PATH = re.compile(r"(?P<instancer>.*)\[(?P<index>\d+)\](?P<suffix>.*)")


def resolve_prim_path(stage: Usd.Stage, path: str) -> str:
    """Return the prim path for the model path `path`: for a point instance, the one in its prototype."""
    if not (match := POINT_INSTANCE_PATH.fullmatch(path)):
        return path
    instancer = UsdGeom.PointInstancer.Get(stage, match["instancer"])
    prototype_index = instancer.GetProtoIndicesAttr().Get(stage.GetStartTimeCode())[int(match["index"])]
    return f"{instancer.GetPrototypesRel().GetTargets()[prototype_index]}{match['suffix']}"
