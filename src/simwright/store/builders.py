"""Fill a store from arrays, without USD (B17, B20 to B23). The contract table names every argument."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simwright import limits
from simwright.arrays import Array, Ints, group_indices_by_key
from simwright.contract.lookup import GPRIM_TYPES, is_schema_applicable
from simwright.contract.schema import BOOL, Column, Schema, ValueType
from simwright.contract.table import SCHEMAS
from simwright.contract.units import StageUnits
from simwright.diagnostics.builders import WRITE_DROPS_SCHEMAS, WRITE_DROPS_TRANSFORM
from simwright.errors import InputError, create_unknown_name_error
from simwright.geometry import IDENTITY_QUATERNION, compose_transforms, normalize_vectors
from simwright.store.column_conversion import WrongTypeError, to_column_array
from simwright.store.store import PrimSignature, Store, expand_built_in_schemas

_PRIM_PATH_PATTERN = re.compile(r"(/[^\W\d]\w*)+")
_XFORMABLE_TYPES = ("Xform", "PointInstancer", *GPRIM_TYPES)
_ANCESTOR_SIGNATURE = PrimSignature("Xform", xformable=True)
_TRANSFORM_KEYWORDS: dict[str, tuple[ValueType, ArrayLike]] = {
    "position": (ValueType("double3", np.float64, (3,)), (0.0, 0.0, 0.0)),
    "rotation": (ValueType("quatd", np.float64, (4,)), IDENTITY_QUATERNION),
    "scale": (ValueType("double3", np.float64, (3,)), (1.0, 1.0, 1.0)),
    "matrix": (ValueType("matrix4d", np.float64, (4, 4)), np.eye(4)),
    "reset_transform": (BOOL, False),
}


def to_snake_case(name: str) -> str:
    """Convert a camelCase name of the contract to snake_case: `enableCCD` becomes `enable_ccd`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def format_builder_name(schema: Schema) -> str:
    """Return the name of a schema's builder method, such as `define_cube` or `apply_rigid_body`."""
    stem = to_snake_case(schema.name.removesuffix("API").removeprefix("Physics"))
    return f"{'apply' if schema.is_api else 'define'}_{stem}"


_SCHEMAS_BY_METHOD = {format_builder_name(schema): schema for schema in SCHEMAS.values()}


