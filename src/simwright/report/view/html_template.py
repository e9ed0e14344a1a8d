"""The HTML document that embeds the packed data and the bundled script and style sheet."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files

from simwright.errors import OutputError
from simwright.files import AnyPath, ChecksumTrailer, write_output
from simwright.report.terminal import escape_control_characters

PAGE_TRAILER = ChecksumTrailer("page", "<!--", " -->")

# The Content-Security-Policy allows only the bundled script and no loads, so the page has no network access.
_PAGE_TEMPLATE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{digest}'; \
style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{title} - simwright</title>
<style>{style}</style>
</head>
<body>
<p class="empty">Loading. If this stays, allow JavaScript for this page.</p>
{data}
<script>{script}</script>
</body>
</html>
"""


def render_html_document(title: str, data: Mapping[str, str]) -> str:
    """Return a page in ASCII. `data` maps element ids to packed strings; the script loads "data" first."""
    try:
        script, style = (
            files(__package__).joinpath("bundle", name).read_text("utf-8") for name in ("page.js", "page.css")
        )
    except FileNotFoundError as error:
        raise OutputError("the web page's script has not been built: install simwright with pip") from error
    return _PAGE_TEMPLATE.format(
        title=escape(escape_control_characters(title)).encode("ascii", "xmlcharrefreplace").decode(),
        digest=b64encode(sha256(script.encode()).digest()).decode(),
        style=style,
        script=script,
        data="\n".join(
            f'<script type="text/plain" id="{element_id}">{text}</script>'
            for element_id, text in data.items()
        ),
    )


def wrap_in_iframe(html: str) -> str:
    """Return the page `html` inside a sandboxed iframe, for `_repr_html_`."""
    style = "width: 100%; height: 600px; border: 1px solid #8884; border-radius: 6px; box-sizing: border-box"
    attributes = f'title="simwright" sandbox="allow-scripts" style="{style}"'
    return f'<iframe {attributes} srcdoc="{escape(html)}"></iframe>'


def write_page(path: AnyPath, text: str, inputs: Iterable[AnyPath] = (), *, force: bool = False) -> None:
    """Write the page `text`. Without `force` it replaces only an unedited page, and never one of `inputs`."""
    with write_output(path, PAGE_TRAILER, inputs, force=force) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")
