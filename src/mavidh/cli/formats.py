"""`--format`, for the commands that print a table."""

import click

from mavidh.text_table import FORMATS

DATA_FORMATS = ("csv", "json")
format_option = click.option(
    "--format", "form", type=click.Choice(FORMATS), default="text", help="of standard output"
)
