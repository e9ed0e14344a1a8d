"""OpenUSD's own validators, as an independent judge of written layers."""

from pxr import Usd, UsdValidation

from simwright.readers.layers import suppress_usd_diagnostics


def list_validation_errors(file):
    """Return the identifiers of the errors and warnings that all validators report for `file`."""
    context = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    with suppress_usd_diagnostics():
        return {error.GetIdentifier() for error in context.Validate(Usd.Stage.Open(str(file)))}
