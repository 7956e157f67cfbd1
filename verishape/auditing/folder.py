"""The audit's folder, which takes the place of an earlier audit and of nothing else."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from verishape.checker import FOLDER_ENTRIES
from verishape.errors import InputError
from verishape.files import PathLike, refuse_overwriting, replacing_folder
from verishape.report.files import REPORT_FILES

ENTRIES = tuple(dict.fromkeys((*FOLDER_ENTRIES, *REPORT_FILES)))
_UNFINISHED = ".new.*.partial"  # what a killed run may have left, data rows and all
_SIGNS = ("result.json", "model.json", "spec.toml")  # every audit and proofs folder has these


def check_destination(output: PathLike, *inputs: PathLike | None) -> None:
    folder = Path(output)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{output}: this is a file, where a folder is needed.")
    present = [name for name in ENTRIES if (folder / name).exists()]
    for name in present:
        refuse_overwriting(folder / name, *inputs)
    if present and not set(_SIGNS) <= set(present):
        raise InputError(
            f"{output}: this folder is no earlier audit, and its {present[0]} would be lost. Name another."
        )


def publish(output: PathLike, proofs: Path, reports: Mapping[str, bytes]) -> None:
    with replacing_folder(output, owned=(*ENTRIES, _UNFINISHED)) as folder:
        shutil.copytree(proofs, folder, dirs_exist_ok=True)
        for name, content in reports.items():
            (folder / name).write_bytes(content)
