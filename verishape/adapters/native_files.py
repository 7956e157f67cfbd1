"""The boosters' own files. A damaged one can crash its library, so it is read in a process of its own."""

import os
import re
import subprocess
import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import msgspec

from verishape.adapters.assembly import tested_model
from verishape.adapters.hints import Hints
from verishape.adapters.readers.catalogue import of_kind
from verishape.adapters.readers.catboost import read_catboost_file
from verishape.adapters.readers.lightgbm import read_lightgbm_file
from verishape.adapters.readers.xgboost import read_xgboost_file
from verishape.adapters.rows import frame_from_plain, frame_to_plain
from verishape.errors import InputError, RowsNeeded, VerishapeWarning, missing_extra
from verishape.files import PathLike, read_bytes
from verishape.model import Model, category_text
from verishape.model.model import MAX_FILE_SIZE

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
READERS = {"xgboost": read_xgboost_file, "lightgbm": read_lightgbm_file, "catboost": read_catboost_file}
STARTS = {
    "xgboost": rb'(?s)\s*\{.{0,200}?learner[{"]',
    "lightgbm": rb"tree\r?\n",
    "catboost": rb'CBM1|\s*\{\s*"(features_info|ctr_data|model_info|oblivious_trees)"',
}
FOREIGN_STARTS = {
    rb"(?s)\x08[\x03-\x20][\x12\x1a\x28\x3a]": "an ONNX file",
    rb"(?s)\s*<.{0,400}?PMML": "a PMML file",
    rb"\x89HDF": "an HDF5 file, as of a neural network",
    rb"PK\x03\x04": "a zip archive, as of a neural network or from skops",
}
PICKLE_START = rb"\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]|\x1f\x8b"  # plain, or compressed as joblib does


class Answer(msgspec.Struct):
    model: Model | None = None
    error: str | None = None
    rows_needed: bool = False
    warnings: tuple[str, ...] = ()


def identify(path: PathLike) -> tuple[str | None, bytes]:
    """The library that wrote a file, if one did, and its content."""
    content = read_bytes(path, limit=MAX_FILE_SIZE, what="model file").removeprefix(BYTE_ORDER_MARK)
    if re.match(PICKLE_START, content):
        raise InputError(
            f"{path}: this is a pickle or a compressed file. verishape opens neither, as a pickle can run any code. "
            "If you trust it, load it in Python and call verishape.import_model(model).save('model.json')."
        )
    for start, what in FOREIGN_STARTS.items():
        if re.match(start, content):
            raise InputError(
                f"{path}: this is {what}, which cannot be imported. If it holds trees or a linear model, call "
                "verishape.import_model(model).save('model.json') on the Python object that it was made from."
            )
    return next((library for library, start in STARTS.items() if re.match(start, content)), None), content


def is_verishape_file(path: PathLike) -> bool:
    library, content = identify(path)
    return library is None and b'"verishape-model"' in content


def import_file(path: PathLike, hints: Hints) -> Model:
    library, content = identify(path)
    if library is None:
        if is_verishape_file(path):
            raise InputError(f"{path}: this is a verishape model already. Open it with load_model.")
        raise InputError(
            f"{path}: this is not an XGBoost file (.json, .ubj), a LightGBM text file or a CatBoost file (.cbm, "
            ".json), as save_model writes them. What dump_model writes is not enough."
        )
    if not find_spec(library):
        raise missing_extra(library, f"Importing {path}")
    hints.check_booster_arguments(is_xgboost_booster=library == "xgboost")
    answer = _answer_apart(library, hints, content)
    for message in answer.warnings:
        warnings.warn(message, VerishapeWarning, stacklevel=3)
    if answer.model is None:
        raise (RowsNeeded if answer.rows_needed else InputError)(f"{path}: {answer.error}")
    return answer.model


def _answer_apart(library: str, hints: Hints, content: bytes) -> Answer:
    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return value.tolist()
        return list(value) if isinstance(value, Iterable) else category_text(value)

    hints = replace(hints, rows=frame_to_plain(hints.rows))

    child = subprocess.run(
        [sys.executable, "-P", "-c", f"import {__name__} as files; files._serve({library!r})"],
        input=msgspec.json.encode(hints, enc_hook=plain) + b"\n" + content,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    )
    if child.returncode:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        return Answer(error=f"{library} crashed on this file, which is probably damaged. {last_words}".strip())
    return msgspec.json.decode(child.stdout.rpartition(b"\n")[2], type=Answer)  # the library may have printed first


def _serve(library: str) -> None:
    hints = Hints(**msgspec.json.decode(sys.stdin.buffer.readline()))
    answer = _answer(library, replace(hints, rows=frame_from_plain(hints.rows)), sys.stdin.buffer.read())
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\n" + msgspec.json.encode(answer))


def _answer(library: str, hints: Hints, content: bytes) -> Answer:
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            kind = library, "CatBoost" if library == "catboost" else "Booster"
            model = tested_model(of_kind(READERS[library](content, hints), kind), hints)
        except InputError as error:
            return Answer(error=str(error), rows_needed=isinstance(error, RowsNeeded))
        except Exception as error:  # a damaged file surfaces as almost any error
            reason = str(error).partition("\n")[0][:200]
            return Answer(error=f"{library} cannot read this file: it is damaged, or of another version ({reason}).")
    return Answer(model, warnings=tuple(str(w.message) for w in caught if w.category is VerishapeWarning))
