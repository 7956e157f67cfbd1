"""A spec saved by another editor means the same, or gets a message that names the cause."""

import unicodedata

import pytest

from verishape.errors import InputError
from verishape.model import Expert, Feature, Model
from verishape.spec import bind, load_spec

MODEL = Model(
    features=(Feature("Größe"), Feature("état", ("très usé", "neuf"))), classes=("ok", "défaut"), experts=(Expert(0.0),)
)
SPEC = """\
# Prüfung für 20 €
[domain]
"Größe" = { min = 0, max = 80.5, unit = "°C" }

[[property]]
id = "SR-1"
kind = "class"
where = '''
Größe > 70
and état == "très usé"'''
predict = "défaut"
"""
RESAVINGS = {
    "crlf": SPEC.replace("\n", "\r\n").encode(),
    "cr": SPEC.replace("\n", "\r").encode(),
    "mixed line ends": SPEC.replace("\n", "\r\n", 3).encode(),
    "notepad": SPEC.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last newline": SPEC.rstrip().encode(),
    "tabs": SPEC.replace(" = ", "\t=\t").encode(),
}


def bound(folder, content):
    (folder / "spec.toml").write_bytes(content)
    return bind(load_spec(folder / "spec.toml"), MODEL)


@pytest.mark.parametrize("way", RESAVINGS)
def test_the_same_meaning_on_the_same_lines(way, tmp_path):
    clean, again = bound(tmp_path, SPEC.encode()), bound(tmp_path, RESAVINGS[way])
    assert (again.claims, again.domain, again.units) == (clean.claims, clean.domain, {"Größe": "°C"})
    assert again.line(again.claims[0]) == 5
    assert (again.spec.digest == clean.spec.digest) == (way not in ("no last newline", "tabs"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPEC.replace('"SR-1"', "\u201cSR-1\u201d"), "line 6.*straight quotes"),
        (SPEC.replace("kind = ", "kind =\u00a0"), "line 7.*no-break"),
        (SPEC.replace("très usé", "très\u00a0usé"), ":8: .*encoded differently"),
        (unicodedata.normalize("NFD", SPEC), ":3: .*encoded differently"),
        (SPEC.replace("> 70", "> 70,5"), ":8: .*decimal point"),
        (SPEC.replace("80.5", "80,5"), "line 3"),
    ],
)
def test_what_a_word_processor_or_a_locale_changes(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        bound(tmp_path, text.encode())


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_toml_is_utf_8(encoding, tmp_path):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        bound(tmp_path, SPEC.encode(encoding))


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("property = [\n{A},\n\n# [[property]]\n{B}]", [2, 5]),
        ('[[property]]\nA\ntext = """\n[[property]]"""\n[domain]\n[[ "property" ]] # last\nB', [1, 8]),
    ],
)
def test_a_property_is_found_however_the_list_is_written(text, lines, tmp_path):
    joint = ", " if text.startswith("property") else "\n"
    for name in "AB":
        text = text.replace(name, joint.join([f'id = "{name.lower()}"', 'kind = "class"', 'predict = "ok"']))
    spec = bound(tmp_path, text.encode())
    assert list(map(spec.line, spec.claims)) == lines
