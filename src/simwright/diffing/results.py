"""The result of a comparison, as plain data. Importing this module loads no NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Difference:
    """One value that differs. Values are in SI units and radians, and vectors are on the world axes of A."""

    path: str  # in A, or in B if only B has it
    quantity: str  # such as "mass", "limits", "drive" or "missing"
    a: Any  # a number, a string, a list, or None for what is missing
    b: Any
    message: str
    attribute: str = ""  # which value of `quantity`, such as "stiffness"
    path_b: str = ""  # the counterpart in B, if there is one


class Match(NamedTuple):
    """A body or a joint of A, and its counterpart in B."""

    kind: str  # "body" or "joint"
    path: str
    path_b: str


class Skipped(NamedTuple):
    """Something that was not compared."""

    file: str
    path: str
    message: str


@dataclass(frozen=True)
class StepResponse:
    """A driven joint's displacement from its initial position, after every drive's target steps at time 0."""

    path: str
    path_b: str
    unit: str  # "rad" or "m"
    times: list[float]  # in seconds
    a: list[float]
    b: list[float]

    @property
    def max_deviation(self) -> float:
        """The largest gap between the two responses, in `unit`."""
        return max(abs(a - b) for a, b in zip(self.a, self.b, strict=True))


@dataclass(frozen=True)
class Diff:
    """The differences between two assets. It is a sequence of them, so it is false if there is none."""

    a: str  # the name of each asset
    b: str
    differences: list[Difference]
    matches: list[Match]
    step_responses: list[StepResponse]
    skipped: list[Skipped]

    def __len__(self) -> int:
        return len(self.differences)

    def __iter__(self) -> Iterator[Difference]:
        return iter(self.differences)

    def __getitem__(self, index: int) -> Difference:
        return self.differences[index]

    def __repr__(self) -> str:
        return f"<Diff of {self.a} and {self.b}: {len(self)} differences>"
