"""Running a function under Hydra, with its errors as plain messages."""

import argparse
import logging
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import mavidh
from mavidh.cli.quiet import quieten_libraries
from mavidh.cli.signals import exit_on_signals
from mavidh.errors import MavidhError

_PACKAGE = Path(mavidh.__file__).parent
# A wheel has `conf/` inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
_PATH_SETTING = re.compile(
    r"(\+*(?:\w+_dir|start_from|take\.\w+|task\.scale|data\.also_(?:train|report)\.[\w-]+"
    r"|[\w.]+\.(?:csv|images|masks|opacities|patients|weights)))=(?!null$|['\"{])(.+)"
)
_PLAIN_PATH = re.compile(r"(?!(true|false|null|inf|nan)$)(\.*/|[a-z])[\w./:@-]*", re.ASCII | re.IGNORECASE)


def run_with_hydra(task: Callable[[Any], Any], command: str, arguments: list[str]) -> None:
    try:
        import hydra
        from hydra.errors import HydraException
        from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
    except ModuleNotFoundError as error:
        raise MavidhError(
            f"`mavidh {command}` needs the training libraries: install the extra `train`."
        ) from error

    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, where Hydra would print and exit
    given, sys.argv = sys.argv, [f"mavidh {command}"]
    mistakes: list[Exception] = []

    def guarded(cfg: Any) -> Exception | None:
        """Gives what the user can mend, to which Hydra would add lines of its own if it were raised."""
        from hydra.core.hydra_config import HydraConfig

        quieten_libraries()  # a launcher may have brought this to another process
        from mavidh.stages.hydra_config import read_settings

        composed = HydraConfig.get()
        try:
            task(read_settings(cfg, choices=composed.runtime.choices, overrides=composed.overrides.task))
        except (MavidhError, OSError, OmegaConfBaseException) as error:
            mistakes.append(error)
            return error
        return None

    try:
        # argparse refuses help that is not a string, which one of Hydra's flags has.
        with exit_on_signals(), patch.object(argparse.ArgumentParser, "_check_help"):
            sys.argv += _for_hydra(arguments, command)
            hydra.main(str(CONF), "config", version_base="1.3")(guarded)()
        if mistakes:
            raise mistakes[0]
    except (HydraException, OmegaConfBaseException) as error:
        if missing := re.search(r"Missing mandatory value: (\S+)", str(error)):
            key = error.full_key if isinstance(error, MissingMandatoryValue) else missing[1]
            raise MavidhError(f"A setting is missing: give {key}=..., or try experiment=demo.") from error
        raise MavidhError(
            " ".join(re.split(r"\n\s*(?:Config search|full_key)", str(error))[0].split())
        ) from error
    finally:
        sys.argv = given


def _for_hydra(arguments: list[str], command: str) -> list[str]:
    """Hydra's parser takes overrides only if no flag comes between them."""
    from hydra._internal.utils import get_args_parser

    from mavidh.tracking.migrations import migrate_override

    parsed, unknown = get_args_parser().parse_known_intermixed_args(arguments)
    if unknown:
        raise MavidhError(f"unrecognized arguments: {' '.join(unknown)} (see `mavidh {command} --help`)")
    overrides = [_task_file(migrate_override(override)) for override in parsed.overrides]
    sweeps = parsed.multirun or any(override.startswith("sweep=") for override in overrides)
    overrides = [_quote_paths(override, sweeps=sweeps) for override in overrides]
    _check_options(overrides)
    if parsed.info:  # Hydra prints it through its log
        logging.disable(logging.NOTSET)
    flags = [each for each in arguments if each not in parsed.overrides]
    return [*overrides, f"++hydra.sweeper.command={command}", *flags]


def _check_options(overrides: list[str]) -> None:
    """Hydra meets `masks=null` with a bare ValueError that does not name the group."""
    from hydra.core.override_parser.overrides_parser import OverridesParser

    for override in OverridesParser.create().parse_overrides(overrides):
        group = override.key_or_group
        options = sorted(file.stem for file in (CONF / group).glob("*.yaml"))
        if (
            not (options or group.startswith("hydra/"))
            or override.is_delete()
            or override.is_interval_sweep()
        ):
            continue
        values = override.sweep_iterator() if override.is_choice_sweep() else [override.value()]
        if any(value is None or isinstance(value, int | float) for value in values):
            known = f" {group} takes {', '.join(options)}." if options else ""
            raise MavidhError(f"{override.input_line} names no option.{known}")


def _task_file(argument: str) -> str:
    """`task=FILE.yaml` names a scale's file, and not one of the group's options."""
    return re.sub(r"^task=(?=.+\.ya?ml(,|$))", "task.scale=", argument)


def _quote_paths(argument: str, *, sweeps: bool) -> str:
    """Hydra's grammar has no room for the brackets, commas and accents of real paths.

    Where the command `sweeps`, commas part the values, unless the whole text names something on the disk.
    """
    if not (setting := _PATH_SETTING.fullmatch(argument)):
        return argument
    key, text = setting.groups()
    values = text.split(",") if sweeps and not Path(text).exists() else [text]
    return f"{key}={','.join(map(_quoted, values))}"


def _quoted(path: str) -> str:
    from hydra.core.override_parser.types import Quote, QuotedString

    is_plain = path == "null" or _PLAIN_PATH.fullmatch(path)
    return path if is_plain else QuotedString(path, Quote.single).with_quotes()
