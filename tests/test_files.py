import os

import pytest

from verishape import InputError
from verishape.errors import suggestion
from verishape.files import MEBIBYTE, read_bytes, write_atomically


def listing(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_file_may_be_as_large_as_the_limit_and_no_larger(tmp_path):
    (tmp_path / "f").write_bytes(bytes(MEBIBYTE))
    assert len(read_bytes(tmp_path / "f", limit=MEBIBYTE, what="spec")) == MEBIBYTE
    (tmp_path / "f").write_bytes(bytes(MEBIBYTE + 1))
    with pytest.raises(InputError, match="at most 1 MiB"):
        read_bytes(tmp_path / "f", limit=MEBIBYTE, what="spec")


@pytest.mark.parametrize("name", ["absent", "."])
def test_an_unreadable_path_is_named(tmp_path, name):
    with pytest.raises(InputError, match="cannot read the spec"):
        read_bytes(tmp_path / name, limit=MEBIBYTE, what="spec")


def test_writing_makes_folders_and_leaves_nothing_else(tmp_path):
    for content in ("old", b"new"):
        write_atomically(tmp_path / "a" / "b.json", content)
    assert listing(tmp_path) == {"a/b.json": "new"}


def test_writing_follows_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


def test_writing_keeps_a_private_file_private(tmp_path):
    (tmp_path / "f").touch(mode=0o600)
    write_atomically(tmp_path / "f", "new")
    assert (tmp_path / "f").stat().st_mode & 0o777 == 0o600


def test_a_failed_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "f").write_text("old")
    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(InputError, match="cannot write: No space"):
        write_atomically(tmp_path / "f", "new")
    assert listing(tmp_path) == {"f": "old"}


@pytest.mark.parametrize("name", ["folder", "file/below"])
def test_a_path_that_cannot_be_a_file_is_named(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("old")
    with pytest.raises(InputError, match="cannot write"):
        write_atomically(tmp_path / name, "new")
    assert listing(tmp_path) == {"file": "old"}


def test_a_read_only_file_or_folder_stays_as_it_is(tmp_path):
    (tmp_path / "f").write_text("old")
    (tmp_path / "f").chmod(0o444)
    (tmp_path / "locked").mkdir(mode=0o555)
    for name in ("f", "locked/f", "locked/below/f"):
        with pytest.raises(InputError, match="read-only"):
            write_atomically(tmp_path / name, "new")
    assert listing(tmp_path) == {"f": "old"}


def test_suggestions():
    assert suggestion("TORQE", ["speed", "torque"]) == "Did you mean 'torque'?"
    assert suggestion("z", [0, 1]) == "Choose from 0, 1."
    assert suggestion("z", range(99)).endswith("11, ....")
    assert suggestion("z", []) == "There are none."
