"""Authoring edits on the prims of a stage, including prims inside instances and variants."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count

from pxr import Sdf, Usd

type PrimEdit = Callable[[Sdf.PrimSpec], None]
"""Authors opinions on an over of one prim. Instances with equal edits keep sharing a prototype."""

type Selections = tuple[tuple[str, str], ...]
"""The name of each variant set of a prim, with its selected variant."""


@dataclass(frozen=True)
class SelectVariants:
    """The edit that authors variant selections."""

    selections: Selections

    def __call__(self, prim: Sdf.PrimSpec) -> None:
        for set_name, variant in self.selections:
            prim.variantSelections[set_name] = variant


def author_edits(
    stage: Usd.Stage,
    layer: Sdf.Layer,
    edits: Mapping[str, PrimEdit],
    get_selections: Callable[[str], Selections] | None = None,
) -> None:
    """Author `edits`, which are keyed by prim path of `stage`, in `layer`.

    An instance proxy takes no opinions, so its edit goes into a class that the instance inherits. Each
    distinct set of edits is authored once, in one class. With `get_selections`, which takes a prim path,
    each edit goes inside the selected variants of its prim and that prim's ancestors.
    """
    used_names = {*stage.GetPseudoRoot().GetAllChildrenNames(), *layer.rootPrims.keys()}
    class_names = (name for index in count() if (name := f"_simwright_{index}") not in used_names)
    class_paths: dict[frozenset[tuple[str, str, PrimEdit]], Sdf.Path] = {}

    def insert_selections(scope: str, suffix: str, include_last: bool = True) -> str:
        """Return the path `suffix` with the variant selections of `scope` and of each prim along it."""
        if not get_selections:
            return suffix
        scoped_path, prim_path = "", scope
        for index, name in enumerate(elements := suffix.split("/")):
            if index:
                scoped_path += name if scoped_path.endswith("}") else f"/{name}"
                prim_path += f"/{name}"
            if prim_path and (include_last or index < len(elements) - 1):
                scoped_path += "".join(f"{{{key}={variant}}}" for key, variant in get_selections(prim_path))
        return scoped_path

    def is_instance_with_variants(scope: str, suffix: str) -> bool:
        path = scope + suffix
        return bool(suffix and get_selections and get_selections(path)) and _is_instance(stage, path)

    def apply_edits(scope: str, target: str, edits_by_suffix: Mapping[str, PrimEdit]) -> None:
        """Author each edit, whose prim path is `scope` + suffix, at `target` + suffix."""
        edits_by_instance: dict[str, dict[str, PrimEdit]] = defaultdict(dict)
        for suffix, edit in edits_by_suffix.items():
            if instance := _find_outermost_instance(stage, scope, suffix):
                edits_by_instance[instance][suffix.removeprefix(instance)] = edit
            elif is_instance_with_variants(scope, suffix):
                # A variant on the instance itself would give it a prototype of its own.
                edits_by_instance[suffix][""] = edit
            else:
                edit(create_prim_spec(layer, target + insert_selections(scope, suffix)))
        for instance, instance_edits in edits_by_instance.items():
            scoped_suffixes = (insert_selections(scope + instance, suffix) for suffix in instance_edits)
            key = frozenset(zip(instance_edits, scoped_suffixes, instance_edits.values(), strict=True))
            if key not in class_paths:
                class_paths[key] = Sdf.PrimSpec(layer, next(class_names), Sdf.SpecifierClass).path
                apply_edits(scope + instance, class_paths[key].pathString, instance_edits)
            spec = create_prim_spec(layer, target + insert_selections(scope, instance, include_last=False))
            spec.inheritPathList.Prepend(class_paths[key])

    with Sdf.ChangeBlock():
        apply_edits("", "", edits)


def create_prim_spec(layer: Sdf.Layer, path: str | Sdf.Path) -> Sdf.PrimSpec:
    """Create an over at `path`, and declare each variant set along that path."""
    spec = Sdf.CreatePrimInLayer(layer, path)
    for prefix in spec.path.GetPrefixes() if "{" in str(path) else ():
        if prefix.IsPrimVariantSelectionPath():
            set_names = layer.GetPrimAtPath(prefix.GetParentPath()).variantSetNameList
            if (set_name := prefix.GetVariantSelection()[0]) not in set_names.GetAppliedItems():
                # Unlike a prepended name, an added one keeps the order of the asset's variant sets.
                set_names.addedItems.append(set_name)
    return spec


def _is_instance(stage: Usd.Stage, path: str) -> bool:
    return bool((prim := stage.GetPrimAtPath(path)) and prim.IsInstance())


def _find_outermost_instance(stage: Usd.Stage, scope: str, suffix: str) -> str:
    """Return the shortest proper prefix of `suffix` that names an instance below `scope`, or "" if none."""
    end = suffix.find("/", 1)
    while end > 0:
        if _is_instance(stage, scope + suffix[:end]):
            return suffix[:end]
        end = suffix.find("/", end + 1)
    return ""
