"""Paths relative to a repository's root, by which code hosts match a finding to a file."""

import os
from pathlib import Path, PurePath


def find_repository_root(asset: str) -> Path:
    """Return the directory that paths in the findings of `asset` are relative to.

    It is the root of the current directory's Git repository if that holds the asset, as it may through a
    submodule, or else of the asset's own. Without one it is `GITHUB_WORKSPACE` or the current directory.
    """
    file, workspace = _resolve_directories(asset), os.environ.get("GITHUB_WORKSPACE")
    candidates = find_git_root(Path.cwd()), find_git_root(file.parent), workspace and Path(workspace)
    roots = (candidate.resolve() for candidate in candidates if candidate)
    return next((root for root in roots if file.is_relative_to(root)), Path.cwd())


def format_repository_path(file: str | Path, root: Path) -> str:
    """Return the path of `file` relative to the directory `root`, with forward slashes."""
    try:
        return PurePath(os.path.relpath(_resolve_directories(file), root)).as_posix()
    except ValueError:  # on Windows, `file` is on another drive
        return PurePath(file).name


def _resolve_directories(file: str | Path) -> Path:
    """Resolve the symlinks in the directories of `file`. Git tracks a symlink, but nothing below one."""
    return Path(file).parent.resolve() / Path(file).name


def find_git_root(directory: Path) -> Path | None:
    return next((path for path in (directory, *directory.parents) if os.path.lexists(path / ".git")), None)
