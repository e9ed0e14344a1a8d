"""The exceptions that simwright raises. Each message can be shown to a user unchanged."""

from collections.abc import Iterable
from difflib import get_close_matches


class SimwrightError(Exception):
    """Base class of every exception that simwright raises deliberately."""


class InputError(SimwrightError, ValueError):
    """A file, a prim, an array or an option cannot be used as given."""


class LimitError(InputError):
    """The input exceeds one of the limits in `simwright.limits`."""


class OutputError(SimwrightError):
    """A result cannot be written to the requested path."""


class SimulationError(SimwrightError):
    """A simulation cannot be built or cannot continue.

    Attributes:
        path: The prim path of the body that diverged, or "".
        reason: The message without `asset_name`, which prefixes it.
    """

    def __init__(self, reason: str, *, path: str = "", asset_name: str = "") -> None:
        super().__init__(f"{asset_name}: {reason}" if asset_name else reason)
        self.path, self.reason = path, reason


def find_closest_match(name: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the choice most similar to `name`, ignoring case, or None if no similarity reaches `cutoff`."""
    choice_by_casefold = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(name.casefold(), choice_by_casefold, n=1, cutoff=cutoff)
    return choice_by_casefold[matches[0]] if matches else None


def create_unknown_name_error(noun: str, name: str, choices: Iterable[str]) -> InputError:
    """Create the error for a `name` that is not in `choices`. It suggests the closest one, or lists them."""
    valid = list(choices)
    listing = ", ".join(valid[:12]) + (f" and {len(valid) - 12} more" if len(valid) > 12 else "")
    suggestion = find_closest_match(name, valid[:5000])
    fallback = f"choose from {listing}" if valid else "there are none"
    hint = f"did you mean {suggestion}?" if suggestion else fallback
    return InputError(f"no {noun} {name!r}: {hint}")
