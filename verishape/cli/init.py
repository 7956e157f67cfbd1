"""`verishape init`: a starter spec from a table."""

import os

import click

from verishape.cli.reading import reading_options, say_how_read
from verishape.errors import InputError
from verishape.files import refuse_overwriting, write_atomically
from verishape.spec.starter import starter_spec
from verishape.tables import ReadOptions, read_table


@click.command()
@click.argument("data", metavar="DATA")
@click.option("--target", required=True, metavar="COLUMN", help="The label column, by name or number, or 'last'.")
@click.option("-o", "--output", metavar="FILE", help="Write the spec here, not to standard output.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@reading_options
def command(data: str, target: str, output: str | None, force: bool, reading: ReadOptions) -> int:
    """Write a commented spec with DATA's domain and example properties. Give the reading flags that you train with."""
    if output:
        refuse_overwriting(output, data)
        if os.path.isfile(output) and os.path.getsize(output) and not force:
            raise InputError(f"{output}: this file exists. Give -o another name, or pass --force to replace it.")
    table = read_table(data, reading, target=target)
    say_how_read(table.source.name, table.notes)
    columns = {feature: values[table.labelled] for feature, values in table.columns.items()}
    text = starter_spec(columns, table.labels, source=table.source.name, unsuitable=table.unsuitable)
    if output:
        write_atomically(output, text)
        click.echo(f"Wrote {output}. Edit it, or run it as it is: verishape verify MODEL {output}")
    else:
        click.echo(text.encode(), nl=False)
    return 0
