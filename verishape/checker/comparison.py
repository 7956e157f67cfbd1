"""The folder that `diff --proofs` writes, and whether what its record says of the two models stands."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from verishape.checker.certificates import Certificate, certificate_name, load_certificate, values_digest
from verishape.checker.folder import Checked, attempt
from verishape.checker.proofs import NoEvidence
from verishape.checker.record import agrees
from verishape.checker.verdicts import check_all, require
from verishape.claims.changed_rows import ChangedRows
from verishape.claims.model_pairs import ModelPair
from verishape.errors import InputError
from verishape.model import Rows, load_model
from verishape.model.validation import validate_condition
from verishape.model.wording import counted, label_text
from verishape.result import Result
from verishape.result.diff import Direction, differences
from verishape.result.record import load_as_saved

KIND = "comparison"
MODEL_FILES = ("old.json", "new.json")
COMPARISON_FILES = (*MODEL_FILES, "spec.toml", "result.json", "proofs/[0-9]*.json")


def comparison_files(pair: ModelPair, result: Result, certificates: Sequence[Certificate]) -> dict[str, bytes]:
    """There is a certificate for each direction."""
    files = {name: model.to_json().encode() for name, model in zip(MODEL_FILES, pair.given, strict=True)}
    files |= {certificate_name(index): msgspec.json.encode(each) for index, each in enumerate(certificates)}
    return files | {"spec.toml": pair.bound.spec.to_toml().encode(), "result.json": result.to_json().encode()}


class ComparisonFolder:
    """Read, but not yet trusted."""

    def __init__(self, path: Path) -> None:
        self.path, self.result = path, load_as_saved(path / "result.json")
        if self.result.diff is None:
            raise InputError(f"{path / 'result.json'}: this is no comparison of two models.")
        old, new = (load_model(path / name) for name in MODEL_FILES)
        self.diff, self.pair = self.result.diff, ModelPair(old, new, path / "spec.toml")

    def check(self) -> list[Checked]:
        """An entry for each direction, or one for the record as a whole if that fails."""
        if not (whole := attempt(self._require_whole_record)).stands:
            return [whole]
        return [
            attempt(partial(self._check_direction, index, each), f"{label_text(each.old)} to {label_text(each.new)}")
            for index, each in enumerate(self.diff.directions)
        ]

    def check_counts(self, data: Rows) -> str:
        """`data` is the user's table, encoded for `pair.first`."""
        inputs, diff, pair = self.result.inputs, self.diff, self.pair
        is_same = data.digest == inputs.data if inputs.data else values_digest(data) == inputs.data_values
        require(is_same, "its digest is not the recorded one")
        rows = ChangedRows(pair, pair.shared_rows(data))
        require(diff.directions == tuple(map(rows.counted, pair.switches, diff.directions)), "it gives other counts")
        columns = list(dict.fromkeys(group.column for group in diff.groups))
        require(diff.groups == rows.groups(columns), "it gives other counts by group")
        return f"the counts of rows, from {data.name}"

    def _require_whole_record(self) -> None:
        result, diff, pair, (old, new) = self.result, self.diff, self.pair, self.pair.given
        recorded = (diff.old_model, result.inputs.model, result.inputs.spec)
        same = recorded == (old.digest, new.digest, pair.bound.spec.digest)
        require(same, "the result is about other models or another spec than the folder holds")
        due = [(old.classes[before], new.classes[pair.in_new[after]]) for before, after in pair.switches]
        require([(each.old, each.new) for each in diff.directions] == due, "it does not have each direction once")
        others = (result.properties, result.tests, result.coverage, result.audit)
        require(others == (None,) * 4, "a comparison of models holds no other results")
        follows = result.verdict == diff.verdict and result.saved_exit_status in (None, result.exit_status)
        require(follows, "the verdict or the exit status does not follow from the directions")
        require(agrees(diff, replace(diff, **differences(old, new))), "the models have other features or cut-offs")
        for warning in pair.warnings():
            require(warning in result.warnings, f"the result lacks the warning that {warning}")

    def _check_direction(self, index: int, direction: Direction) -> str:
        pair, switch, boxes = self.pair, self.pair.switches[index], [region.where for region in direction.regions]
        features = {feature.name: feature for feature in pair.old.features}
        for name, condition in (side for box in boxes for side in box.items()):
            validate_condition(name, condition, features)
        certificate = load_certificate(self.path / certificate_name(index))
        for number, region in enumerate(direction.regions):
            require(pair.replays(switch, region.example), f"the example of region {number + 1} does not replay")
            is_inside = all(side.holds(region.example[name]) for name, side in region.where.items())
            require(is_inside, f"region {number + 1} does not hold its example")
            if number in certificate.regions:
                check_all(pair.exceptions_in(switch, region.where), certificate.regions[number])
            elif not pair.changes_plainly_in(switch, region.where):
                raise NoEvidence(f"the folder holds no proof that every input of region {number + 1} changes")
        if direction.complete and (queries := pair.changes(switch, boxes)):
            if not certificate.proofs:
                raise NoEvidence("the folder holds no proof that there is no other change")
            check_all(queries, certificate.proofs)
        if not boxes:
            return "no input changes so" if direction.complete else "nothing is claimed"
        return f"every input of {counted(len(boxes), 'region')} changes so{', and no other' * direction.complete}"
