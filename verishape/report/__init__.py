"""Renders a result for people and for CI systems, and decides nothing. Start reading at `blocks`."""
