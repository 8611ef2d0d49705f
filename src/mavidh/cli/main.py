"""The `mavidh` command."""

import argparse
import os
import sys
import textwrap
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from mavidh import __version__
from mavidh.blame import print_traceback_if_verbose, traceback_hint
from mavidh.cli.quiet import quieten_libraries
from mavidh.errors import MavidhError, redact

# Each command's module is imported only when it is asked for, and has a `main(command, arguments)`.
COMMANDS = {
    "demo": ("demo", "do the whole job on phantoms, with no download"),
    "run": ("training", "run every stage, from images to a registered model"),
    "check": ("training", "list every problem in the data"),
    "prepare": ("training", "check the data, remove leaks and split it by patient"),
    "train-segmenter": ("training", "train the lung segmenter"),
    "extract": ("training", "compute the training films' features"),
    "fit": ("training", "cross-validate and fit the scorer, as a new run"),
    "evaluate": ("training", "score the validation cohort with a run's model"),
    "register": ("training", "make a run's model the candidate"),
    "rerun": ("rerun", "repeat a run from its logged config"),
    "compare": ("compare", "compare runs or versions on the same films"),
    "stage": ("stage", "run one stage of dvc.yaml, as `dvc repro` does"),
    "ui": ("ui", "start a light MLflow UI"),
    "models": ("registry", "list the registered versions"),
    "promote": ("registry", "make a version the champion, if it passes the gate"),
    "rollback": ("registry", "restore the previous champion"),
    "serve": ("serve", "serve the champion, and follow it"),
    "drift": ("drift", "compare new films with the training cohort"),
    "download": ("download", "fetch the public data"),
    "score": ("score", "score files and folders"),
}
FAILED = 2
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise MavidhError(f"{message} (see `{self.prog} --help`)")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        "mavidh",
        description="Train, track, register and serve COVID-19 severity scores. For research only.",
        epilog="commands:\n" + "\n".join(f"  {name:17}{text}" for name, (_, text) in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"mavidh {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those below")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="see `mavidh COMMAND --help`")
    sys.excepthook = lambda *error: sys.stderr.write(redact("".join(traceback.format_exception(*error))))
    try:
        parsed = parser.parse_args(arguments)
        quieten_libraries()
        return import_module(f"mavidh.cli.{COMMANDS[parsed.command][0]}").main(
            parsed.command, parsed.arguments
        )
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if (message := _explain(error)) is None:
            sys.excepthook(*sys.exc_info())  # Python itself would exit with 1, which commands give a meaning
            return FAILED
        print_traceback_if_verbose(error)
        print(f"mavidh: {redact(message)}{traceback_hint(error)}", file=sys.stderr)
        return FAILED


def _explain(error: Exception) -> str | None:
    """None for a fault in the code, which deserves its traceback."""
    if isinstance(error, MavidhError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. OMP_NUM_THREADS=1 works on one film at a time."
    if isinstance(error, ModuleNotFoundError) and not str(error.name).startswith("mavidh"):
        return f"This command needs {error.name}: install the extra `train`, with `pip install '.[train]'`."
    if type(error).__module__.partition(".")[0] in ("mlflow", "sqlalchemy", "sqlite3"):
        return "MLflow: " + textwrap.shorten(redact(str(error)).partition("[SQL:")[0], 400)
    return None
