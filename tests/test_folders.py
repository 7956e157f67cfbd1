"""An output folder loses nothing but an earlier run's unchanged files."""

import itertools
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import pytest

from verishape import InputError
from verishape.folders import MANIFEST, OutputFolder, QueryFolder

NAMES = ("a.json", "b.pdf", "proofs/[0-9]*.json")
OLD, NEW = {"a.json": b"old", "b.pdf": b"old", "proofs/1.json": b"old"}, {"a.json": b"new", "proofs/2.json": b"new"}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals or modes")


def listing(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def output(folder, **options):
    return OutputFolder(folder, "audit", NAMES, **options)


@pytest.fixture
def folder(tmp_path):
    output(tmp_path / "out").write(OLD)
    return tmp_path / "out"


def test_only_the_earlier_runs_files_go(folder):
    added = {"notes.txt": b"mine", "proofs/notes.json": b"mine"}
    for name, content in added.items():
        (folder / name).write_bytes(content)
    output(folder).write(NEW)
    assert listing(folder) == NEW | added


@pytest.mark.parametrize("early", [True, False], ids=["before the work", "during it"])
@pytest.mark.parametrize("name", [*OLD, "proofs/7.json", MANIFEST])
def test_a_changed_or_foreign_file_is_never_replaced(folder, name, early):
    planned = output(folder)
    (folder / name).write_bytes(b"mine")
    with pytest.raises(InputError, match=Path(name).name):
        output(folder) if early else planned.write(NEW)
    assert listing(folder) | {name: b"mine"} == OLD | {name: b"mine"}
    assert (folder / name).read_bytes() == b"mine"


def test_familiar_names_do_not_make_a_folder_ours(folder):
    (folder / MANIFEST).unlink()
    with pytest.raises(InputError, match="would replace"):
        output(folder)


def test_an_input_and_another_kind_of_run_are_not_replaced(folder):
    with pytest.raises(InputError, match="overwrite an input"):
        output(folder, inputs=[folder / "b.pdf"])
    with pytest.raises(InputError, match="the audit in this folder would be lost"):
        OutputFolder(folder, "verification", ["a.json"])
    OutputFolder(folder, "export", ["c"], supersedes=["audit"]).write({"c": b"new"})
    assert listing(folder) == {"c": b"new"}


@posix_only
def test_nothing_outside_the_folder_is_touched(folder, tmp_path):
    (mine := tmp_path / "mine").write_bytes(b"old")
    (folder / "link").symlink_to(tmp_path)
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["files"] |= dict.fromkeys(["../mine", str(mine), "link/mine"], sha256(b"old").hexdigest())
    (folder / MANIFEST).write_text(json.dumps(manifest))
    output(folder).write(NEW)
    assert mine.read_bytes() == b"old"


@posix_only
def test_private_stays_private(folder):
    modes = {folder: 0o700, folder / "proofs": 0o750, folder / "a.json": 0o600}
    for path, mode in modes.items():
        path.chmod(mode)
    output(folder).write(NEW)
    assert {path: path.stat().st_mode & 0o777 for path in modes} == modes


@posix_only
@pytest.mark.parametrize("name", [".", "proofs", "b.pdf"])
def test_read_only_is_refused_before_the_work(folder, name):
    (folder / name).chmod(0o555)
    with pytest.raises(InputError, match="read-only"):
        output(folder)


@pytest.mark.parametrize("name", ["a.json", "a.json/below"])
def test_a_file_is_not_replaced_by_a_folder(folder, name):
    with pytest.raises(InputError, match="where a folder is needed"):
        output(folder / name)


@pytest.mark.parametrize("failing_move", range(1, 8))
def test_a_move_that_fails_leaves_the_folder_whole(folder, monkeypatch, failing_move):
    manifest, moves, move = (folder / MANIFEST).read_bytes(), itertools.count(1), Path.replace

    def unreliable(source, destination):
        if next(moves) == failing_move:
            raise OSError("in use")
        move(source, destination)

    monkeypatch.setattr(Path, "replace", unreliable)
    with pytest.raises(InputError, match="cannot write: in use"):
        output(folder).write(NEW)
    assert (listing(folder), (folder / MANIFEST).read_bytes()) == (OLD, manifest)


SIGNALLED_WHILE_MOVING = f"""
import itertools, os, pathlib, sys
from verishape.folders import OutputFolder

folder, number, fatal_move = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
move, moves = pathlib.Path.replace, itertools.count(1)
def signalled(source, destination):
    if next(moves) == fatal_move:
        os.kill(os.getpid(), number)
    move(source, destination)
pathlib.Path.replace = signalled
OutputFolder(folder, "audit", {NAMES}).write({NEW})
"""


@posix_only
@pytest.mark.parametrize(("name", "move"), [("SIGTERM", 1), ("SIGTERM", 5), ("SIGKILL", 2), ("SIGKILL", 7)])
def test_a_signal_leaves_no_scratch_copy_or_one_that_the_next_run_removes(folder, name, move):
    number = getattr(signal, name)
    ran = subprocess.run(
        [sys.executable, "-c", SIGNALLED_WHILE_MOVING, folder, str(int(number)), str(move)], capture_output=True
    )
    assert ran.returncode == -number
    if name == "SIGKILL":
        output(folder).write(NEW)
    assert listing(folder) == NEW


@posix_only
def test_runs_at_once_leave_the_whole_of_one(tmp_path):
    runs = [dict.fromkeys(["a.json", f"proofs/{number}.json"], b"%d" % number) for number in range(30)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: output(tmp_path / "out").write(files), runs))
    assert listing(tmp_path / "out") in runs


def test_the_working_folder_is_filled_in_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output(".").write(NEW)
    assert sorted(os.listdir()) == ["a.json", MANIFEST, "proofs"]


def test_queries_carry_their_own_digests(tmp_path):
    first, second = (f"property-{number}-query-1.smt2" for number in (1, 2))
    for name in (first, second):
        QueryFolder(tmp_path).write({name: b"(check-sat)\n"})
    assert os.listdir(tmp_path) == [second]
    (tmp_path / second).write_text("; my note\n" + (tmp_path / second).read_text())
    with pytest.raises(InputError, match="would replace"):
        QueryFolder(tmp_path)


@posix_only
def test_a_link_that_leads_nowhere_is_the_users_too(folder):
    (folder / "a.json").unlink()
    (folder / "a.json").symlink_to("unmounted/a.json")
    with pytest.raises(InputError, match="would replace"):
        output(folder)
