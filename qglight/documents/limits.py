"""The sizes past which a document is refused. Text and JSON lines are streamed, and have none."""

from pathlib import Path
from zipfile import ZipFile

from qglight.errors import require

MEGABYTE = 2**20
MAX_MARKDOWN = 16 * MEGABYTE
MAX_HTML = 64 * MEGABYTE
MAX_MARKUP = 256 * MEGABYTE  # all the XML in an archive
MAX_FILE = 1024 * MEGABYTE
MAX_UNPACKED = 2048 * MEGABYTE
MAX_NESTING = 200


def check_size(size: int, limit: int, what: str = "it") -> None:
    require(size <= limit, f"{what} is over the limit of {limit // MEGABYTE:,} MB. Split it into parts.")


def check_nesting(depth: int) -> None:
    require(depth <= MAX_NESTING, f"its markup is nested over the limit of {MAX_NESTING} levels")


def check_archive(path: Path) -> None:
    """DOCX, PPTX and EPUB are zip files. `zipfile` never unpacks more of a part than its stated size."""
    with path.open("rb") as stream:
        locked = stream.read(4) == b"\xd0\xcf\x11\xe0"  # Office wraps encrypted files in its older container
    require(not locked, "it is encrypted, or in Office's older format. Save it again without a password.")
    with ZipFile(path) as archive:
        parts = archive.infolist()
    require(not any(part.flag_bits & 1 for part in parts), "it is encrypted. Save it without a password.")
    check_size(sum(part.file_size for part in parts), MAX_UNPACKED, "its unpacked size")
    markup = sum(
        part.file_size for part in parts if part.filename.lower().endswith(("ml", ".htm", ".rels", ".css"))
    )
    check_size(markup, MAX_MARKUP, "the unpacked size of its text")
