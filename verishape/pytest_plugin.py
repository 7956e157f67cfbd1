"""Each property of a spec as a pytest test. Pytest loads this in every run, so it imports nothing else until used."""

import shlex
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pytest

import verishape
from verishape.errors import InputError, VerishapeWarning


class _Gate(NamedTuple):
    model: Path
    spec: Path
    data: Path | None = None


_GATES = pytest.StashKey[list[_Gate]]()
_PASSED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("verishape", "lines of MODEL SPEC [DATA], whose properties become tests", type="linelist")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "verishape(spec): run this test for each property, with `check_property`")
    config.stash[_GATES] = [_gate(config.rootpath, line) for line in config.getini("verishape")]
    if config.stash[_GATES] and config.args_source == pytest.Config.ArgsSource.TESTPATHS:
        searched = [Path(path).resolve() for path in config.args]
        specs = dict.fromkeys(gate.spec for gate in config.stash[_GATES])
        config.args += [str(spec) for spec in specs if not any(map(spec.is_relative_to, searched))]


def _gate(root: Path, line: str) -> _Gate:
    paths = [(root / word).resolve() for word in shlex.split(line)]
    if len(paths) not in (2, 3):
        raise pytest.UsageError(f"each line of the option 'verishape' is MODEL SPEC or MODEL SPEC DATA, not {line!r}.")
    if not paths[1].is_file():
        raise pytest.UsageError(f"the option 'verishape' names the spec {paths[1]}, which is not a file.")
    return _Gate(*paths)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    gates = [gate for gate in parent.config.stash[_GATES] if gate.spec == file_path.resolve()]
    return SpecFile.from_parent(parent, path=file_path, gates=gates) if gates else None


class SpecFile(pytest.File):
    def __init__(self, *, gates: list[_Gate], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._gates = gates

    def collect(self) -> Iterator[pytest.Item]:
        try:
            spec = _with_properties(self.path)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        for gate in self._gates:
            loaded, suffix = _Loaded(gate), f"[{gate.model.stem}]" if len(self._gates) > 1 else ""
            for index, prop in enumerate(spec.properties):
                yield PropertyItem.from_parent(self, name=prop.id + suffix, spec=spec, index=index, loaded=loaded)


class _Loaded:
    """A gate's model and rows, read once for all of its properties."""

    def __init__(self, gate: _Gate) -> None:
        self._gate = gate

    @cached_property
    def model_and_rows(self) -> tuple[Any, Any]:
        from verishape.adapters import as_model
        from verishape.tables import load_rows

        model = as_model(self._gate.model, self._gate.data)
        return model, self._gate.data and load_rows(model, self._gate.data)


class PropertyItem(pytest.Item):
    def __init__(self, *, spec: Any, index: int, loaded: _Loaded, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._spec, self._index, self._loaded = spec, index, loaded
        self.add_marker("verishape")

    def runtest(self) -> None:
        model, rows = self._loaded.model_and_rows
        _check(model, self._spec, self._spec.properties[self._index].id, data=rows)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        return str(excinfo.value) if excinfo.errisinstance(InputError) else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._spec.line(("property", self._index)) - 1, self.name


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if (marker := metafunc.definition.get_closest_marker("verishape")) is None:
        return
    if len(marker.args) != 1 or marker.kwargs or "check_property" not in metafunc.fixturenames:
        pytest.fail("write @pytest.mark.verishape(spec) above a test that takes `check_property`.", pytrace=False)
    try:
        (spec,) = marker.args
        spec = _with_properties(metafunc.config.rootpath / spec if isinstance(spec, str | Path) else spec)
    except InputError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    ids = [prop.id for prop in spec.properties]
    metafunc.parametrize("check_property", [(spec, id) for id in ids], ids=ids, indirect=True)


@pytest.fixture
def check_property(request: pytest.FixtureRequest) -> Iterator[Callable[..., None]]:
    """A function that verifies this test's property of a model. It takes the options of `verishape.verify`."""
    if not hasattr(request, "param"):
        pytest.fail("`check_property` needs @pytest.mark.verishape(spec) above the test.", pytrace=False)
    calls = []

    def check(model: Any, **options: Any) -> None:
        calls.append(model)
        _check(model, *request.param, **options)

    yield check
    if not calls and request.node.stash.get(_PASSED, False):
        pytest.fail("the test never called `check_property`, so it verified nothing.", pytrace=False)


def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    if call.when == "call":
        item.stash[_PASSED] = call.excinfo is None


def _with_properties(spec: Any) -> Any:
    if not isinstance(spec, Path | verishape.Spec):
        raise InputError(f"a spec is a Spec or the path of a spec file, not a {type(spec).__name__}.")
    spec = verishape.load_spec(spec) if isinstance(spec, Path) else spec
    if not spec.properties:
        raise InputError(f"{spec.source or 'the spec'} has no property, so nothing would be checked.")
    return spec


def _check(model: Any, spec: Any, id: str, **options: Any) -> None:
    from verishape.report.views import failure_text

    result = verishape.verify(model, spec, only=[id], **options)
    entry = result[id]
    for warning in (*result.warnings, *(f"{id}: {warning}" for warning in entry.warnings)):
        warnings.warn(warning, VerishapeWarning, stacklevel=1)
    if not result.passed:
        pytest.fail(failure_text(result), pytrace=False)
    if entry.gate != "passed":
        pytest.xfail(f"{entry.verdict}, " + (f"waived: {entry.waiver.reason}" if entry.waiver else "a warning only"))
