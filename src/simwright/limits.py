"""Input size limits. Input that exceeds one is rejected at once, instead of exhausting memory."""

from typing import NamedTuple

from simwright.errors import LimitError


class InputLimit(NamedTuple):
    """The maximum count of something in one asset or call."""

    description: str
    max_count: int

    def validate_count(self, count: float, location: str = "") -> None:
        """Raise `LimitError` if `count` exceeds `max_count`. `location` names the file or prim."""
        if count > self.max_count:
            prefix = f"{location}: " if location else ""
            raise LimitError(
                f"{prefix}{count:,.0f} {self.description} is past the limit of {self.max_count:,}"
            )


MAX_PRIMS = InputLimit("prims, counting those inside instances,", 5_000_000)
MAX_POINT_INSTANCES = InputLimit("point instances", 2_000_000)
MAX_NESTING_LEVELS = InputLimit("levels of nesting", 500)
MAX_MESH_TRIANGLES = InputLimit("triangles in one mesh", 20_000_000)
MAX_SDF_CELLS = InputLimit("stored cells in one distance field", 500_000_000)
MAX_RECORDED_FRAMES = InputLimit("recorded frames", 1_000_000)
MAX_RECORDED_POSES = InputLimit("recorded poses (frames times moving bodies)", 100_000_000)
MAX_RUN_STEPS = InputLimit("steps in one run", 100_000_000)
MAX_STEP_RATE_HZ = 10_000  # a higher step rate is a finding, and limits a run to MAX_HIGH_RATE_STEPS
MAX_HIGH_RATE_STEPS = InputLimit(f"steps in one run at more than {MAX_STEP_RATE_HZ:,} Hz", 50_000)
MAX_CLUSTER_PAIRS = InputLimit("pairs of clustered colliders to test in each step", 100_000)
MAX_FILTERED_CLUSTER_PAIRS = InputLimit("pairs of clustered colliders, counting filtered ones,", 50_000_000)
