"""Running a command and measuring it."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    output: str
    cpu_seconds: float


def measure(
    *arguments: object, environment: dict[str, str] | None = None, python: Path | None = None
) -> Measured:
    """Run Python with these arguments, in a new process. Linux never reports a peak below the caller's memory."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        command = [str(python or sys.executable), *map(str, arguments)]
        process = subprocess.Popen(
            command, stdout=output, stderr=errors, env=os.environ | (environment or {})
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read()[-3000:]}")
        return Measured(
            seconds,
            usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
            output.read(),
            usage.ru_utime + usage.ru_stime,
        )


def machine() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    return f"{names[0].partition(': ')[2] if names else platform.processor()}, {os.cpu_count()} cores"
