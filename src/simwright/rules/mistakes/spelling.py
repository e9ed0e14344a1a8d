"""Rules for misspelt schema and attribute names. The parser itself reports a misspelt token."""

import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from functools import cache

from simwright.contract.lookup import get_declarations_by_name, get_prim_declarations
from simwright.contract.other_simulators import OTHER_SIMULATOR_SCHEMAS, UNSIMULATED_ATTRIBUTES
from simwright.contract.table import SCHEMAS
from simwright.errors import find_closest_match
from simwright.pipeline import Pipeline
from simwright.rules.rule import Report, declare_rule
from simwright.store.store import PrimSignature

_PHYSICS_PREFIX_PATTERN = re.compile(r"ph|pys|fi[sz]|drive:|limit:|state:", re.IGNORECASE)
_OTHER_SIMULATOR_PREFIXES = ("mjc", "mujoco", "newton")
_AFFIX_PATTERN = re.compile(r"^usd|physx|physics|api$")
_CLOSED_NAMESPACES = ("physics", "physx", "drive", "limit", "state")  # the contract lists all their names


@declare_rule("SW401", "misspelt-schema", "warning", "correct the name; case matters")
def check_misspelt_schema(asset: Pipeline, report: Report) -> None:
    """An applied API schema or a prim type is a misspelling of a physics schema.

    USD ignores an unknown schema name, so the prim gets none of that schema's behaviour.

    ```diff
    -def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsRigidbodyAPI"]) {}
    +def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsRigidBodyAPI"]) {}
    ```
    """
    store = asset.store
    names = {(signature.type, False) for signature in store.signatures}
    names |= {(name, True) for signature in store.signatures for name in signature.schemas}
    suggestions = {(name, suggest_schema_name(name, api=is_api)) for name, is_api in names}
    for name, suggestion in sorted(suggestions):
        if suggestion:
            report(
                store.has_schema(name) | store.is_type(name),
                "{attribute} is not a known schema, so it has no effect. Did you mean {effective}?",
                help=f"write {suggestion}",
                attribute=name,
                effective=suggestion,
            )


@declare_rule("SW402", "misspelt-attribute", "warning", "correct the name; case matters")
def check_misspelt_attribute(asset: Pipeline, report: Report) -> None:
    """A property's name is a misspelling of a physics attribute, or is in the wrong namespace.

    USD treats it as a custom attribute, so the simulator uses the default of the intended attribute.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    -    bool physics:kinematicEnable = true
    +    bool physics:kinematicEnabled = true
     }
    ```
    """
    store = asset.store
    for signature_index, signature in enumerate(store.signatures):
        for name in signature.properties:
            if name not in get_declarations_by_name() and (
                suggestion := suggest_attribute_name(name, signature)
            ):
                paths = store.path[store.signature == signature_index]
                report(
                    [path for path in paths if asset.source.get_authored_value(path, name) is not None],
                    "Nothing reads {attribute}, so its value is ignored. Did you mean {effective}?",
                    help=f"write {suggestion}",
                    attribute=name,
                    effective=suggestion,
                )


@cache
def suggest_schema_name(name: str, *, api: bool) -> str:
    """Return the schema that `name` misspells, or "". `name` is an API schema if `api`, else a prim type."""
    stem, _, instance = name.partition(":")
    if stem.casefold().startswith(_OTHER_SIMULATOR_PREFIXES):
        choices = [choice for choice in OTHER_SIMULATOR_SCHEMAS if choice.endswith("API") == api]
        stem = re.sub("^mujoco", "Mjc", stem, flags=re.IGNORECASE)
        suggestion = _find_nearest_name(stem, choices) or _find_first(choices, (stem + "API").__eq__)
        return suggestion if suggestion != name else ""
    choices = [choice for choice, schema in SCHEMAS.items() if schema.is_api == api]
    physics_choices = [choice for choice in choices if choice.startswith(("Physics", "Physx"))]
    core_apis = [choice for choice in choices if api and choice.startswith("Physics")]
    bare_stem = _AFFIX_PATTERN.sub("", stem.casefold())
    suggestion = (
        _find_first(choices, lambda choice: choice.casefold() == stem.casefold())
        or _find_first(physics_choices, lambda choice: _AFFIX_PATTERN.sub("", choice.casefold()) == bare_stem)
        or _find_nearest_name(stem, physics_choices)
        or _find_first(core_apis, lambda choice: choice[:12] == stem[:12])
    )
    instances = SCHEMAS[suggestion].instance_names if suggestion else ()
    if instances and suggestion.startswith("Physics"):  # these accept no other instance names
        instance = find_closest_match(instance, instances) or instances[0]
    else:
        instance = _find_first(instances, lambda choice: choice.casefold() == instance.casefold()) or instance
    suggestion += f":{instance}" if suggestion and instance else ""
    return suggestion if suggestion != name else ""


