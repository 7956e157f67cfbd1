"""`verishape init`: a starter spec from a table."""

import os

import click

from verishape.cli.reading import reading_options, say_how_read
from verishape.envelope import OUTSIDE, account_of, fit_envelope
from verishape.errors import InputError
from verishape.files import refuse_overwriting, write_atomically
from verishape.spec.starter import starter_spec
from verishape.tables import ReadOptions, read_table


@click.command()
@click.argument("data", metavar="DATA")
@click.option("--target", required=True, metavar="COLUMN", help="The label column, by name or number, or 'last'.")
@click.option("--envelope", is_flag=True, help="Propose assumptions that fence in where the rows lie.")
@click.option(
    "--outside",
    type=float,
    metavar="SHARE",
    help=f"The most that the envelope may shut out of new rows.  [default: {OUTSIDE}]",
)
@click.option("-o", "--output", metavar="FILE", help="Write the spec here, not to standard output.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@reading_options
def command(
    data: str, target: str, envelope: bool, outside: float | None, output: str | None, force: bool, reading: ReadOptions
) -> int:
    """Write a commented spec with DATA's domain and example properties. Give the reading flags that you train with."""
    if outside is not None and not 0 < outside < 1:
        raise InputError(f"--outside is a share of the rows, above 0 and below 1, such as {OUTSIDE}, not {outside:g}.")
    if outside is not None and not envelope:
        raise InputError("--outside is the share of rows that an envelope may shut out, so it needs --envelope.")
    if output:
        refuse_overwriting(output, data)
        if os.path.isfile(output) and os.path.getsize(output) and not force:
            raise InputError(f"{output}: this file exists. Give -o another name, or pass --force to replace it.")
    table = read_table(data, reading, target=target)
    say_how_read(table.source.name, table.notes)
    columns = {feature: values[table.labelled] for feature, values in table.columns.items()}
    lines: tuple[str, ...] = ()
    remarks: list[str] = []
    if envelope:
        sound = {feature: values for feature, values in columns.items() if feature.name not in table.unsuitable}
        fitted = fit_envelope(sound, outside=OUTSIDE if outside is None else outside)
        lines, remarks = fitted.lines, list(account_of(fitted, table.labels))
        click.echo("\n".join(remarks), err=True)
    text = starter_spec(
        columns, table.labels, source=table.source.name, unsuitable=table.unsuitable, assume=lines, remarks=remarks
    )
    if output:
        write_atomically(output, text)
        click.echo(f"Wrote {output}. Edit it, or run it as it is: verishape verify MODEL {output}")
    else:
        click.echo(text.encode(), nl=False)
    return 0
