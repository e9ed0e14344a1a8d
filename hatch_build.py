"""Bundles the web page into the package. Building from source needs Node.js 26; a wheel needs none."""

import shutil
import subprocess
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PageBundleHook(BuildHookInterface):
    """Runs before each wheel is built, an editable one included."""

    def initialize(self, version, build_data):
        npm = shutil.which("npm")
        if not npm:
            self.app.abort("cannot bundle the web page: npm is not on PATH. Install Node.js 26")
        for arguments in (["install", "--omit=dev"], ["run", "build"]):
            if subprocess.run([npm, *arguments], cwd=Path(self.root, "web")).returncode:
                self.app.abort(
                    f"cannot bundle the web page: `npm {' '.join(arguments)}` failed. "
                    "Building from source needs Node.js 26 and access to the npm registry"
                )