def suggest_attribute_name(name: str, signature: PrimSignature) -> str:
    """Return the attribute that the unknown `name` misspells on a prim of `signature`, or ""."""
    suggestion = _find_intended_attribute(name, signature.type, signature.schemas)
    is_custom_copy = suggestion in signature.properties and suggestion.casefold() != name.casefold()
    return "" if is_custom_copy else suggestion


@cache
def _find_intended_attribute(name: str, type_name: str, schemas: tuple[str, ...]) -> str:
    declared_names = get_prim_declarations(type_name, schemas)
    namespace, base_name = name.partition(":")[0].casefold(), _normalize_base_name(name)
    if name in declared_names:
        return ""
    if ":" not in name:
        matches = (choice for choice in declared_names if _normalize_base_name(choice) == base_name)
        return _find_first(
            matches, lambda choice: choice.startswith("physics:") or choice.casefold() == base_name
        )
    if namespace in _OTHER_SIMULATOR_PREFIXES:
        return "" if name in UNSIMULATED_ATTRIBUTES else _find_other_simulator_attribute(name, declared_names)
    if not _PHYSICS_PREFIX_PATTERN.match(name) and not name.casefold().startswith("material:binding:ph"):
        return ""
    if suggestion := _find_nearest_name(name, declared_names) or _find_nearest_attribute(name):
        return suggestion
    if namespace not in _CLOSED_NAMESPACES:
        bare_namespace = _AFFIX_PATTERN.sub("", namespace)
        choices = [
            choice
            for choice in declared_names
            if choice.count(":") == 1
            and _AFFIX_PATTERN.sub("", choice.partition(":")[0].casefold()) == bare_namespace
        ]
        return _find_first(choices, lambda choice: _normalize_base_name(choice).endswith(base_name))
    # Match the correct base name in the wrong namespace, or a substring of the base name.
    inner_namespaces = set(name.split(":")[1:-1])
    choices = [
        choice
        for choice in (*declared_names, *get_declarations_by_name())
        if ":" in choice and not choice.startswith("mjc:") and inner_namespaces <= set(choice.split(":"))
    ]
    declared_choices = [choice for choice in choices if choice in declared_names]
    return (
        _find_first(declared_choices, lambda choice: _normalize_base_name(choice) == base_name)
        or _find_first(
            declared_choices, lambda choice: len(base_name) > 4 and base_name in _normalize_base_name(choice)
        )
        or _find_first(choices, lambda choice: _normalize_base_name(choice) == base_name)
    )


def _find_other_simulator_attribute(name: str, declared_names: Iterable[str]) -> str:
    """Return the MuJoCo or Newton attribute that `name` misspells or has in the wrong namespace, or ""."""
    name, key = re.sub("^mujoco:", "mjc:", name), name.partition(":")[2].casefold()
    declared = [choice for choice in declared_names if choice.startswith(("mjc:", "newton:"))]
    # Short names such as newton:kp are within two edits of unrelated ones, so they must match but for case.
    nearest = _find_nearest_name(name, (*declared, *UNSIMULATED_ATTRIBUTES))
    if nearest and (len(key) > 4 or nearest.casefold() == name.casefold()):
        return nearest
    return _find_first(declared, lambda choice: choice.partition(":")[2].casefold() == key)


def _find_first(names: Iterable[str], predicate: Callable[[str], bool]) -> str:
    return next(filter(predicate, names), "")


def _normalize_base_name(name: str) -> str:
    return name.rpartition(":")[2].casefold().replace("_", "")


@cache
def _find_nearest_attribute(name: str) -> str:
    return _find_nearest_name(name, get_declarations_by_name())


def _find_nearest_name(name: str, choices: Iterable[str]) -> str:
    """Return the first of `choices` with the least case-insensitive distance from `name`, if at most 2."""
    matcher, nearest, min_distance = SequenceMatcher(b=name.casefold(), autojunk=False), "", 3
    for choice in choices:
        if abs(len(choice) - len(name)) < min_distance:
            matcher.set_seq1(choice.casefold())
            max_length, mean_length = max(len(choice), len(name)), (len(choice) + len(name)) / 2
            if round(max_length - matcher.quick_ratio() * mean_length) < min_distance:
                distance = round(max_length - matcher.ratio() * mean_length)
                if distance < min_distance:
                    nearest, min_distance = choice, distance
    return nearest