class PrimBatch:
    """Prims that share one type and one set of API schemas.

    Call one `define_*` method, any number of `apply_*` methods, and then `write`. There is a method for
    each schema of the contract, whose keywords are its attributes. A value has a row for each path, or is
    one value for all. Values are as in USD: in the store's units and degrees, quaternions as (w, x, y, z).

    Args:
        paths: One absolute prim path, or several.
    """

    def __init__(self, paths: str | Iterable[str]) -> None:
        self.paths = _validate_paths(paths)
        self._type_name = ""
        self._schemas: dict[str, Schema] = {}  # by applied name, such as "PhysicsDriveAPI:rotX"
        self._columns: dict[str, Array] = {}
        self._transform: dict[str, Array] = {}

    def __repr__(self) -> str:
        return (
            f"<PrimBatch: {len(self.paths)} × {' + '.join([self._type_name or 'no type', *self._schemas])}>"
        )

    def __getattr__(self, name: str) -> Callable[..., Self]:
        if name not in _SCHEMAS_BY_METHOD:
            raise AttributeError(str(create_unknown_name_error("builder", name, _SCHEMAS_BY_METHOD)))
        schema = _SCHEMAS_BY_METHOD[name]
        return partial(self.apply if schema.is_api else self.define, schema.name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_SCHEMAS_BY_METHOD]

    def define(self, type_name: str, /, **values: Any) -> Self:
        """Set the type of the prims and values for its attributes, and return the batch.

        Args:
            type_name: The prim type, such as "Cube".
            **values: Attribute values by snake_case name, in stage units and degrees. An Xformable type
                also takes `position`, `rotation` and `scale`, or a 4×4 `matrix` as in USD, relative to
                the parent; and `reset_transform`, to make them relative to the world.
        """
        schema = _get_schema(type_name, api=False)
        if self._type_name:
            raise InputError(
                f"the batch is already a {self._type_name}: make another batch for a {type_name}"
            )
        arguments = {
            key: value for key in _TRANSFORM_KEYWORDS if (value := values.pop(key, None)) is not None
        }
        if arguments and type_name not in _XFORMABLE_TYPES:
            raise InputError(f"a {type_name} has no transform, so it takes no {next(iter(arguments))}")
        if "matrix" in arguments and arguments.keys() & {"position", "rotation", "scale"}:
            raise InputError("give either a matrix, or position, rotation and scale")
        transform = {
            key: to_column_array(key, _TRANSFORM_KEYWORDS[key][0], value, len(self.paths))
            for key, value in arguments.items()
        }
        if "rotation" in transform and not transform["rotation"].any(axis=1).all():
            raise InputError("rotation has the zero quaternion (0, 0, 0, 0); the identity is (1, 0, 0, 0)")
        self._columns |= self._convert_columns(schema, "", values)
        self._type_name, self._transform = type_name, transform
        return self

    def apply(self, api: str, /, instance: str = "", **values: Any) -> Self:
        """Apply an API schema, and return the batch.

        Args:
            api: The schema, such as "PhysicsMassAPI".
            instance: The instance name, which a multiple-apply schema requires.
            **values: Attribute values by snake_case name, in stage units and degrees.
        """
        schema = _get_schema(api, api=True)
        if not self._type_name:
            raise InputError(f"call a define method before applying {api}")
        if not is_schema_applicable(schema, self._type_name, self._type_name in _XFORMABLE_TYPES):
            raise InputError(f"{api} applies to {schema.applies_to} prims, not to a {self._type_name}")
        _validate_instance(schema, instance)
        self._columns |= self._convert_columns(schema, instance, values)
        self._schemas[f"{api}:{instance}" if instance else api] = schema
        return self

    def _convert_columns(self, schema: Schema, instance: str, values: dict[str, Any]) -> dict[str, Array]:
        columns, arrays = _get_columns_by_keyword(schema), {}
        for key, value in values.items():
            if key not in columns:
                raise create_unknown_name_error(f"{schema.name} attribute", key, columns)
            if value is not None:
                array = to_column_array(f"{key} of {schema.name}", columns[key].type, value, len(self.paths))
                arrays[columns[key].get_full_name(instance)] = array
        return arrays

    def write(self, store: Store) -> None:
        """Add the prims to a store, or update those that it has (B17).

        Attributes that the batch omits keep their values. The type and the transform are replaced, and so
        are the API schemas, if the batch has any (B22). Missing ancestors are added as Xforms.

        Args:
            store: The store to write to.
        """
        if not isinstance(store, Store):
            raise WrongTypeError(f"a batch is written to a Store, not to a {type(store).__name__}")
        if not self._type_name:
            raise InputError("call a define method before write")
        schemas = expand_built_in_schemas(self._schemas)
        for name, schema in self._schemas.items():
            base = name.replace(schema.name, schema.base)
            if schema.base and base not in schemas:
                raise InputError(f"{name} needs {base} in the same batch")

        new_paths = [path for path in (*ancestor_paths(self.paths), *self.paths) if path not in store.index]
        store.add_prims(new_paths, _ANCESTOR_SIGNATURE)
        rows = store.find_rows(self.paths)
        for signature_index, indices in group_indices_by_key(store.signature[rows]):
            self._write_signature(store, rows[indices], store.signatures[signature_index], schemas)
        self._write_transforms(store, rows)
        for name, values in self._columns.items():
            store.write_column(name, rows, values)

    def _write_signature(
        self, store: Store, rows: Ints, previous: PrimSignature, schemas: tuple[str, ...]
    ) -> None:
        if schemas and (dropped_schemas := [name for name in previous.schemas if name not in schemas]):
            message = "A later batch replaced its API schemas, so it has lost {attribute}."
            store.notes.add(
                WRITE_DROPS_SCHEMAS, store.path[rows], message, attribute=", ".join(dropped_schemas)
            )
        properties = tuple(sorted({*previous.properties, *self._columns}))
        flags = self._type_name in _XFORMABLE_TYPES, self._type_name in GPRIM_TYPES, previous.instance
        store.set_signature(
            rows, PrimSignature(self._type_name, schemas or previous.schemas, properties, *flags)
        )

    def _write_transforms(self, store: Store, rows: Ints) -> None:
        if not self._transform:
            moved_rows = rows[(store.local[rows] != np.eye(4)).any(axis=(1, 2))]
            message = "A later batch gave no transform, which reset its local transform to the identity."
            store.notes.add(WRITE_DROPS_TRANSFORM, store.path[moved_rows], message)
        transform: dict[str, ArrayLike] = {key: default for key, (_, default) in _TRANSFORM_KEYWORDS.items()}
        transform |= self._transform
        with np.errstate(all="ignore"):  # the parser reports a transform that is not finite
            if "matrix" not in self._transform:
                rotation = normalize_vectors(transform["rotation"], np.nan)
                transform["matrix"] = compose_transforms(transform["position"], rotation, transform["scale"])
        store.set_local_transforms(rows, transform["matrix"], transform["reset_transform"])


