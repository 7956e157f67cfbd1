"""What a user must know of an envelope before taking it into a spec."""

import math
from collections.abc import Iterator

import numpy as np

from verishape.envelope.fitting import CONFIDENCE, Envelope, rows_needed
from verishape.model.wording import counted, label_text, printable


def account_of(envelope: Envelope, labels: np.ndarray) -> Iterator[str]:
    """A few paragraphs. `labels` are those of the table's rows."""
    if not envelope.lines:
        yield "No envelope is proposed: no relation between features stands out from chance and holds on other rows."
        return
    yield (
        f"The envelope: {counted(len(envelope.lines), 'assumption')}, proposed from the data. A proof under an "
        "assumption covers less, as it says nothing of an input that breaks it. Review each line, and delete any that "
        "a real input may break, above all a rare and dangerous one."
    )
    shuffled = math.floor(100 * envelope.shuffled_share)
    yield (
        f"They shut out {shuffled}% of rows with shuffled columns, and {envelope.shut_out:,} of the "
        f"{counted(envelope.judging_rows, 'row')} that did not choose them. With {CONFIDENCE:.0%} confidence, they "
        f"shut out at most {math.ceil(1000 * envelope.bound) / 10:g}% of new rows that are drawn as these were. The "
        "domain's ranges may shut out more."
    )
    yield from _hardest_hit(envelope.inside, labels)
    if envelope.bound > envelope.outside:
        needed = 2 * rows_needed(envelope.outside)
        yield f"This table is too small to show a share of {100 * envelope.outside:g}%, which takes {needed:,} rows."


def _hardest_hit(inside: np.ndarray, labels: np.ndarray) -> Iterator[str]:
    """Failures often lie at the edge of the data, so an envelope may shut out just the rows that matter most."""
    if inside.all():
        return
    classes, of_row, counts = np.unique(labels, return_inverse=True, return_counts=True)
    lost = np.bincount(of_row[~inside], minlength=len(classes))
    worst = int(np.argmax(lost / counts))
    label, share = label_text(classes.tolist()[worst]), lost[worst] / counts[worst]
    yield printable(
        f"In the whole table they shut out {counted(int(lost.sum()), 'row')}. The label that loses the largest share "
        f"is {label}: {lost[worst]:,} of {counts[worst]:,} ({share:.1%})."
    )
