"""verishape beside Veritas on XGBoost models: box, monotonicity and robustness queries.

Veritas has no categorical splits or missing values, so text columns are coded as numbers. Converting the model and
preparing it once are left out for both tools; all else is counted.
"""

import argparse
import math
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import veritas
import xgboost
from box_peers import veritas_reaches
from timing import Timed, print_table, timed

import verishape as vs

SIZES = ((100, 4), (300, 6))
BOX_WIDTHS, BOXES = (0.1, 0.3, 1.0), 4  # half a box's side in standard deviations, and how many boxes of each width
RADII, ROWS = (0.02, 0.1), 50


@dataclass
class Subject:
    name: str
    table: pd.DataFrame
    numeric: list
    model: vs.Model
    trees: veritas.AddTree

    @cached_property
    def negated(self):
        return self.trees.negate_leaf_values()

    def box(self, row, width, names):
        """Text columns, and any that are not named, keep the row's value."""
        reach = self.table.std() * width * self.table.columns.isin(names)
        return {name: (float(row[name] - reach[name]), float(row[name] + reach[name])) for name in self.table}

    def intervals(self, box):
        return [veritas.Interval(low, math.nextafter(high, math.inf)) for low, high in box.values()]


def subjects(path):
    table = pd.read_csv(path)
    labels = pd.factorize(table.pop(table.columns[-1]), sort=True)[0]
    numeric = list(table.select_dtypes("number"))
    table = table.apply(lambda cells: cells if cells.name in numeric else pd.factorize(cells, sort=True)[0]).astype(
        float
    )
    for count, depth in SIZES:
        native = xgboost.XGBClassifier(n_estimators=count, max_depth=depth, learning_rate=0.1, n_jobs=1).fit(
            table, labels
        )
        yield Subject(
            f"{Path(path).stem} {count}x{depth}",
            table,
            numeric,
            vs.import_model(native),
            veritas.get_addtree(native, silent=True),
        )


def where(box):
    return " and ".join(f"{low!r} <= `{name}` <= {high!r}" for name, (low, high) in box.items())


def keeps_class(subject, box, side, limit):
    return veritas_reaches(subject.negated if side else subject.trees, 0.0, limit, subject.intervals(box))


def ensemble_of(trees):
    ensemble = veritas.AddTree(1, veritas.AddTreeType.REGR)
    for tree in trees:
        ensemble.add_tree(tree)
    return ensemble


def never_falls(subject, box, name, sign, limit):
    """Veritas cannot order two inputs, so it compares the two sides of each threshold, with the trees that use it."""
    column, deadline = subject.table.columns.get_loc(name), time.perf_counter() + limit
    inside = subject.trees.prune(subject.intervals(box))
    users = {}
    for tree in inside:
        for threshold in ensemble_of([tree]).get_splits().get(column, ()):
            users.setdefault(threshold, []).append(tree)
    for threshold, trees in sorted(users.items()):
        part = ensemble_of(trees)
        below, above = (
            part.prune(subject.intervals(box | {name: (at, at)}))
            for at in (math.nextafter(threshold, -math.inf), threshold)
        )
        fall = below.concat_negated(above) if sign > 0 else above.concat_negated(below)
        verdict = veritas_reaches(fall, 1e-4, max(deadline - time.perf_counter(), 1e-3))
        if verdict != "proved":
            return verdict
    return "proved"


def box_queries(subject, random, limit):
    rows = subject.table.sample(len(BOX_WIDTHS) * BOXES, random_state=random)
    for number, (side, (_, row)) in enumerate(zip(subject.model.predict(rows), rows.iterrows(), strict=True)):
        width = BOX_WIDTHS[number % len(BOX_WIDTHS)]
        box = subject.box(row, width, subject.table.columns)
        keys = {"id": f"class {number}, width {width}", "kind": "class", "where": where(box), "predict": int(side)}
        yield keys, (keeps_class, subject, box, side, limit)


def bound_queries(subject, random, limit):
    """Bounds on the score in a box that fixes three features, a little beyond what sampling finds there."""
    for number in range(BOXES):
        row, names = (
            subject.table.sample(1, random_state=random).iloc[0],
            random.choice(subject.numeric, 3, replace=False),
        )
        box = {name: (float(cells.min()), float(cells.max())) for name, cells in subject.table.items()}
        box |= {name: ends for name, ends in subject.box(row, 0.3, names).items() if name in names}
        samples = subject.table.sample(2000, random_state=random).clip(
            *(pd.Series({n: e[i] for n, e in box.items()}) for i in (0, 1)), axis=1
        )
        scores = subject.model.decision_function(samples)
        most = round(float(scores.max() + np.ptp(scores) * (0.25, 0.75)[number % 2]), 2)
        keys = {"id": f"score {number}", "kind": "score", "where": where(box), "max": most}
        yield keys, (veritas_reaches, subject.trees, most, limit, subject.intervals(box))


