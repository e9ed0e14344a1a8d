"""Plain summaries of layers and stages, which a process can unpickle without loading OpenUSD."""

from typing import NamedTuple

ANIMATION_KEY = "simwrightAnimation"  # in the customLayerData of an animation layer


class LayerDependencies(NamedTuple):
    """The asset paths of one layer, as authored but without package members and file format arguments."""

    paths: list[str] | None  # of sublayers, references, payloads and clips, in all variants
    part_paths: frozenset[str] = frozenset()  # those that are sublayers, or payloads of the default prim
    is_recording: bool = False  # simwright wrote it as an animation
    is_generated: bool = False  # simwright wrote it, and it is unedited


class Coverage(NamedTuple):
    """The layers and physics prim specs that one stage composes."""

    layers: list[str]  # the absolute path of each file that it uses
    specs: set[tuple[str, str, bool]]  # physics prim specs: layer, path, and whether the prim is defined
    has_body_or_collider: bool
