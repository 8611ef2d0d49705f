"""`mavidh download`."""

import click


@click.command()
@click.argument("location", default="data", metavar="[data_dir=PATH]")
@click.option("--only", multiple=True, metavar="SOURCE", help="fetch this source alone")
def download(location: str, only: tuple[str, ...]) -> int:
    """Fetch the public data, by default into `data`. Run it again to resume."""
    if "=" in location and not location.startswith("data_dir="):
        raise click.UsageError(f"unknown setting {location.partition('=')[0]}")

    from mavidh.data.sources.download import download as download_sources

    print(download_sources(location.removeprefix("data_dir="), only=list(only)))
    return 0
