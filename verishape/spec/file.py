"""A spec as written, in a file or in Python, before it meets a model."""

import datetime
import hashlib
import math
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import numpy as np

from verishape.errors import InputError, suggestion
from verishape.files import MEBIBYTE, PathLike, decode_text, read_bytes, write_atomically
from verishape.model import Model
from verishape.spec.kinds import KINDS
from verishape.spec.lines import KeyPath, key_lines
from verishape.spec.schema import (
    COMMON_KEYS,
    AcceptedGap,
    CoverageRules,
    Document,
    Limits,
    Property,
    Waiver,
)

FORMAT_VERSION = 1
MAX_FILE_SIZE = 2 * MEBIBYTE
MAX_PROPERTIES = 5_000
S = TypeVar("S", bound=msgspec.Struct)

# The time and memory that tomllib takes grow with the square of a dotted key's length.
_LONG_DOTTED_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){24}""")
_WORDS = {"str": "text in quotes", "float": "a number", "int": "a whole number", "bool": "true or false"}
_WORDS |= {"array": "a list", "object": "a table", "date": "a date such as 2030-12-31"}


class Spec:
    """A domain, assumptions and properties. The arguments are the file's keys."""

    def __init__(
        self,
        properties: Iterable[Property | Mapping[str, Any]] = (),
        *,
        domain: Mapping[str, Mapping[str, Any]] | None = None,
        assume: Iterable[str] = (),
        define: Mapping[str, str] | None = None,
        coverage: Mapping[str, Any] | None = None,
        title: str | None = None,
    ) -> None:
        import tomli_w

        if isinstance(properties, str | os.PathLike):
            raise InputError("Spec takes a list of properties. To read a file, use load_spec.")
        facts = [assume] if isinstance(assume, str) else list(assume)
        content = {"title": title, "assume": facts, "define": define, "domain": domain, "coverage": coverage}
        content["property"] = list(properties)  # type: ignore[arg-type]
        try:
            plain = msgspec.to_builtins(content, builtin_types=(datetime.date,), enc_hook=lambda value: value.tolist())
            text = tomli_w.dumps({key: _without_none(value) for key, value in plain.items() if value})
        except (TypeError, AttributeError) as error:
            raise InputError(f"a spec holds only text, numbers, dates, lists and tables ({error}).") from None
        self._read(text, None)

    @classmethod
    def from_toml(cls, text: str, *, source: str = "spec") -> "Spec":
        spec = cls.__new__(cls)
        spec._read(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), source)
        return spec

    def to_toml(self) -> str:
        return self._text

    def save(self, path: PathLike) -> None:
        write_atomically(path, self._text)

    def contains(self, X: Any, *, model: Model | None = None) -> np.ndarray:
        """For each row, whether it meets the domain and every assumption, so that the proofs speak of it.

        Without the `model`, every column of `X` is taken for a feature, any category for one that the model knows,
        and an array's columns for those of the domain, in order.
        """
        from verishape.spec.containing import contained  # which needs this class

        return contained(self, X, model)

    @property
    def properties(self) -> tuple[Property, ...]:
        return self.document.properties

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the file that `save` writes."""
        return hashlib.sha256(self._text.encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self.document == other.document

    def __repr__(self) -> str:
        return f"<Spec of {', '.join(prop.id for prop in self.properties) or 'no properties'}>"

    def line(self, path: KeyPath) -> int:
        """The line of this key or, if it is absent, of the table that would hold it."""
        return next((self._lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self._lines), 1)

    def error(self, path: KeyPath, message: str) -> InputError:
        if self.source is None:
            return InputError(f"spec, at {'.'.join(map(str, path))}: {message}")
        return InputError(f"{self.source}:{self.line(path)}: {message}")

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        return key_lines(self._text)

    def _read(self, text: str, source: str | None) -> None:
        self._text, self.source = text, source
        if _LONG_DOTTED_KEY.search(text):
            raise InputError(f"{source or 'spec'}: a dotted key is nested too deeply.")
        try:
            content = tomllib.loads(text)
        except ValueError as error:
            curly = " Use straight quotes, not curly ones." if set(text) & set("\u201c\u201d\u2018\u2019") else ""
            spaces = " Use plain spaces, not no-break ones." if "\u00a0" in text else ""
            raise InputError(f"{source}: not valid TOML: {error}.{curly}{spaces}") from None
        except RecursionError:
            raise InputError(f"{source}: not valid TOML: it is nested too deeply.") from None
        if content.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise self.error(("version",), f"this verishape reads specs of version {FORMAT_VERSION} only.")
        self.document = self._table(content, Document, ())
        self._check_properties(content.get("property", []))

    def _table(self, content: Any, shape: type[S], path: KeyPath) -> S:
        """Convert key by key, so that an error can name its line."""
        if not isinstance(content, dict):
            raise self.error(path, f"{path[-1]!r} must be a table, such as {{ key = value }}.")
        fields = _FIELDS[shape]
        values = {}
        for key, value in content.items():
            if key not in fields:
                misplaced = path and key in _FIELDS[Document]
                hint = "It belongs above the first [table]." if misplaced else suggestion(key, fields)
                raise self.error((*path, key), f"unknown key {key!r}. {hint}")
            values[fields[key].name] = self._value(value, fields[key].type, (*path, key))
        for key, field in fields.items():
            if field.required and key not in content:
                raise self.error(path, f"the key {key!r} is missing.")
        return shape(**values)

    def _value(self, value: Any, wanted: Any, path: KeyPath) -> Any:
        match path, value:
            case ("domain",), dict():
                return {name: self._table(entry, Limits, (*path, name)) for name, entry in value.items()}
            case ("property",), list() if len(value) > MAX_PROPERTIES:
                raise self.error(path, f"a spec may have at most {MAX_PROPERTIES:,} properties.")
            case ("property",) | ("coverage", "accept"), list():
                shape = Property if len(path) == 1 else AcceptedGap
                return tuple(self._table(entry, shape, (*path, index)) for index, entry in enumerate(value))
            case ("property",), dict():
                raise self.error(path, "write each property under [[property]], with double brackets.")
            case ("coverage",), _:
                return self._table(value, CoverageRules, path)
            case (*_, "waiver"), _:
                return self._table(value, Waiver, path)
            case (*_, "kind"), _ if value not in list(KINDS):
                raise self.error(path, f"unknown kind {value!r}. {suggestion(value, KINDS)}")
            case (*_, "on" | "severity" as key), _ if value not in wanted.__args__:
                raise self.error(path, f"{key!r} cannot be {value!r}. {suggestion(value, wanted.__args__)}")
            case _, float() if math.isnan(value):
                raise self.error(path, f"{path[-1]!r} cannot be nan.")
        try:
            return msgspec.convert(value, wanted)
        except (msgspec.ValidationError, OverflowError) as error:
            problem = str(error).replace(" | null", "").replace(r" matching regex '\\S'", " that is not empty")
            for name, words in _WORDS.items():
                problem = problem.replace(f"`{name}`", words)
            raise self.error(path, f"{path[-1]!r}: {problem[0].lower()}{problem[1:]}.") from None

    def _check_properties(self, written: list[dict[str, Any]]) -> None:
        ids: set[str] = set()
        for index, (prop, keys) in enumerate(zip(self.properties, written, strict=True)):
            path = ("property", index)
            required, optional = KINDS[prop.kind].REQUIRED, KINDS[prop.kind].OPTIONAL
            if prop.id in ids:
                raise self.error((*path, "id"), f"two properties have the id {prop.id!r}.")
            ids.add(prop.id)
            for key in keys:
                if key not in (*COMMON_KEYS, *required, *optional):
                    hint = f"Its own keys are {', '.join(required + optional)}."
                    raise self.error((*path, key), f"a {prop.kind!r} property has no key {key!r}. {hint}")
            for key in required:
                if keys.get(key, []) in ([], {}):
                    raise self.error((*path, key), f"{prop.id}: a {prop.kind!r} property needs {key!r}.")
            on_numbers = KINDS[prop.kind].ON_NUMBERS_ONLY or keys.keys() & {"tolerance", "band", "of"}
            if on_numbers and keys.get("on") == "decision":
                raise self.error((*path, "on"), f"{prop.id}: this is about a number, so 'on' cannot be \"decision\".")
            if problem := KINDS[prop.kind].problem(prop):
                raise self.error(path, f"{prop.id}: {problem}")


_FIELDS: dict[type, dict[str, msgspec.structs.FieldInfo]] = {
    shape: {field.encode_name: field for field in msgspec.structs.fields(shape)}
    for shape in (Document, Limits, Property, Waiver, CoverageRules, AcceptedGap)
}


def _without_none(value: Any) -> Any:
    """TOML has no None: a key that is None is one that is left out."""
    if isinstance(value, dict):
        return {key: _without_none(part) for key, part in value.items() if part is not None}
    return list(map(_without_none, value)) if isinstance(value, list | tuple) else value


def load_spec(path: PathLike) -> Spec:
    content = read_bytes(path, limit=MAX_FILE_SIZE, what="spec file")
    return Spec.from_toml(decode_text(content, source=path), source=str(path))
