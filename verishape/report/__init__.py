"""Renderings of a result. They read the record, and decide nothing."""
