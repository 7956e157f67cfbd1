"""Checking an export's folder: the proof of its code, and whether its other files say what is so."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from verishape import __version__
from verishape.checker.folder import Checked, attempt
from verishape.checker.proofs import Rejected
from verishape.checker.verdicts import require
from verishape.code_checker import CodeRejected, ProvedCode, prove_code
from verishape.exporting.answers import answers
from verishape.exporting.c.text import without_comments
from verishape.exporting.record import SELF_TEST, SHEET, VECTORS, export_files, load_record
from verishape.exporting.self_test import SelfTest, read_vectors, self_test_c
from verishape.exporting.sheet import sheet_markdown
from verishape.exporting.target import Target
from verishape.files import MEBIBYTE, read_bytes
from verishape.model import load_model
from verishape.result import Result
from verishape.spec import bind

MAX_FILE_SIZE = 256 * MEBIBYTE
STANDARD_HEADERS = ("stdint.h", "stdbool.h", "float.h")


class ExportFolder:
    """A folder that `export` wrote, read but not yet trusted."""

    def __init__(self, path: Path) -> None:
        self.path, self.record = path, load_record(path)
        model = load_model(path / "model.json")
        has_spec = self.record.has_spec or (path / "spec.toml").exists()
        bound = bind(path / "spec.toml", model) if has_spec else None
        self.target = Target(model, bound, self.record.name, self.record.inputs)
        self.files = export_files(self.record.name)
        self.has_verdicts = bool(bound and bound.claims) or (path / "result.json").exists()
        self.is_worded_alike = self.record.verishape == __version__
        self._code: ProvedCode | None = None
        self._test: SelfTest | None = None

    def check_code(self) -> Checked:
        return attempt(self._prove, self.files[1])

    def check_documents(self, result: Result | None) -> Iterator[Checked]:
        """The checks of the vectors, the self-test and the sheet, once the code is proved."""
        if self._code is None:
            return
        code = self._code
        yield attempt(lambda: self._check_vectors(code), VECTORS)
        if (test := self._test) is not None and self.is_worded_alike:
            yield attempt(lambda: self._check_self_test(test), SELF_TEST)
            yield attempt(lambda: self._check_sheet(code, result, test), SHEET)

    def not_confirmed(self) -> Iterator[str]:
        if not self.is_worded_alike:
            yield f"{SELF_TEST} and {SHEET}, which another release wrote"
        yield "the comments in the code, and what your compiler and target make of it: run the self-test there"

    def _prove(self) -> str:
        target, (header, source) = self.target, self.files[:2]
        for name in (*STANDARD_HEADERS, f"{header}.gch", f"{header}.pch"):
            require(not (self.path / name).exists(), f"a compiler may read {name}, which is in the folder, as a header")
        try:
            self._code = prove_code(
                self._read(header),
                self._read(source),
                target.model,
                target.bound,
                name=target.name,
                input_type=target.input_type,
                unit_bits=self.record.unit_bits,
            )
        except CodeRejected as error:
            raise Rejected(str(error)) from None
        what = "decides as the model does" if target.model.classes else "bounds the model's score"
        declining = " or declines" if self._code.may_decline and target.model.classes else ""
        guard = "the spec's guard" if target.bound else "no spec"
        return f"it {what}{declining} for every {target.input_type} input, with {guard}, and no sum overflows"

    def _check_vectors(self, code: ProvedCode) -> str:
        test = read_vectors(self.target, self._read(VECTORS).decode(errors="replace"))
        with np.errstate(over="ignore"):
            are_inputs = np.array_equal(test.rows.astype(self.target.dtype), test.rows, equal_nan=True)
        require(are_inputs, f"it holds a number that is no {self.target.input_type}")
        due, stated = answers(self.target, test.rows), test.expected
        wrong = (stated.codes != due.codes) | (stated.low > due.high) | (stated.high < due.low)
        wrong |= stated.in_doubt & (not code.may_decline)
        require(not wrong.any(), f"vector {wrong.argmax() + 1} does not expect what the model gives")
        self._test = test
        return f"the answers of the {len(test.rows):,} test vectors, from the model"

    def _check_self_test(self, test: SelfTest) -> str:
        stored, due = self._read(SELF_TEST).decode(errors="replace"), self_test_c(self.target, test)
        require(without_comments(stored).split() == without_comments(due).split(), "it is not the test of the vectors")
        return f"that {SELF_TEST} runs those vectors"

    def _check_sheet(self, code: ProvedCode, result: Result | None, test: SelfTest) -> str:
        due = sheet_markdown(self.target, self.record, code, result, len(test.rows))
        require(self._read(SHEET) == due.encode(), "its text is not what the code and the verdicts give")
        return f"all the text in {SHEET}"

    def _read(self, name: str) -> bytes:
        return read_bytes(self.path / name, limit=MAX_FILE_SIZE, what="file of an export")
