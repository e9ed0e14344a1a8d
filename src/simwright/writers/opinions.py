"""The API schemas and properties of a prim as a hashable value that can be authored, moved or blocked."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

from pxr import Sdf, Usd

from simwright.writers.authoring import edit_api_schemas, set_attribute, set_relationship_targets


class PropertyOpinion(NamedTuple):
    """An attribute or, with no type, a relationship."""

    name: str
    type_name: str  # as USD names it
    value: Any  # hashable; None blocks any weaker value. A relationship's targets may be relative
    is_uniform: bool = False


@dataclass(frozen=True)
class Opinions:
    """The opinions for one prim. Calling the object authors them on a prim spec."""

    applied_schemas: tuple[str, ...] = ()  # API schemas
    removed_schemas: tuple[str, ...] = ()
    properties: tuple[PropertyOpinion, ...] = ()

    @classmethod
    def from_prim(cls, prim: Usd.Prim, pattern: str, anchor: Usd.Prim | None = None) -> Self:
        """Read the schemas and properties of `prim` that match `pattern`, to be authored on `anchor`."""
        is_match, properties = re.compile(pattern).fullmatch, []
        relativize = partial(relativize_instance_target, anchor or prim)
        for name in filter(is_match, prim.GetAuthoredPropertyNames()):
            if prim.HasRelationship(name):
                if (relationship := prim.GetRelationship(name)).HasAuthoredTargets():
                    targets = map(relativize, relationship.GetTargets())
                    properties.append(PropertyOpinion(name, "", tuple(targets)))
            elif (attribute := prim.GetAttribute(name)).HasAuthoredValue():
                type_name, value = attribute.GetTypeName(), attribute.Get(prim.GetStage().GetStartTimeCode())
                is_uniform = attribute.GetVariability() == Sdf.VariabilityUniform
                hashable_value = tuple(value) if type_name.isArray and value is not None else value
                properties.append(PropertyOpinion(name, str(type_name), hashable_value, is_uniform))
        schemas = filter(is_match, prim.GetPrimTypeInfo().GetAppliedAPISchemas())
        return cls(tuple(schemas), properties=tuple(properties))

    def to_blocking_opinions(self) -> Opinions:
        """Return the opinions that remove these schemas and block these properties from a stronger layer."""
        blocks = tuple(opinion._replace(value=None) for opinion in self.properties)
        return Opinions(removed_schemas=self.applied_schemas, properties=blocks)

    def __add__(self, stronger: Opinions) -> Opinions:
        schemas = tuple(schema for schema in self.applied_schemas if schema not in stronger.removed_schemas)
        return Opinions(
            schemas + stronger.applied_schemas,
            self.removed_schemas + stronger.removed_schemas,
            self.properties + stronger.properties,
        )

    def __call__(self, prim: Sdf.PrimSpec, anchor: Sdf.Path | None = None) -> None:
        if self.applied_schemas or self.removed_schemas:
            removed = [schema for schema in self.removed_schemas if schema not in self.applied_schemas]
            edit_api_schemas(prim, self.applied_schemas, removed)
        for name, type_name, value, is_uniform in self.properties:
            if not type_name:
                anchor_path = (anchor or prim.path).StripAllVariantSelections()
                targets = (target.MakeAbsolutePath(anchor_path) for target in value or ())
                set_relationship_targets(prim, name, targets)
                continue
            if is_uniform and name not in prim.attributes:
                Sdf.AttributeSpec(prim, name, Sdf.ValueTypeNames.Find(type_name), Sdf.VariabilityUniform)
            set_attribute(prim, name, type_name, Sdf.ValueBlock() if value is None else value)


def relativize_instance_target(prim: Usd.Prim, target: Sdf.Path) -> Sdf.Path:
    """Make `target` relative if it is in the instance of `prim`, which is edited through a shared class."""
    root = prim
    while root.IsInstanceProxy() and not root.IsInstance():
        root = root.GetParent()
    is_in_instance = root.IsInstance() and target.HasPrefix(root.GetPath())
    return target.MakeRelativePath(prim.GetPath()) if is_in_instance else target
