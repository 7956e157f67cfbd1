"""Other libraries' models as a `Model`. No such library loads until one of its models turns up."""

from verishape.adapters.importing import as_model, import_model

__all__ = ["as_model", "import_model"]
