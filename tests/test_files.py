import os

import pytest

from simwright import OutputError
from simwright.files import write_atomically, write_text_atomically


def test_interrupted_write_preserves_the_existing_file(tmp_path):
    (target := tmp_path / "out.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(target) as temporary_path:
        temporary_path.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_missing_directories_are_created(tmp_path):
    write_text_atomically(tmp_path / "a" / "b" / "out.txt", "é")
    assert (tmp_path / "a" / "b" / "out.txt").read_bytes() == b"\xc3\xa9"


@pytest.mark.skipif(os.name != "posix", reason="needs symlinks and FIFOs")
def test_symlink_is_followed_and_fifo_is_not_replaced(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_text_atomically(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "new"
    with pytest.raises(OutputError, match="will not overwrite"):
        write_text_atomically(tmp_path / "link", "newer", inputs=[tmp_path / "real"])

    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OutputError, match="not a file"):
        write_text_atomically(tmp_path / "pipe", "new")


@pytest.mark.parametrize(
    "name", [".", "file/below", "x" * 5000], ids=["directory", "below a file", "too long"]
)
def test_unwritable_path_raises_output_error(name, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="cannot write"):
        write_text_atomically(tmp_path / name, "text")
