"""The file and line that a finding belongs to, for tools that annotate source code."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from simwright.rules.findings import Finding

_MAX_LAYER_BYTES = 50_000_000  # a larger layer is not scanned for line numbers
_USDA_TOKEN_PATTERN = re.compile(
    r"""\b(?:def|over|class)\s+(?:[\w:]+\s+)?["'](?P<name>[^"'\n]+)["']
    | \"\"\"[\s\S]*?\"\"\" | '''[\s\S]*?''' | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | @[^@\n]*@ | \#.*
    | \[[^][{}"'@\#]*+\] | (?P<bracket>[(){}])""",
    re.VERBOSE,
)


class AnnotationLocation(NamedTuple):
    """The file and line of an annotation."""

    file: Path
    line: int  # 1 if the layer is not text


def find_annotation_location(asset: str, finding: Finding) -> AnnotationLocation:
    """Find where the prim of `finding` is authored. A layer inside a .usdz maps to the package."""
    package_match = re.match(r"(.*?\.usdz)\[", finding.layer, re.IGNORECASE)
    file = Path(package_match[1] if package_match else finding.layer or asset).absolute()
    prim_path = re.sub(r"\{.*?\}", "/", finding.source).rstrip("/")  # without variant selections
    return AnnotationLocation(file, _index_prim_lines(file).get(prim_path, 1))


@lru_cache(maxsize=16)
def _index_prim_lines(file: Path) -> dict[str, int]:
    """Map each prim path of a text layer, without variant selections, to the line of its first spec."""
    try:
        data = file.read_bytes() if file.stat().st_size <= _MAX_LAYER_BYTES else b""
    except OSError:
        return {}
    text = data.decode("utf-8-sig", "replace") if b"#usda" in data[:8] else ""
    lines_by_path: dict[str, int] = {}
    scope_stack, pending_path, line, counted_offset, parenthesis_depth = [""], "", 1, 0, 0
    for token in _USDA_TOKEN_PATTERN.finditer(text):
        if token["name"]:
            line, counted_offset = line + text.count("\n", counted_offset, token.start()), token.start()
            pending_path = f"{scope_stack[-1]}/{token['name']}"
            lines_by_path.setdefault(pending_path, line)
        elif token["bracket"] in ("(", ")"):
            parenthesis_depth += 1 if token["bracket"] == "(" else -1
        elif token["bracket"] == "{" and not parenthesis_depth:  # a prim, variant or time samples
            scope_stack.append(pending_path or scope_stack[-1])
            pending_path = ""
        elif token["bracket"] == "}" and not parenthesis_depth and scope_stack[1:]:
            scope_stack.pop()
    return lines_by_path
