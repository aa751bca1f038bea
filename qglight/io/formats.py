"""JSON and Parquet: each turns a file into records, in order, without holding more than it must."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TextIO

from qglight.errors import InputError
from qglight.io.files import reading
from qglight.text.rows import Columns, plain_name

_SQUAD_LEVELS = ("data", "paragraphs", "qas")


class Unreadable(str):
    """Stands in for a record that could not be parsed, and says why."""


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def json_records(path: Path, columns: Columns | None = None) -> Iterator[Any]:
    """SQuAD's nested layout or a list of records. JSON lines are often named .json too."""
    with reading(path) as stream:
        text = stream.read()
    try:
        document = _parse(text)
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to be read") from error
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise InputError(f"{path} is not valid JSON: {error}") from error
        yield from jsonl_records(path, columns)
        return
    del text
    for item in document if isinstance(document, list) else [document]:
        yield from _flatten(item, columns or Columns())


def jsonl_records(
    path: Path,
    columns: Columns | None = None,
    opened: Callable[[Path], AbstractContextManager[TextIO]] = reading,
) -> Iterator[Any]:
    columns = columns or Columns()
    with opened(path) as stream:
        for number, line in enumerate(stream, 1):
            if not line.strip():
                continue
            try:
                yield from _flatten(_parse(line), columns)
            except RecursionError:
                yield Unreadable("the line is nested too deeply")
            except json.JSONDecodeError as error:
                if number == 1 and line.strip() in ("[", "{"):
                    raise InputError(
                        f"{path} holds one JSON document, not one a line: name it .json"
                    ) from error
                yield Unreadable("the line is not valid JSON")


class _Spelt(float):
    """A number whose text is the file's own, so that the answer 1.50 does not become 1.5."""

    text: str

    def __str__(self) -> str:
        return self.text


def _float(text: str) -> float:
    if repr(number := float(text)) != text:
        number = spelt = _Spelt(text)
        spelt.text = text
    return number


def _integer(text: str) -> int | str:
    """Python refuses to convert very many digits, so those stay text."""
    return int(text) if len(text) <= sys.int_info.str_digits_check_threshold else text


_parse = json.JSONDecoder(parse_float=_float, parse_int=_integer).decode


def _flatten(item: Any, columns: Columns, levels: tuple[str, ...] = _SQUAD_LEVELS) -> Iterator[Any]:
    """Articles hold paragraphs, and paragraphs questions. A question inherits its parents' fields."""
    for column, children in item.items() if isinstance(item, dict) else ():
        if isinstance(children, list) and (name := plain_name(column)) in levels:
            shared = {key: v for key, v in item.items() if key != column and plain_name(key) != "id"}
            if _holds_rows(name, children, shared, columns):
                below = levels[levels.index(name) + 1 :]
                for child in children:
                    yield from _flatten(shared | child if isinstance(child, dict) else child, columns, below)
                return
    yield item


def _holds_rows(name: str, children: list[Any], others: dict[str, Any], columns: Columns) -> bool:
    """Whether a list is a level of SQuAD's layout, rather than a row's own field of the same name."""
    fields = {columns.field(key) or plain_name(key) for key in others}
    if name == "qas":
        return "answer" not in fields
    if fields & {"answer", "question", "qas", "text", "prediction", "reference"}:
        return False
    return any(isinstance(child, dict) for child in children) if children else "context" not in fields


def parquet_records(path: Path) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    try:
        for batch in pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=1000):
            yield from batch.to_pylist()
    except pyarrow.ArrowInvalid as error:
        raise InputError(f"{path} is not a whole Parquet file") from error
