"""Whether a folder's files are those that its manifest lists. That shows accidents and careless edits, not forgery."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from verishape.checker.folder import Checked
from verishape.folders import MANIFEST, Manifest, file_digest


def changed_files(folder: Path, manifest: Manifest, patterns: Iterable[str]) -> Iterator[Checked]:
    """A failed check for each listed file that is gone or changed, and each unlisted one that passes for ours."""
    for name, listed in manifest.files.items():
        if (digest := file_digest(folder / name)) is None:
            yield Checked(name, None, False, "the manifest lists it, but the folder does not hold it", True)
        elif digest != listed:
            yield Checked(name, None, False, "it has changed since it was written")
    for name in named_like(folder, patterns):
        if name not in manifest.files:
            yield Checked(name, None, False, "the manifest does not list it, so this run did not write it")


def named_like(folder: Path, patterns: Iterable[str]) -> list[str]:
    """The paths within the folder that match one of the patterns."""
    return [path.relative_to(folder).as_posix() for pattern in patterns for path in sorted(folder.glob(pattern))]


def other_entries(folder: Path, names: Iterable[str]) -> list[str]:
    """What the folder holds beside these files and its manifest. A folder with none of them is named, not entered."""
    ours = {PurePosixPath(name) for name in (*names, MANIFEST)}
    parents = {parent for path in ours for parent in path.parents}
    found = [parent / entry.name for parent in parents for entry in (folder / parent).glob("*")]
    return sorted(str(path) for path in found if path not in ours | parents)
