import itertools
import os
from pathlib import Path

import pytest

from verishape import InputError
from verishape.errors import suggestion
from verishape.files import MEBIBYTE, read_bytes, replacing_folder, write_atomically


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


@pytest.fixture(params=[{}, {"out/notes.txt": "mine"}], ids=["alone", "beside other files"])
def others(request, tmp_path):
    for name, text in ({"out/a.json": "old", "out/proofs/stale": "old"} | request.param).items():
        write_atomically(tmp_path / name, text)
    return request.param


def test_a_folder_loses_only_what_an_earlier_run_wrote(tmp_path, others):
    with replacing_folder(tmp_path / "out", owned=("*.json", "proofs")) as folder:
        (folder / "b.json").write_text("new")
    assert listing(tmp_path) == {"out/b.json": "new"} | others


def test_an_interrupted_run_leaves_the_folder_whole(tmp_path, others):
    before = listing(tmp_path)
    with pytest.raises(KeyboardInterrupt), replacing_folder(tmp_path / "out", owned=("*.json", "proofs")) as folder:
        (folder / "a.json").write_text("new")
        raise KeyboardInterrupt
    assert listing(tmp_path) == before


@pytest.mark.parametrize("after_moving", [False, True])
@pytest.mark.parametrize("failing_move", [1, 2])
def test_a_move_that_fails_leaves_the_folder_whole(tmp_path, others, monkeypatch, failing_move, after_moving):
    before, moves, move = listing(tmp_path), itertools.count(1), Path.replace

    def unreliable(source, destination):
        fails = next(moves) == failing_move
        if after_moving or not fails:
            move(source, destination)
        if fails:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", unreliable)
    with pytest.raises(KeyboardInterrupt), replacing_folder(tmp_path / "out", owned=("*.json", "proofs")) as folder:
        (folder / "a.json").write_text("new")
    assert listing(tmp_path) == before


def test_the_working_folder_is_filled_in_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with replacing_folder(".", owned=("a",)) as folder:
        (folder / "a").write_text("new")
    assert os.listdir() == ["a"]


def test_a_file_is_not_replaced_by_a_folder(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(InputError, match="where a folder is needed"), replacing_folder(tmp_path / "f", owned=()):
        pass


def test_suggestions():
    assert suggestion("TORQE", ["speed", "torque"]) == "Did you mean 'torque'?"
    assert suggestion("z", [0, 1]) == "Choose from 0, 1."
    assert suggestion("z", range(99)).endswith("11, ....")
    assert suggestion("z", []) == "There are none."
