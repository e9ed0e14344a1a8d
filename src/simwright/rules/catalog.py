"""Load the rules, and select among them by profile, code, name or prefix."""

import runpy
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from simwright.errors import InputError, SimwrightError, create_unknown_name_error, find_closest_match
from simwright.rules.profiles import PROFILES, UNIMPLEMENTED_REASONS
from simwright.rules.rule import RULE_MODULE_HEADINGS, RULE_REGISTRY, Rule
from simwright.settings import Settings, split_names

WHILE_RUNNING_REASON = "only a simulation finds this: use `simwright run`"


class RuleSelection(NamedTuple):
    """The rule codes that one run of `check` covers."""

    profile: str
    codes: frozenset[str]
    optional_codes: frozenset[str]  # the subset of `codes` whose findings are demoted to info

    def list_rules(self) -> list[Rule]:
        """Return the selected rules, and those that are always reported."""
        rules = load_rules().values()
        return [rule for rule in rules if rule.code in self.codes or rule.note_type.always_reported]


@cache
def load_rules() -> dict[str, Rule]:
    """Import the built-in rules and return the live registry by code, which later plugins extend."""
    for module in RULE_MODULE_HEADINGS:
        import_module(module)
        # Reinsert the module's rules, so that their order does not depend on what imported it first.
        for rule in list(RULE_REGISTRY.values()):
            if rule.function and rule.function.__module__ == module:
                RULE_REGISTRY[rule.code] = RULE_REGISTRY.pop(rule.code)
    return RULE_REGISTRY


def load_plugin(file: str) -> None:
    """Execute the Python `file` that defines rules, at most once per process."""
    load_rules()
    if not Path(file).is_file():
        raise InputError(f"{file}: no such file")
    try:
        _run_plugin(Path(file).absolute())
    except Exception as error:
        reason = str(error) if isinstance(error, SimwrightError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{file}: {reason}") from error


@cache
def _run_plugin(file: Path) -> None:
    runpy.run_path(str(file))


def resolve_rule_codes(names: str | Iterable[str] | None) -> frozenset[str]:
    """Return the codes that `names` match. Each is a code, name, prefix, profile or "all"."""
    selectors = split_names(names) if isinstance(names, str) else split_names(*names or ())
    return frozenset(code for selector in selectors for code in _match_rule_codes(selector))


def select_rules(
    profile: str | None, select: str | Iterable[str], ignore: str | Iterable[str], settings: Settings
) -> RuleSelection:
    """Combine the arguments with `settings`: `profile` or `select` overrides it, and `ignore` extends it.

    Raises `InputError` if a name is unknown, or if no rule that `check` can run remains.
    """
    try:
        configured_codes = resolve_rule_codes(settings.select)
        configured_ignores = resolve_rule_codes(settings.ignore)
        # The other settings are resolved only to validate them.
        resolve_rule_codes(name for entry in settings.per_path_ignores for name in entry.rules)
        _get_profile_codes(settings.profile.casefold())
    except InputError as error:
        raise InputError(f"{settings.display_name or settings.file or 'settings'}: {error}") from error

    requested_codes, profile_name = resolve_rule_codes(select), (profile or settings.profile).casefold()
    profile_codes = _get_profile_codes(profile_name)
    explicit_codes = requested_codes or (frozenset() if profile else configured_codes)
    optional_codes = frozenset() if explicit_codes else _get_optional_codes(profile_name)
    codes = requested_codes or (explicit_codes or profile_codes) - configured_ignores
    codes -= resolve_rule_codes(ignore)
    if not codes:
        raise InputError("every selected rule is also ignored, so there is none to run")
    if not any(code in codes and rule.needs != "simulation" for code, rule in load_rules().items()):
        reason = UNIMPLEMENTED_REASONS.get(min(codes), WHILE_RUNNING_REASON)
        raise InputError(f"none of the selected rules can run ({min(codes)}: {reason})")
    return RuleSelection(profile_name, codes, optional_codes)


def _get_profile_codes(name: str) -> frozenset[str]:
    if name not in PROFILES:
        raise create_unknown_name_error("profile", name, PROFILES)
    default_codes = {rule.code for rule in load_rules().values() if rule.is_default}
    return PROFILES[name].required | PROFILES[name].optional | default_codes


def _get_optional_codes(profile_name: str) -> frozenset[str]:
    return PROFILES[profile_name].optional - _get_profile_codes("default")


def _match_rule_codes(selector: str) -> Iterable[str]:
    rules, folded = load_rules().values(), selector.casefold()
    if folded in PROFILES:
        return _get_profile_codes(folded) - _get_optional_codes(folded)
    if folded == "all":
        return [rule.code for rule in rules if rule.needs != "simulation"]
    labels = [(label, rule.code) for rule in rules for label in (rule.code, rule.alias) if label]
    labels += [(code, code) for code in UNIMPLEMENTED_REASONS]
    codes = [rule.code for rule in rules if rule.name == folded]
    codes = codes or [code for label, code in labels if label.casefold().startswith(folded)]
    if not codes:
        raise create_unknown_rule_error(selector)
    return codes


def create_unknown_rule_error(name: str) -> InputError:
    """Create the error for a `name` that matches no rule. It suggests the closest code or name, if any."""
    labels = (label for rule in load_rules().values() for label in (rule.code, rule.name))
    suggestion = find_closest_match(name, labels)
    hint = f"did you mean {suggestion}?" if suggestion else "`simwright rule` lists them"
    return InputError(f"no rule {name!r}: {hint}")
