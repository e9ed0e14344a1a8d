#!/usr/bin/env python3
"""Run a program from the checkout's `.venv`, first creating or updating that environment with uv.

Usage: run_in_environment.py [--extra NAME] PROGRAM [ARGUMENT...]

The Makefile and the pre-commit hook call this with the machine's `python3`, whatever its version, so it uses
the standard library only. uv finds or downloads the interpreter that `.python-version` names. If uv is not
on PATH, it is installed into `.uv`.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN_DIRECTORY = "Scripts" if os.name == "nt" else "bin"
ENVIRONMENT = ROOT / ".venv"
BUILD_INPUT_PATTERNS = ("pyproject.toml", "hatch_build.py", "web/package.json", "web/build.js", "web/src/*")


def run_setup_command(*command):
    """Run `command` in the checkout with its output on standard error, and exit if it fails."""
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit(f"cannot set up {ENVIRONMENT}: `{' '.join(map(str, command))}` failed")


def find_uv():
    """Return the path of uv, which is installed into `.uv` if it is missing."""
    local_directory = ROOT / ".uv" / BIN_DIRECTORY
    if uv := shutil.which("uv") or shutil.which("uv", path=local_directory):
        return uv
    run_setup_command(sys.executable, "-m", "venv", local_directory.parent)
    run_setup_command(local_directory / "python", "-m", "pip", "install", "--quiet", "uv")
    return local_directory / "uv"


def update_environment(extra):
    """Install the project, with the optional dependencies `extra`, unless its build inputs are unchanged."""
    version = (ROOT / ".python-version").read_text("utf-8").strip()
    paths = sorted(path for pattern in BUILD_INPUT_PATTERNS for path in ROOT.glob(pattern))
    checksum = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
    version_marker, install_marker = ENVIRONMENT / f"python-{version}", ENVIRONMENT / f"installed-{extra}"
    if not version_marker.exists():
        run_setup_command(find_uv(), "venv", "--quiet", "--clear", "--python", version, ENVIRONMENT)
        version_marker.touch()
    if not install_marker.exists() or install_marker.read_text("utf-8") != checksum:
        options = "--quiet", "--python", ENVIRONMENT, "--reinstall-package", "simwright"
        run_setup_command(
            find_uv(), "pip", "install", *options, "--editable", f".[{extra}]" if extra else "."
        )
        install_marker.write_text(checksum, "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--extra", default="", help="optional dependencies to install")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    update_environment(options.extra)
    sys.exit(subprocess.run([ENVIRONMENT / BIN_DIRECTORY / options.program, *options.arguments]).returncode)


if __name__ == "__main__":
    main()
