"""The `qglight` command. Each subcommand is a module here, imported only when it is run."""

import argparse
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from qglight import __version__
from qglight.errors import InputError

COMMANDS = {
    "generate": "write questions for given answers",
    "harvest": "make question-answer pairs or a quiz from documents",
    "serve": "open a page to make and review quizzes, and a JSON API",
    "judge": "say how sound each question is, with no reference",
    "fit": "train or fine-tune a model",
    "fit-judge": "train a judge of your own on labelled questions",
    "test": "score a run's best model, and write its report",
    "score": "score any system's questions against references",
    "heads": "list the installed heads",
    "sweep": "run a W&B sweep file, without an account",
    "compare": "compare tested runs, with intervals",
    "rate": "rate systems' questions blind: draw a sheet, then tally it",
    "export": "copy a run's model into a small folder of its own",
    "zhou": "rebuild the rows of Zhou et al. 2017 in SQuAD's own text",
}


class Parser(argparse.ArgumentParser):
    """A subcommand's parser. A mistake gets one line, not the whole usage."""

    def __init__(self, command: str) -> None:
        super().__init__(
            f"qglight {command}",
            description=f"{COMMANDS[command][0].upper()}{COMMANDS[command][1:]}.",
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    listing = "\n".join(f"  {name:<11}{purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "qglight",
        usage="qglight COMMAND [options]",
        description=f"Given a text and an answer in it, write the question.\n\ncommands:\n{listing}",
        epilog="`qglight COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=__version__)
    command = parser.parse_args(arguments[:1] or ["--help"]).command

    _log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would have a code page
    try:
        return import_module(f"qglight.cli.{command.replace('-', '_')}").main(arguments[1:]) or 0
    except BrokenPipeError:  # as in `qglight ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        message = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        )
        print(f"qglight {command}: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _log_to_stderr() -> None:
    """Of several training processes, only the first tells of progress."""
    log = logging.getLogger("qglight")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO if os.environ.get("LOCAL_RANK", "0") == "0" else logging.ERROR)
    log.propagate = False
    warnings.formatwarning = lambda message, *args, **kwargs: f"Warning: {message}\n"
