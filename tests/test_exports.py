import inspect

import pytest

import simwright
import simwright.cooking


@pytest.mark.parametrize("package", [simwright, simwright.cooking], ids=lambda package: package.__name__)
def test_every_export_resolves_and_is_documented(package):
    exports = [getattr(package, name) for name in package.__all__]
    assert [export for export in exports if callable(export) and not export.__doc__] == []


def test_the_signatures_of_the_asset_methods_can_be_inspected():
    assert "profile" in inspect.signature(simwright.Asset.check).parameters
