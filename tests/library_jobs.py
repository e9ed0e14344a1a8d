"""Jobs for the batch tests. Worker processes import them from this module."""

import ctypes
import os
import time
import uuid
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from pxr import Usd

from simwright.cli.test import TrialJob
from simwright.errors import InputError


def list_prim_names(path):
    """Return the prim names of the stage at `path`, or fail in the way that its file name selects."""
    name = Path(path).stem
    if name == "crashes":
        ctypes.string_at(0)
    if name == "exits":
        os._exit(3)
    if name == "hangs":
        sum(range(10**13))  # in C, holding the GIL
    if name == "waits":
        os.write(2, b"waiting\n")
        time.sleep(600)
    if name == "allocates":
        buffer = b"x" * 600_000_000
        time.sleep(60)
        return len(buffer)
    if name == "refused":
        raise InputError(f"{path}: invalid input")
    if name == "buggy":
        return 1 / 0
    if name == "prints":
        print("noise", flush=True)
    stage = Usd.Stage.Open(path)
    return [prim.GetName() for prim in stage.Traverse()]


class HangingTrialJob(TrialJob):
    """The job of `simwright test`, in which the `stands` trial of an asset named "hangs" never ends."""

    def __call__(self, path):
        def sleep_forever(context):
            os.write(2, b"waiting\n")
            time.sleep(600)

        with (
            patch("simwright.trials.static_stability.run_static_stability", sleep_forever)
            if Path(path).stem == "hangs"
            else nullcontext()
        ):
            return super().__call__(path)


def list_prims_with_run_id(path):
    """Return the prim names, and an ID that is unique to each execution of the job."""
    return list_prim_names(path), uuid.uuid4().hex


def list_prims_and_edit_file(path):
    """Return the prim names, then overwrite the file, as a user might during the run."""
    result = list_prims_with_run_id(path)
    Path(path).write_text('#usda 1.0\ndef "Edited" {}\n')
    return result