def _validate_paths(paths: str | Iterable[str]) -> list[str]:
    path_list = [str(paths)] if isinstance(paths, str) or not np.iterable(paths) else list(map(str, paths))
    if not path_list:
        raise InputError("a batch needs at least one path")
    limits.MAX_PRIMS.validate_count(len(path_list))
    seen_paths = set()
    for path in path_list:
        if not _PRIM_PATH_PATTERN.fullmatch(path):
            raise InputError(f"{path!r} is not a prim path, such as /World/Box_1")
        if path in seen_paths:
            raise InputError(f"{path} is in the batch twice")
        seen_paths.add(path)
    limits.MAX_NESTING_LEVELS.validate_count(max(path.count("/") for path in path_list))
    return path_list


def _get_schema(name: str, *, api: bool) -> Schema:
    if name not in SCHEMAS or SCHEMAS[name].is_api != api:
        choices = (schema.name for schema in SCHEMAS.values() if schema.is_api == api)
        raise create_unknown_name_error("API schema" if api else "prim type", name, choices)
    return SCHEMAS[name]


def _validate_instance(schema: Schema, instance: str) -> None:
    if instance and not schema.instance_names:
        raise InputError(f"{schema.name} is a single-apply schema, so it takes no instance")
    if schema.instance_names and not instance:
        raise InputError(f"{schema.name} needs an instance name: {', '.join(schema.instance_names)}")
    if instance and instance not in schema.instance_names and "*" not in schema.instance_names:
        raise create_unknown_name_error(f"{schema.name} instance", instance, schema.instance_names)


def _get_columns_by_keyword(schema: Schema) -> dict[str, Column]:
    """Return the columns of `schema`, with those inherited from a base type, by builder keyword."""
    inherited_columns = SCHEMAS[schema.base].columns if schema.base and not schema.is_api else ()
    return {to_snake_case(column.key): column for column in (*inherited_columns, *schema.columns)}


def ancestor_paths(paths: Iterable[str]) -> list[str]:
    """Return all proper ancestors except `/`, sorted by depth and then by name (B23).

    Args:
        paths: Absolute prim paths.
    """
    ancestors: set[str] = set()
    level = set(paths)
    while level := {path[: path.rfind("/")] for path in level} - ancestors - {""}:
        ancestors |= level
    return sorted(ancestors, key=lambda path: (path.count("/"), path))


def resolved_defaults(
    component: str, meters_per_unit: float = 1.0, kilograms_per_unit: float = 1.0, up_axis: str = "Z"
) -> dict[str, Any]:
    """Return a schema's unauthored numeric and boolean values in USD, as builder keywords (B23).

    Args:
        component: The prim type or API schema, such as "PhysxRigidBodyAPI".
        meters_per_unit: The length unit, in metres.
        kilograms_per_unit: The mass unit, in kilograms.
        up_axis: "Y" or "Z".
    """
    if component not in SCHEMAS:
        raise create_unknown_name_error("schema", component, SCHEMAS)
    units = _create_stage_units(meters_per_unit, kilograms_per_unit, up_axis)
    defaults = {
        key: column.get_default(units, present=True)
        for key, column in _get_columns_by_keyword(SCHEMAS[component]).items()
        if not column.type.ragged and column.type.dtype is not object
    }
    if component == "PhysicsScene":
        defaults["gravity_direction"] = (0.0, -1.0, 0.0) if up_axis == "Y" else (0.0, 0.0, -1.0)
    return defaults


def write_stage_units(
    store: Store, meters_per_unit: float = 1.0, kilograms_per_unit: float = 1.0, up_axis: str = "Z"
) -> None:
    """Set the units of a store's values. They default to metres and kilograms, with Z up (B25).

    Args:
        store: The store to change. Its values are not rescaled.
        meters_per_unit: The length unit, in metres.
        kilograms_per_unit: The mass unit, in kilograms.
        up_axis: "Y" or "Z".
    """
    store.units = _create_stage_units(meters_per_unit, kilograms_per_unit, up_axis)


def _create_stage_units(meters_per_unit: float, kilograms_per_unit: float, up_axis: str) -> StageUnits:
    for name, value in (("meters_per_unit", meters_per_unit), ("kilograms_per_unit", kilograms_per_unit)):
        if not 1e-12 <= value <= 1e12:
            raise InputError(f"{name} is {value:g}; it must be between 1e-12 and 1e12")
    if up_axis not in ("Y", "Z"):
        raise create_unknown_name_error("up axis", up_axis, "YZ")
    return StageUnits(float(meters_per_unit), float(kilograms_per_unit), up_axis)
