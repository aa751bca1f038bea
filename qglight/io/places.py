"""Where qglight keeps things between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path


def quiz_folder() -> Path:
    """On Linux, qglight/quizzes in $XDG_DATA_HOME or ~/.local/share."""
    return user_data_path("qglight", appauthor=False) / "quizzes"


def cache_folder() -> Path:
    """$QGLIGHT_CACHE, or the platform's own place: on Linux, qglight/ in $XDG_CACHE_HOME or ~/.cache."""
    return Path(os.environ.get("QGLIGHT_CACHE") or user_cache_path("qglight", appauthor=False)).expanduser()
