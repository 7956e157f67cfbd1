"""The flags that say how to read a table, shared by every command that reads one."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from verishape.tables import ReadOptions

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_OPTIONS = (
    click.option("--drop", multiple=True, metavar="COLUMNS", help="Columns to leave out, by name or number: a,b,7."),
    click.option("--id", "ids", multiple=True, metavar="COLUMNS", help="Columns to keep beside predictions only."),
    click.option("--categorical", multiple=True, metavar="COLUMNS", help="Columns whose values are categories."),
    click.option("--missing", multiple=True, metavar="[COLUMN=]TEXT", help="Marks a missing value, such as -1."),
    click.option(
        "--not-missing", multiple=True, metavar="TEXT", help="A usual marker, such as NA, that is a category."
    ),
    click.option("--unseen-as-missing", is_flag=True, help="Take a category that the model does not know as missing."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns (column_1, ... if not)."),
    click.option("--separator", metavar="CHARACTER", help="What stands between cells, if it is not found."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the cells leave it open."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1252, if it is not found."),
    click.option("--sheet", metavar="NAME", help="The Excel sheet to read, if not the first with the columns."),
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the table-reading flags to a command, which gets them as the keyword `reading`."""

    @functools.wraps(command)
    def with_reading(*args: Any, **flags: Any) -> Any:
        given = {field.name: flags.pop(field.name) for field in dataclasses.fields(ReadOptions)}
        given["separator"] = _SEPARATOR_NAMES.get(given["separator"], given["separator"])
        return command(*args, reading=ReadOptions(**given), **flags)

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_OPTIONS), with_reading)


def say_how_read(name: str, notes: Sequence[str]) -> None:
    """Account for a table's rows on standard error, which leaves standard output to the command's result."""
    if notes:
        click.echo(f"Read {name}: {'; '.join(notes)}.", err=True)
