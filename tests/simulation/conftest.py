"""The tests in this directory are the conformance suite: each runs on every installed engine."""

import pytest

from simulation.physx_deviations import PHYSX_DEVIATIONS
from simwright.engines import registry
from simwright.engines.features import FEATURE_TABLE, UnsupportedFeatureError, validate_features


def skip_unsupported_features(*arguments):
    try:
        validate_features(*arguments)
    except UnsupportedFeatureError as error:
        pytest.skip(error.reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip a test that makes a call which the engine refuses."""
    try:
        return (yield)
    except UnsupportedFeatureError as error:
        pytest.skip(error.reason)


@pytest.fixture(autouse=True)
def expect_physx_deviation(request, engine_name):
    """Make each test in `PHYSX_DEVIATIONS` a strict expected failure on PhysX."""
    node = request.node
    for name in (node.name, node.originalname):
        if engine_name == "physx" and (reason := PHYSX_DEVIATIONS.get(f"{node.path.name}::{name}")):
            node.add_marker(pytest.mark.xfail(reason=reason, strict=True))


@pytest.fixture(scope="module", autouse=True, params=registry.list_installed_engines())
def engine_name(request):
    """Make "auto" select each engine in turn, and skip a test whose model uses a feature that it lacks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "AUTO_ENGINE_NAMES", (request.param,))
        patch.setattr("simwright.simulation.simulation.validate_features", skip_unsupported_features)
        yield request.param


@pytest.fixture
def require_exact_feature(request, engine_name):
    """Return a function that marks the test as a strict xfail if the engine approximates a feature."""

    def mark_if_approximated(feature):
        if feature in registry.load_engine(engine_name).approximated_features:
            reason = f"{engine_name} only approximates {FEATURE_TABLE[feature].description}"
            request.node.add_marker(pytest.mark.xfail(reason=reason, strict=True, raises=AssertionError))

    return mark_if_approximated
