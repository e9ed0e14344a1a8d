"""The settings file: `simwright.toml`, or `[tool.simwright]` in `pyproject.toml`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from simwright.engine_names import ENGINE_CHOICES
from simwright.errors import InputError, create_unknown_name_error
from simwright.files import AnyPath
from simwright.robot_settings import RobotSettings, parse_robot_settings

_FILE_NAMES = ("simwright.toml", "pyproject.toml")


class PathIgnore(NamedTuple):
    """Rules to ignore in the files and prims that match two glob patterns. An empty pattern matches all."""

    files: str
    prims: str
    rules: tuple[str, ...]

    def is_prim_matched(self, path: str) -> bool:
        """Return whether `path` or an ancestor matches. A point instance is a child of its instancer."""
        return not self.prims or _is_path_matched(path.replace("[", "/"), self.prims)


@dataclass(frozen=True)
class TestSettings:
    """The `[test]` section: which trials run."""

    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    """A project's settings. Those of `check` are the top-level keys of the file."""

    file: str = ""  # the absolute path of the settings file
    profile: str = "default"
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_path_ignores: tuple[PathIgnore, ...] = ()
    strict: bool = False  # warnings are errors
    test: TestSettings = TestSettings()
    robot: RobotSettings = field(default_factory=RobotSettings)  # for `test` and `tune`
    engine: str = "auto"  # for `run`, `test` and `view`
    display_name: str = field(default="", compare=False)  # `file` for messages: as given, or relative

    def list_path_ignores(self, asset: AnyPath) -> list[PathIgnore]:
        """Return the per-path ignores for `asset`. File patterns are relative to the settings file."""
        if not self.per_path_ignores:
            return []
        directory, file = Path(self.file).absolute().parent.resolve(), Path(asset).resolve()
        name = (file.relative_to(directory) if file.is_relative_to(directory) else file).as_posix()
        return [
            entry for entry in self.per_path_ignores if not entry.files or _is_path_matched(name, entry.files)
        ]


def load_settings(file: AnyPath | None = None) -> Settings:
    """Read a settings file.

    Args:
        file: The TOML file. By default, the nearest one in the current directory or its ancestors.

    Returns:
        The settings, or the default settings if no file has any.

    Raises:
        InputError: The file cannot be read, or has an unknown key or a value of the wrong type.
    """
    for path in [Path(file)] if file else _iter_candidate_files():
        try:
            table = _read_settings_table(path)
            if table is not None:
                absolute_path = path.absolute() if file else path.parent.resolve() / path.name
                return replace(_parse_settings(table, str(absolute_path)), display_name=str(path))
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: {_describe_read_error(error)}") from error
    return Settings()


def split_names(*texts: str) -> tuple[str, ...]:
    """Split comma- or space-separated lists into names."""
    return tuple(name for text in texts for name in text.replace(",", " ").split())


def _is_path_matched(path: str, pattern: str) -> bool:
    """Return whether `path` or one of its ancestors matches the glob `pattern`."""
    return fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern.rstrip('/')}/*")


def _iter_candidate_files() -> Iterator[Path]:
    cwd = Path.cwd()
    paths = (directory / name for directory in (cwd, *cwd.parents) for name in _FILE_NAMES)
    return (Path(os.path.relpath(path)) for path in paths if path.is_file())


def _read_settings_table(path: Path) -> Any:
    """Return the settings table of a TOML file, or None for a pyproject.toml without `[tool.simwright]`."""
    import tomllib

    document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    tool_table = document.get("tool", {}).get("simwright") if isinstance(document.get("tool"), dict) else None
    return tool_table if tool_table is not None or path.name == "pyproject.toml" else document


def _describe_read_error(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "this is not UTF-8 text. Save it as UTF-8"
    return getattr(error, "strerror", None) or str(error)


def _parse_settings(table: Any, file: str) -> Settings:
    root = _validate_section(
        table, "", ("profile", "select", "ignore", "per-path-ignores", "strict", "test", "engine", "robot")
    )
    test = _validate_section(root.get("test", {}), "test", ("select", "ignore"))
    ignores = _validate_section(root.get("per-path-ignores", {}), "per-path-ignores")
    profile = root.get("profile", "default")
    if not isinstance(profile, str):
        raise InputError('profile must be a name in quotes, such as "prop"')
    if not isinstance(strict := root.get("strict", False), bool):
        raise InputError("strict must be true or false")
    if (engine := root.get("engine", "auto")) not in ENGINE_CHOICES:
        raise create_unknown_name_error("engine", str(engine), ENGINE_CHOICES)
    return Settings(
        file=file,
        engine=engine,
        strict=strict,
        robot=parse_robot_settings(root.get("robot", {})),
        profile=profile,
        select=_parse_names(root, "select"),
        ignore=_parse_names(root, "ignore"),
        per_path_ignores=tuple(_parse_path_ignore(key, _parse_names(ignores, key)) for key in ignores),
        test=TestSettings(_parse_names(test, "select"), _parse_names(test, "ignore")),
    )


def _validate_section(table: Any, name: str, valid_keys: tuple[str, ...] = ()) -> Mapping[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{name or 'tool.simwright'} must be a section")
    for key in table if valid_keys else ():
        if key not in valid_keys:
            raise create_unknown_name_error(f"[{name}] setting" if name else "setting", key, valid_keys)
    return table


def _parse_names(table: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = table.get(key, [])
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise InputError(f"{key} must be a list of names in quotes")
    return split_names(*items)


def _parse_path_ignore(key: str, rules: tuple[str, ...]) -> PathIgnore:
    """Parse a `[per-path-ignores]` key: `FILES`, `/PRIMS` or `FILES:/PRIMS`."""
    files, separator, prims = (key if not key.startswith("/") else f":{key}").partition(":/")
    files = PurePath(files.replace("\\", "/")).as_posix() if files else ""
    return PathIgnore(files, f"/{prims}" if separator else "", rules)
