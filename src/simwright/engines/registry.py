"""The engines by name. Importing this module loads none of them."""

from importlib import metadata
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import NamedTuple

from simwright.engine_names import ENGINE_CHOICES
from simwright.engines.features import Feature, find_used_features
from simwright.engines.protocol import Engine
from simwright.errors import InputError, create_unknown_name_error
from simwright.model.model import Model


class _EngineSpec(NamedTuple):
    adapter: str  # "module:class"
    binding_module: str
    distribution: str
    bundled_version: str = ""  # of the engine in a pinned binding whose own version differs


_ENGINES = {
    "mujoco": _EngineSpec("simwright.engines.mujoco.engine:MujocoEngine", "mujoco", "mujoco-core"),
    "rapier": _EngineSpec("simwright.engines.rapier.engine:RapierEngine", "rapier3d", "rapier3d"),
    "physx": _EngineSpec("simwright.engines.physx.engine:PhysxEngine", "sapien", "sapien", "5.3.1"),
}

AUTO_ENGINE_NAMES = ("mujoco", "rapier")  # what "auto" chooses from, in order of preference


def list_installed_engines() -> list[str]:
    """Return the names of the engines whose binding is installed."""
    return [name for name, spec in _ENGINES.items() if find_spec(spec.binding_module)]


def load_engine(name: str) -> type[Engine]:
    """Import and return the adapter class for one of `ENGINE_NAMES`."""
    spec = _get_spec(name)
    if not find_spec(spec.binding_module):
        command = f'pip install ".[{name}]"'
        raise InputError(f"the {name} engine is not installed: run `{command}` in a clone of simwright")
    adapter: type[Engine] = resolve_name(spec.adapter)
    return adapter


def select_engine(name: str, model: Model) -> type[Engine]:
    """Return the adapter for `name`. For "auto", that is the engine that refuses and approximates least."""
    if name != "auto":
        return load_engine(name)
    shortfalls = {}
    for candidate in AUTO_ENGINE_NAMES:
        adapter = load_engine(candidate)
        missing = find_used_features(model, set(Feature) - adapter.features)
        if not missing:
            return adapter
        shortfalls[adapter] = len(missing.keys() - adapter.approximated_features), len(missing)
    return min(shortfalls, key=shortfalls.__getitem__)


def get_engine_version(name: str) -> str:
    """Return the version of an engine, without importing its binding."""
    spec = _get_spec(name)
    return spec.bundled_version or metadata.version(spec.distribution)


def describe_engine(name: str) -> dict[str, str]:
    """Return the `engine` object of a JSON report."""
    return {"name": name, "version": get_engine_version(name)}


def _get_spec(name: str) -> _EngineSpec:
    if name not in _ENGINES:
        raise create_unknown_name_error("engine", str(name), ENGINE_CHOICES)
    return _ENGINES[name]
