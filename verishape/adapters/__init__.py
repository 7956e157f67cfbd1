"""Other libraries' models as a `Model`. No such library loads until one of its models turns up.

An import has three stages. A reader (`readers/`) describes the *native* model as scores over the columns of a matrix,
and each column as steps from one raw feature. `assembly` restates those scores on the raw features. `self_test` then
holds the result against the library's own predictions. Nothing is guessed: what a model does not record comes from the
user's `hints`, is refused, or is stored in the model as an assumption.
"""

from verishape.adapters.importing import as_model, import_model

__all__ = ["as_model", "import_model"]
