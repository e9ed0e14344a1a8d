"""`simwright check`."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

from simwright.batch.library import LibraryConfig, run_library
from simwright.cli import options
from simwright.cli.app import EXIT_BAD_INPUT, EXIT_FAILURE, EXIT_INTERRUPTED
from simwright.cli.library_options import add_library_options, is_single_file

if TYPE_CHECKING:
    from simwright.rules.findings import Findings
    from simwright.rules.fixing import Fixed
    from simwright.settings import Settings


@dataclass(frozen=True)
class CheckJob:
    """A picklable job that checks one asset per call."""

    profile: str | None
    select: tuple[str, ...]
    ignore: tuple[str, ...]
    settings: Settings
    variants: dict[str, str]
    plugins: tuple[str, ...]

    def load_check_options(self) -> dict[str, Any]:
        """Load the plugins, whose rules the options may name, and return the arguments of `Asset.check`."""
        from simwright.rules.catalog import load_plugin

        for plugin in self.plugins:
            load_plugin(plugin)
        return {name: getattr(self, name) for name in ("profile", "select", "ignore", "settings")}

    def __call__(self, path: str) -> Findings:
        from simwright.asset import load
        from simwright.rules.catalog import select_rules
        from simwright.rules.runner import collect_findings

        selection = select_rules(**self.load_check_options())
        return collect_findings(load(path, variants=self.variants), selection, self.settings)

    def write_fix_layer(self, path: str, layer: str, force: bool) -> Fixed:
        """Write the fixes for the asset at `path` to the overlay `layer`."""
        from simwright.asset import load
        from simwright.rules.fixing import fix_asset
        from simwright.writers.authoring import check_layer_output

        check_layer_output(layer, [path], force=force)  # fail before the asset is loaded
        return fix_asset(load(path, variants=self.variants), layer, force=force, **self.load_check_options())


@click.command("check")
@options.profile_option
@click.option("--select", multiple=True, metavar="RULES", help="Run only these codes, names or prefixes.")
@options.ignore_option
@click.option("--strict", is_flag=True, help="Make every warning an error.")
@click.option("--fix", "layer", metavar="LAYER", type=click.Path(), help="Write safe fixes to a new layer.")
@options.force_option
@click.option("--changed", is_flag=True, help="Check the repository's assets that include these files.")
@click.option("--verbose", "-v", is_flag=True, help="List every finding, info too.")
@options.create_format_option("sarif", "junit", "github", "html")
@options.variant_option
@options.settings_option
@options.plugin_option
@add_library_options
def check_assets(
    library: LibraryConfig,
    layer: str | None,
    force: bool,
    strict: bool,
    verbose: bool,
    output_format: str,
    settings_file: str | None,
    plugins: tuple[str, ...],
    **job_options: Any,
) -> None:
    """Is anything wrong, or silently replaced?

    PATH is a USD file or a directory of them. `simwright rule CODE` explains a finding.
    """
    from simwright.report.terminal import print_error, print_status
    from simwright.rules.catalog import select_rules
    from simwright.rules.findings import Findings
    from simwright.rules.runner import describe_empty_run
    from simwright.settings import load_settings

    settings = load_settings(settings_file)
    settings = replace(settings, strict=strict or settings.strict)
    job = CheckJob(settings=settings, plugins=plugins, **job_options)
    selection = select_rules(**job.load_check_options())  # reject unknown rules before reading any asset
    if layer is not None:
        sys.exit(_fix_asset(job, library, layer, force, output_format, verbose))

    cache_key = None if plugins else repr(job)  # a plugin may import or read anything
    outcomes = run_library(job, library, task_name="Checking", cache_key=cache_key, variants=job.variants)
    is_single_asset = is_single_file(library) and outcomes.assets == list(library.paths)
    exit_code, empty_run_reasons = 0, []

    def iter_results() -> Iterator[Findings]:
        nonlocal exit_code
        for asset, result, error, *_ in outcomes:
            if not error and (reason := describe_empty_run(result, selection)):
                empty_run_reasons.append(reason)
                error = f"{asset}: {reason}" if len(outcomes) == 1 else ""
            exit_code = max(exit_code, EXIT_BAD_INPUT if error else 0 if result.passed else EXIT_FAILURE)
            if error and (is_single_asset or output_format != "text"):
                print_error(error)
            yield Findings(asset, error=error) if error else result

    _print_results(iter_results(), output_format, verbose, is_single_asset)
    if len(empty_run_reasons) == len(outcomes) > 1:
        print_error(f"in all {len(outcomes):,} assets, {empty_run_reasons[0]}")
        exit_code = EXIT_BAD_INPUT
    if outcomes.summary:
        print_status(outcomes.summary)
    sys.exit(EXIT_INTERRUPTED if outcomes.is_interrupted else exit_code)


def _fix_asset(
    job: CheckJob, library: LibraryConfig, layer: str, force: bool, output_format: str, verbose: bool
) -> int:
    from simwright.report.check import print_fix_report
    from simwright.report.check_serialization import iter_findings_json

    if not library.is_in_process:
        raise click.UsageError(
            "--fix writes one layer, so it takes one file and no limits, cluster or --changed"
        )
    fix_result = job.write_fix_layer(library.paths[0], layer, force)
    if output_format == "text":
        print_fix_report(fix_result, verbose)
    elif output_format == "json":
        sys.stdout.writelines(iter_findings_json([fix_result.left], fix=fix_result.to_json()))
    else:
        _print_results([fix_result.left], output_format, verbose, is_single_asset=True)
    return 0 if fix_result.left.passed else EXIT_FAILURE


def _print_results(
    results: Iterable[Findings], output_format: str, verbose: bool, is_single_asset: bool
) -> None:
    from simwright.report.check import print_asset_findings, print_library_findings

    if output_format != "text":
        sys.stdout.writelines(_serialize_results(results, output_format, verbose))
    elif not is_single_asset:
        print_library_findings(results, verbose)
    elif not (result := next(iter(results))).error:
        print_asset_findings(result, verbose)


def _serialize_results(results: Iterable[Findings], output_format: str, verbose: bool) -> Iterable[str]:
    from simwright.report.check_serialization import iter_findings_json, iter_findings_junit

    if output_format == "sarif":
        from simwright.report.sarif import iter_findings_sarif

        return iter_findings_sarif(results)
    if output_format == "github":
        from simwright.report.github import iter_github_annotations

        return iter_github_annotations(results, verbose)
    if output_format == "html":
        from simwright.report.view.library import render_library_page

        return [render_library_page(result.to_json() for result in results)]
    return iter_findings_junit(results) if output_format == "junit" else iter_findings_json(results)
