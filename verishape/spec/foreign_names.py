"""Names in a spec that the model lacks, so that one policy can serve many models.

Such a name in `[domain]` is an input that the model ignores. If a claim on inputs uses it, the model is given one more
feature, which no term reads. A `rate` or `covered` claim may name any column of the table.
"""

import re
from collections.abc import Iterable, Iterator
from unicodedata import normalize

from lark import Tree

from verishape.errors import InputError, suggestion
from verishape.expressions.reading import unquoted
from verishape.expressions.syntax import parse
from verishape.model import OTHER, Feature, Model, category_text
from verishape.spec.file import Spec
from verishape.spec.kinds import KINDS
from verishape.spec.kinds.rate import grouped_by
from verishape.spec.reader import TRUTHS, text_of
from verishape.spec.schema import Limits, Property


def ignored_names(spec: Spec, model: Model) -> tuple[str, ...]:
    """The names in `[domain]` that are neither features nor formulas."""
    known = [*model.positions, *model.formulas, *spec.document.define]
    ignored = tuple(name for name in spec.document.domain if name not in known)
    spellings = {_folded(name): name for name in model.positions} if ignored else {}
    for name in ignored:
        if meant := spellings.get(_folded(name)):
            raise spec.error(("domain", name), f"the model has no feature {name!r}. {suggestion(name, [meant])}")
    return ignored


def ignored_features(spec: Spec, ignored: tuple[str, ...]) -> tuple[Feature, ...]:
    """Those ignored inputs that something other than a count of rows speaks of."""
    if not ignored:
        return ()
    document = spec.document
    on_inputs = [prop for prop in spec.properties if not KINDS[prop.kind].COUNTS_ROWS]
    texts = [*document.assume, *document.define.values(), *(gap.where for gap in document.coverage.accept)]
    trees = list(_parsed([*texts, *(prop.where for prop in on_inputs)]))
    used = {name for tree in trees for name in _names(tree)}
    used.update(name for prop in on_inputs for name in (prop.feature, *prop.features, *prop.radius) if name)
    return tuple(_feature(name, document.domain[name], trees) for name in ignored if name in used)


def table_columns(spec: Spec, model: Model, prop: Property) -> tuple[str, ...]:
    """The names in a `rate` or `covered` property that only a table can have."""
    if not KINDS[prop.kind].COUNTS_ROWS:
        return ()
    names = [*(name for tree in _parsed([prop.where]) for name in _names(tree)), *grouped_by(prop)]
    known = {*model.positions, *model.formulas, *spec.document.define, *TRUTHS}
    return tuple(name for name in dict.fromkeys(names) if name not in known)


def named_categories(spec: Spec, name: str) -> tuple[str, ...]:
    """The categories of a feature that the domain, the assumptions and the definitions speak of."""
    document = spec.document
    trees = list(_parsed([*document.assume, *document.define.values()]))
    return _categories(name, document.domain.get(name, Limits()), trees)


def _feature(name: str, limits: Limits, trees: list[Tree]) -> Feature:
    listed = _categories(name, limits, trees)
    return Feature(name, tuple(dict.fromkeys([*listed, *([] if limits.values else [OTHER])])) if listed else None)


def _categories(name: str, limits: Limits, trees: list[Tree]) -> tuple[str, ...]:
    """Those that the domain lists, and the texts with which an expression compares the feature."""
    listed = [str(category_text(value)) for value in (*(limits.values or ()), *(limits.order or ()))]
    for tree in trees:
        for test in tree.find_pred(lambda node: node.data in ("comparison", "member", "non_member")):
            if name in _names(test):
                listed += [text_of(str(node.children[0])) for node in test.find_data("text")]
    return tuple(dict.fromkeys(listed))


def _parsed(texts: Iterable[str | None]) -> Iterator[Tree]:
    for text in filter(None, texts):
        try:
            yield parse(text)
        except InputError:  # it is reported, with its line, when the expression is read
            continue


def _names(tree: Tree) -> list[str]:
    return [unquoted(node.children[0]) for node in tree.find_data("name")]


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", normalize("NFKC", name).casefold())
