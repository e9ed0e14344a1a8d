"""Arguments and options that several commands share."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from simwright.engine_names import ENGINE_CHOICES


def _parse_variants(context: click.Context, option: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(set_name and variant for set_name, _, variant in pairs):
        raise click.BadParameter("write it as SET=NAME")
    return {set_name: variant for set_name, _, variant in pairs}


# The reader validates the path, because its errors name the cause more precisely than click's.
asset_argument = click.argument("asset_path", metavar="ASSET", type=click.Path(readable=False))

variant_option = click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="SET=NAME",
    callback=_parse_variants,
    help="Select a variant wherever the set occurs. May be repeated.",
)

force_option = click.option(
    "--force", is_flag=True, help="Replace an output that simwright did not write, or that was edited since."
)


ground_option = click.option(
    "--ground/--no-ground",
    default=None,
    help="Add a ground plane, or not. By default one is added if there is nothing to land on.",
)
engine_option = click.option(
    "--engine",
    type=click.Choice(ENGINE_CHOICES),
    help="The physics engine. auto chooses by feature.  [default: the settings' engine, or auto]",
)
step_rate_option = click.option(
    "--step-rate",
    type=click.FloatRange(min=0, min_open=True),
    metavar="HZ",
    help="Steps per second.  [default: the scene's timeStepsPerSecond]",
)
profile_option = click.option(
    "--profile", metavar="NAME", help="default, or SimReady's prop, robot or gripper on top of it."
)
ignore_option = click.option(
    "--ignore", multiple=True, metavar="RULES", help="Exclude these rules, as in RB,JT.002."
)
settings_option = click.option(
    "--settings",
    "settings_file",
    metavar="FILE",
    type=click.Path(),
    help="Use this settings file, not the nearest one.",
)
plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE.py",
    type=click.Path(),
    help="Run this file first, to register custom rules. May be repeated.",
)


def create_format_option[F: Callable[..., Any]](*extra_formats: str) -> Callable[[F], F]:
    """Create `--format`, passed as `output_format`, with the choices text, json and `extra_formats`."""
    choices = click.Choice(["text", "json", *extra_formats])
    return click.option("--format", "output_format", type=choices, default="text", help="Output format.")
