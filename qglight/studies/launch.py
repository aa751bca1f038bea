"""`qglight fit` in a process of its own."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_REFUSED, _PREFIX = 2, "qglight fit: "
_CHUNK = 1 << 16


class Ending(NamedTuple):
    """`complaint` is the message with which `fit` refused its input, if it did."""

    status: int
    complaint: str | None

    @classmethod
    def of(cls, status: int, output: str) -> "Ending":
        _, found, message = output.rpartition(_PREFIX)
        return cls(status, message.strip() if found and status == _REFUSED else None)


def launch(arguments: Sequence[str], defaults: Mapping[str, str]) -> Ending:
    """All its output goes to standard error. `defaults` are for environment variables that are not set."""
    command = [sys.executable, "-m", "qglight", "fit", *arguments]
    with subprocess.Popen(command, stdout=2, stderr=subprocess.PIPE, env={**defaults, **os.environ}) as fit:
        usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            output = _relay(fit)
            return Ending.of(fit.wait(), output)
        finally:  # a sweep that is stopped lets its trial save a checkpoint
            signal.signal(signal.SIGTERM, usual)
            fit.terminate()
            _relay(fit)


def _relay(process: subprocess.Popen[bytes]) -> str:
    """Pass on the process's standard error as it comes, and return the end of it."""
    assert process.stderr
    end = b""
    while chunk := os.read(process.stderr.fileno(), _CHUNK):
        sys.stderr.buffer.write(chunk)
        sys.stderr.buffer.flush()
        end = (end + chunk)[-_CHUNK:]
    return end.decode(errors="replace")
