"""OpenUSD's own validators, on the prims that a fix edits."""

from collections.abc import Iterable

from pxr import Usd, UsdValidation

from simwright.readers.layers import suppress_usd_diagnostics

_PRIM_VALIDATORS = [
    "usdPhysicsValidators:RigidBodyChecker",
    "usdPhysicsValidators:ColliderChecker",
    "usdPhysicsValidators:ArticulationChecker",
    "usdValidation:AttributeTypeMismatch",
]


def find_new_errors(before: Usd.Stage, after: Usd.Stage, paths: Iterable[str]) -> dict[str, str]:
    """Map each of the prim `paths` that a validator rejects only on `after` to the name of one error."""
    validators = UsdValidation.ValidationRegistry().GetOrLoadValidatorsByName(_PRIM_VALIDATORS)

    def validate_prim(prim: Usd.Prim) -> set[str]:
        if not prim:
            return set()
        return {error.GetName() for validator in validators for error in validator.Validate(prim)}

    new_errors = {}
    with suppress_usd_diagnostics():
        for path in paths:
            errors = validate_prim(after.GetPrimAtPath(path))
            if errors and (added := errors - validate_prim(before.GetPrimAtPath(path))):
                new_errors[path] = min(added)
    return new_errors
