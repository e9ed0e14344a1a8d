"""`simwright explain`."""

import click

from simwright.cli import options


@click.command("explain")
@options.asset_argument
@click.argument("prim", required=False)
@options.variant_option
@options.create_format_option()
def explain_asset(asset_path: str, prim: str | None, variants: dict[str, str], output_format: str) -> None:
    """What does the simulator make of it, and why?

    Without PRIM, a one-screen summary. With PRIM, a prim path or a suffix of one, each of that prim's
    values as authored and as simulated.
    """
    from simwright.asset import load
    from simwright.explain.explainer import Explainer

    asset = load(asset_path, variants=variants)
    if output_format == "json":
        from simwright.report.explain_json import build_explain_document
        from simwright.report.json_encoding import format_json_document

        click.echo(format_json_document(build_explain_document(asset, prim)))
        return
    from simwright.report.explain import print_asset_summary, print_prim_explanation

    explainer = Explainer(asset)
    path = explainer.resolve_prim_path(prim or "/")
    if path == "/":
        print_asset_summary(asset)
    else:
        print_prim_explanation(explainer, asset.model.store, path, asset.check())
