"""`mavidh download`."""

from mavidh.cli.main import Parser


def main(command: str, arguments: list[str]) -> int:
    parser = Parser("mavidh download", description="Fetch the public data by git. Run it again to resume.")
    parser.add_argument("folder", nargs="?", default="data", metavar="data_dir=PATH", help="default: data")
    parser.add_argument(
        "--only", action="append", default=[], metavar="SOURCE", help="fetch this source alone"
    )
    options = parser.parse_args(arguments)
    if "=" in (folder := options.folder.removeprefix("data_dir=")) and folder == options.folder:
        parser.error(f"unknown setting {folder.partition('=')[0]}")

    from mavidh.data.sources.download import download

    print(download(folder, only=options.only))
    return 0
