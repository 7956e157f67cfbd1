"""`verishape demo`: the whole story on scikit-learn's breast cancer table."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

import verishape as vs
from verishape.auditing.run import audit_folder
from verishape.cli.options import echo_wrapped, paint
from verishape.errors import InternalError
from verishape.files import write_atomically
from verishape.model.describe import describe, size_text
from verishape.report.views import result_text

TARGET = "diagnosis"
SPEC = "specs/breast_cancer.toml"


@click.command()
@click.option("-o", "--output", default="verishape-demo", show_default=True, metavar="DIR", help="For the results.")
def command(output: str) -> int:
    """Train both models on a bundled table, refute a spec, retrain under it, prove it, audit it and export it."""
    package = Path(vs.__file__).parent
    spec = vs.load_spec(package / SPEC if (package / SPEC).exists() else package.parent / SPEC)  # a wheel has a copy
    audit = Path(output, "breast-cancer")
    audit_folder(audit, spec.source)
    train, holdout = _tables()
    X, y = train.drop(columns=TARGET), train[TARGET]
    click.echo(
        f"The breast cancer table: {len(train)} rows to train on, {len(holdout)} held out, {X.shape[1]} features."
    )
    learners = {
        "a shape composition": vs.ShapeClassifier(max_shapes=8, class_weight="balanced"),
        "a local ensemble": vs.LocalEnsembleClassifier(preferred_class="malignant"),
    }
    for name, learner in learners.items():
        _heading(f"Train {name}, and verify it against {SPEC}")
        _report(learner.fit(X, y), holdout)
        echo_wrapped(result_text(vs.verify(learner, spec, train, holdout=holdout), paint))
        _heading("Retrain it under the spec, and verify again")
        _report(learner.set_params(spec=spec).fit(X, y), holdout)
        lines = result_text(vs.verify(learner, spec, train, holdout=holdout), paint).split("\n")
        click.echo("\n".join(line for line in lines if not line.startswith(" ")))  # the verdicts alone
    model = learners["a shape composition"].model_
    _heading("The shape composition that was proved")
    click.echo(describe(model))
    _heading("Audit it, and re-check its proofs without a solver")
    with TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("train.csv", "holdout.csv")]
        for path, table in zip(paths, (train, holdout), strict=True):
            write_atomically(path, table.to_csv(index=False))
        vs.audit(model, spec, paths[0], holdout=paths[1], output=audit)
    if not (checked := vs.check(audit)):
        raise InternalError(f"the checker rejects the demo's own audit:\n{checked}")
    click.echo(f"Every recorded verdict stands. Open {audit / 'report.html'}")
    _heading("Export it as C, with the spec's domain as a guard")
    exported = vs.export(model, spec, train, holdout=holdout, folder=Path(output, "breast-cancer-c"))
    echo_wrapped(exported.summary)
    return 0


def _tables() -> list[Any]:
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import train_test_split

    bundle = load_breast_cancer(as_frame=True)
    table = bundle.data.filter(like="worst").rename(columns=lambda name: name.removeprefix("worst ").replace(" ", "_"))
    table[TARGET] = bundle.target_names[bundle.target]
    return train_test_split(table, test_size=0.25, stratify=table[TARGET], random_state=0)


def _heading(text: str) -> None:
    click.echo("\n" + click.style(f"== {text}", bold=True))


def _report(learner: Any, holdout: Any) -> None:
    right = learner.predict(holdout.drop(columns=TARGET)) == holdout[TARGET]
    found = right.groupby(holdout[TARGET]).agg(["sum", "count"])
    shares = " and ".join(f"{hits} of {rows} {label}" for label, hits, rows in found.itertuples())
    click.echo(f"{size_text(learner.model_).capitalize()}. Held out, it is right on {shares} rows.\n")
