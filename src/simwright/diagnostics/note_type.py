"""The declaration of one type of note."""

from typing import Literal, NamedTuple

type Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")

type PipelineLevel = Literal["stage", "model", "hulls", "cooked", "simulation"]
"""The last pipeline stage that a rule needs. At "hulls", slow approximations are not cooked."""

PIPELINE_LEVELS: tuple[PipelineLevel, ...] = ("stage", "model", "hulls", "cooked", "simulation")


class NoteType(NamedTuple):
    """A type of note, which is also a rule of `check`.

    `page` is its manual page: a summary line, some paragraphs and a `diff` block. The bad example is that
    block with its `-` lines, and the good example is the block with its `+` lines. Both run as tests.
    """

    code: str
    name: str
    severity: Severity
    help: str  # the remedy
    page: str
    needs: PipelineLevel = "model"
    always_reported: bool = False  # regardless of `select` and `ignore`