def monotone_queries(subject, random, limit):
    whole = {name: (float(cells.min()), float(cells.max())) for name, cells in subject.table.items()}
    for name in subject.numeric[:6]:
        row = subject.table.sample(1, random_state=random).iloc[0]
        for scope, box in (("everywhere", whole), ("locally", subject.box(row, 0.05, subject.numeric))):
            ends = subject.model.decision_function([row.to_dict() | {name: end} for end in box[name]])
            toward = int(ends[1] >= ends[0])
            keys = {"id": f"monotone in {name}, {scope}", "kind": "monotone", "where": where(box), "feature": name}
            yield (
                keys | {"toward": toward, "on": "score"},
                (never_falls, subject, box, name, 1 if toward else -1, limit),
            )


def verishape_times(subject, spec, limit):
    """With each query's counterexample, failing region or margin. A first query of no interest prepares the model."""
    row = subject.table.iloc[0]
    first = {"kind": "monotone", "feature": subject.numeric[0], "toward": 1, "on": "score"}
    preparing = vs.Property(id="preparing", where=where(subject.box(row, 0.05, subject.numeric)), **first)
    bound = vs.Property(id="bound", kind="score", where=preparing.where, max=1e6)
    result = vs.verify(subject.model, vs.Spec([preparing, bound, *spec.properties]), timeout=limit)
    print(f"{subject.name}: prepared in {result.run.seconds['preparing'] + result.run.seconds['bound']:.2f} s")
    return [Timed(f"{subject.name}/{p.id}", str(p.verdict), result.run.seconds[p.id]) for p in result.properties[2:]]


def robust_times(subject, random, limit):
    """A query is a row. verishape takes all rows of a radius at once, so they share its time."""
    rows, own, peer = subject.table.sample(ROWS, random_state=random), [], []
    radii = [(subject.table[subject.numeric].std() * radius).to_dict() for radius in RADII]
    spec = vs.Spec([{"id": str(r), "kind": "robust", "radius": radius} for r, radius in zip(RADII, radii, strict=True)])
    result = vs.verify(subject.model, spec, rows, timeout=limit * ROWS)
    each = sum(result.run.seconds.values()) / ROWS / len(RADII)
    for radius, entry in zip(RADII, result.properties, strict=True):
        for verdict, side, (index, row) in zip(
            entry.robustness.rows, subject.model.predict(rows), rows.iterrows(), strict=True
        ):
            query, box = f"{subject.name}/row {index}, radius {radius}", subject.box(row, radius, subject.numeric)
            own.append(Timed(query, verdict.verdict.replace("certified", "proved"), each))
            peer.append(timed(query, keeps_class, subject, box, side, limit))
    return own, peer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", help="CSV files, each with its label last")
    parser.add_argument("--limit", type=float, default=10, help="seconds for each query")
    arguments = parser.parse_args()
    groups = {kind: {"verishape": [], "Veritas": []} for kind in ("box", "monotone", "robust")}
    for subject in (subject for path in arguments.tables for subject in subjects(path)):
        random = np.random.RandomState(0)
        for kind, makers in (("box", (box_queries, bound_queries)), ("monotone", (monotone_queries,))):
            queries = [query for make in makers for query in make(subject, random, arguments.limit)]
            spec = vs.Spec([keys for keys, _ in queries])
            groups[kind]["verishape"] += verishape_times(subject, spec, arguments.limit)
            groups[kind]["Veritas"] += [timed(f"{subject.name}/{keys['id']}", *call) for keys, call in queries]
        for tool, entries in zip(groups["robust"], robust_times(subject, random, arguments.limit), strict=True):
            groups["robust"][tool] += entries
    groups["all"] = {tool: [entry for group in groups.values() for entry in group[tool]] for tool in groups["box"]}
    truth = {entry.query: entry.verdict for entry in groups["all"]["verishape"] if entry.verdict != "unknown"}
    for kind, results in groups.items():
        print(f"\n{kind}")
        print_table(results, truth)
    print_losses(*groups["all"].values())


def print_losses(own, peer):
    pairs = list(zip(own, peer, strict=True))
    slower = [(a, b) for a, b in pairs if b.verdict != "unknown" and (a.seconds > b.seconds or a.verdict != b.verdict)]
    print(
        f"\nVeritas is faster on {len(slower)} of {len(pairs)} queries, and by more than 20 ms on "
        f"{sum(a.seconds > b.seconds + 0.02 for a, b in slower)}. Those by most, and all that it alone decides:"
    )
    slower.sort(key=lambda pair: (pair[0].verdict == pair[1].verdict, pair[1].seconds - pair[0].seconds))
    for a, b in [*slower[:12], *((a, b) for a, b in pairs if a.verdict == b.verdict == "unknown")]:
        print(f"| {a.query} | {a.verdict}, {a.seconds:.3f} s | {b.verdict}, {b.seconds:.3f} s |")


if __name__ == "__main__":
    main()
