"""Settings read back from JSON."""

from dataclasses import is_dataclass
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")


def from_json(kind: type[T], stored: dict[str, Any]) -> T:
    """Build a settings dataclass. A setting that `stored` lacks keeps its default; an unknown one is an error."""
    hints = get_type_hints(kind)
    return kind(**{name: _value(hints[name], value) for name, value in stored.items()})


def _value(hint: Any, value: Any) -> Any:
    if isinstance(hint, type) and is_dataclass(hint):
        return from_json(hint, value)
    if get_origin(hint) is tuple:
        return tuple(_value(get_args(hint)[0], item) for item in value)
    if get_origin(hint) is Literal and value not in get_args(hint):
        raise ValueError(f"{value!r} is not one of {get_args(hint)}")
    return value
