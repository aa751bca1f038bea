"""Settings, and the arguments that a plugin was made with, to JSON and back."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from qglight.errors import InputError, require

T = TypeVar("T")


def from_json(kind: type[T], stored: Any, name: str = "") -> T:
    """Build a `kind`. A setting that `stored` lacks keeps its default; an unknown one is an error under `name`."""
    try:
        return TypeAdapter(kind).validate_json(json.dumps(stored), strict=True, extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "value_error":
            raise InputError(str(fault["ctx"]["error"])) from error
        where = " ".join(".".join(str(part) for part in (name or kind.__name__, *fault["loc"])).split())
        if fault["type"] == "missing":
            raise InputError(f"{where} is missing") from error
        cause = {
            "unexpected_keyword_argument": "no such setting",
            "literal_error": f"not one of {fault.get('ctx', {}).get('expected')}",
        }.get(fault["type"], fault["msg"])
        raise InputError(f"{where:.80} is {fault['input']!r:.60}: {cause}") from error


def to_json(settings: Any) -> Any:
    return to_jsonable_python(settings)


def is_json(value: Any) -> bool:
    """Whether JSON gives the value back as it is, which it does not do for a tuple or a key that is a number."""
    try:
        return json.loads(json.dumps(value)) == value
    except (TypeError, ValueError):
        return False


def remember_arguments(cls: Any) -> None:
    """Make instances keep what their outermost `__init__` is given. Call it from `__init_subclass__`."""
    initialise = cls.__init__
    if hasattr(initialise, "remembers"):
        return

    @wraps(initialise)
    def remembering(self: Any, *values: Any, **named: Any) -> None:
        vars(self).setdefault("_arguments", (values, named))
        initialise(self, *values, **named)

    remembering.remembers = True  # type: ignore[attr-defined]
    cls.__init__ = remembering


def arguments_of(plugin: Any, describe: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
    """The arguments, defaults included, from which `instantiate` makes the plugin again.

    `describe` may put plain values in the place of an argument that is itself a plugin.
    """
    cls, (values, named) = type(plugin), vars(plugin).get("_arguments", ((), {}))
    cannot = f"{cls.__name__} cannot be saved"
    require(hasattr(cls.__init__, "remembers"), f"{cannot}: write its __init__ out in the class")
    bound = inspect.signature(cls.__init__).bind(plugin, *values, **named)
    bound.apply_defaults()
    arguments: dict[str, Any] = {}
    for name, value in list(bound.arguments.items())[1:]:
        kind = bound.signature.parameters[name].kind
        if kind is inspect.Parameter.VAR_POSITIONAL:
            require(not value, f"{cannot}: give its arguments by name")
        else:
            arguments.update(value if kind is inspect.Parameter.VAR_KEYWORD else {name: value})

    stored, hints = {}, _hints(cls)
    for name, given in arguments.items():
        value = describe(given)
        try:
            stored[name] = to_json(value)
            same = _argument(hints, name, stored[name]) == value
        except ValueError:
            same = False
        require(same, f"{cannot}: {name}={value!r:.60} must be plain JSON, or be annotated with its type")
    return stored


def instantiate(cls: type[T], arguments: dict[str, Any]) -> T:
    hints = _hints(cls)
    return cls(**{name: _argument(hints, name, value) for name, value in arguments.items()})


def _argument(hints: dict[str, Any], name: str, stored: Any) -> Any:
    try:
        return from_json(hints.get(name, Any), stored, name)
    except PydanticUserError:  # a type that JSON cannot make, so the value is a plain one such as None
        return stored


def _hints(cls: type) -> dict[str, Any]:
    """The types of a class's arguments, and of those that `**kwargs` passes to its bases."""
    hints: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if inspect.isfunction(initialise := vars(base).get("__init__")):
            with suppress(NameError):  # a type that is imported only for checkers
                hints |= get_type_hints(initialise)
    return hints
