"""What a trained model's notes say of how it came about. They are its maker's word, and no part of its meaning."""

from verishape.geometry import Where, where_text
from verishape.model.model import Model

TRAINED_NOTE = "trained"  # the learner, its settings and seed, and the spec
REQUIREMENTS_NOTE = "requirements"  # for the text of each box that was placed for a spec, the ids of its properties


def box_key(where: Where) -> str:
    """What the notes call a box, wherever it stands in the model."""
    return where_text(where, brief=False)


def requirements_served(model: Model, where: Where) -> tuple[str, ...]:
    """The ids of the properties for which this box of the model was placed. Most boxes have none."""
    note = model.notes.get(REQUIREMENTS_NOTE)
    ids = note.get(box_key(where)) if isinstance(note, dict) else None
    return tuple(map(str, ids)) if isinstance(ids, list) else ()
