import pytest

from simwright.errors import InputError
from simwright.settings import PathIgnore, Settings, load_settings

SETTINGS_TOML = """
profile = "prop"
ignore = ["RB.007", "UN, HI"]

[per-path-ignores]
"/World/Decor" = ["SW"]
'legacy\\*.usda' = "RB.011"
"./robots/arm.usd:/Arm/Tool*" = ["DJ"]

[test]
ignore = ["slope_drop"]
"""


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_nearest_settings_file_is_loaded(tmp_path, monkeypatch, encoding, newline):
    (tmp_path / "simwright.toml").write_text(SETTINGS_TOML, encoding, newline=newline)
    (tmp_path / "props").mkdir()
    (tmp_path / "props/pyproject.toml").write_text("[tool.ruff]\n")
    monkeypatch.chdir(tmp_path / "props")
    settings = load_settings()
    assert (settings.profile, settings.ignore) == ("prop", ("RB.007", "UN", "HI"))
    assert settings.test.ignore == ("slope_drop",)
    assert settings.per_path_ignores == (
        PathIgnore("", "/World/Decor", ("SW",)),
        PathIgnore("legacy/*.usda", "", ("RB.011",)),
        PathIgnore("robots/arm.usd", "/Arm/Tool*", ("DJ",)),
    )
    assert [entry.rules for entry in settings.list_path_ignores("../legacy/mug.usda")] == [
        ("SW",),
        ("RB.011",),
    ]
    assert [entry.rules for entry in settings.list_path_ignores("legacy/mug.usda")] == [("SW",)]


def test_pyproject_tool_table_is_loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_settings() == Settings()
    (tmp_path / "pyproject.toml").write_text('[tool.simwright]\nselect = ["JT"]\n')
    assert load_settings().select == ("JT",)


def test_prim_pattern_matches_descendants_but_not_name_prefixes():
    ignore = PathIgnore("", "/World/Bin", ("SW",))
    paths = ["/World/Bin", "/World/Bin/Lid", "/World/Bin[3]", "/World/Binder", "/World"]
    assert [ignore.is_prim_matched(path) for path in paths] == [True, True, True, False, False]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b'ignores = ["RB"]', "did you mean ignore"),
        (b"[test]\nslect = []", "did you mean select"),
        (b"ignore = [11]", "ignore must be a list of names"),
        (b"strict = 1", "true or false"),
        (b"profile = 1", "profile must be a name"),
        (b'per-path-ignores = ["a"]', "must be a section"),
        (b"ignore = [RB]", "line 1"),
        ('ignore = ["RB"]'.encode("utf-16"), "UTF-8"),
    ],
)
def test_invalid_file_error_names_the_file_and_cause(tmp_path, content, cause):
    (tmp_path / "simwright.toml").write_bytes(content)
    with pytest.raises(InputError, match=rf"simwright\.toml: .*{cause}"):
        load_settings(tmp_path / "simwright.toml")
