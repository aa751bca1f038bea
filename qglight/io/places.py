"""Where qglight keeps things between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """$QGLIGHT_CACHE, or the platform's own place: on Linux, qglight/ in $XDG_CACHE_HOME or ~/.cache."""
    return Path(os.environ.get("QGLIGHT_CACHE") or user_cache_path("qglight", appauthor=False)).expanduser()
