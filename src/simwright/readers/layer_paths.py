"""Paths of layers as reports show them. OpenUSD's are absolute, and disclose the user's directories."""

import os
import re
from pathlib import Path, PurePath


class LayerPaths:
    """Derives the path of a layer from the path that the user gave for the asset.

    The result is absolute only if that path is, and does not depend on the current directory.
    """

    def __init__(self, asset_name: str, root_file: str) -> None:
        """`asset_name` is the asset's path as given, and `root_file` the absolute one or ""."""
        self._given_directory = PurePath(asset_name).parent
        self._root_directory = Path(root_file).parent if root_file else Path.cwd()
        self._formatted_paths: dict[str, str] = {}

    def format_path(self, file: str) -> str:
        """Return the path to show for the layer `file`. A relative path or a URL is unchanged."""
        if file not in self._formatted_paths:
            self._formatted_paths[file] = self._rebase_path(file) if PurePath(file).is_absolute() else file
        return self._formatted_paths[file]

    def format_text(self, text: str) -> str:
        """Format each path in the OpenUSD message `text` that shares a directory with the asset."""

        def format_directory(match: re.Match[str]) -> str:
            return f"{self.format_path(match[0])}/".removeprefix("./")

        return re.sub(rf"(?<![^\s@'\"])(?:{self._create_directory_pattern()})", format_directory, text)

    def find_quoted_paths(self, text: str) -> list[str]:
        """Return the paths between `@` signs in the OpenUSD message `text`. A directory may contain `@`."""
        return re.findall(f"@((?:{self._create_directory_pattern()})?[^@]*)@", text)

    def _create_directory_pattern(self) -> str:
        """Return a regular expression for the asset's directory or a non-root ancestor, longest first."""
        directories = [self._root_directory, *self._root_directory.parents][:-1]
        patterns = (re.escape(f"{directory.as_posix()}/").replace("/", r"[/\\]") for directory in directories)
        return "|".join(patterns) or "(?!)"

    def _rebase_path(self, file: str) -> str:
        try:
            relative_path = os.path.relpath(file, self._root_directory)
        except ValueError:  # on Windows, it is on another drive
            return PurePath(file).name
        return os.path.normpath(self._given_directory / relative_path)
