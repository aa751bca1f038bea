"""What LightningCLI's parser needs help with: shipped configs, overlays that add heads, and short errors."""

import json
import re
from argparse import ArgumentError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import yaml
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from qglight.configs import find_config
from qglight.errors import InputError, require
from qglight.training.run import read_settings

_CORE, _HEADS = "--model.core.", "--model.heads"
_HEAD_ADVICE = (
    "Is a name misspelt? --model.heads.NAME=CLASS adds a head (see `qglight heads`); weight 0 turns one off."
)


def config_names(arguments: Sequence[str]) -> list[str]:
    return [value for flag, value in _pairs(arguments) if flag in ("--config", "-c")]


def expand(arguments: Sequence[str]) -> list[str]:
    """Read each config, and give its heads as a flag each: given whole, they would replace the earlier ones."""
    expanded = []
    for flag, value in _pairs(arguments):
        if flag in ("--config", "-c"):
            settings = read_settings(find_config(value))
            require("method" not in settings, f"{value} is a sweep: run it with `qglight sweep {value}`")
            model = settings.get("model")
            heads = model.pop("heads", None) if isinstance(model, dict) else None
            expanded += [inline(settings), *_head_flags(heads or {})]
        elif flag == _HEADS and (heads := _mapping(value)):
            expanded += _head_flags(heads)
        elif flag.startswith(_CORE) and value == "null":  # as a flag, it would arrive as the text "None"
            nested: Any = None
            for name in reversed(flag.removeprefix(_CORE).removeprefix("init_args.").split(".")):
                nested = {name: nested}
            expanded.append(inline({"model": {"core": {"init_args": nested}}}))
        else:
            expanded.append(f"{flag}={value}" if flag else value)
    return expanded


def inline(settings: dict[str, Any]) -> str:
    return f"--config={json.dumps(settings, default=str, ensure_ascii=False)}"


def _pairs(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The flags that `expand` rewrites, with their values. Any other argument comes with an empty flag."""
    remaining = iter(arguments)
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if flag.startswith("--") and value == "None":  # as a W&B agent writes null
            argument, value = f"{flag}=null", "null"
        if flag in ("--config", "-c", _HEADS) or (flag.startswith(_CORE) and not flag.endswith(".help")):
            value = value if equals else next(remaining, "")
            require(value, f"{flag} needs a value")
            yield flag, value
        else:
            yield "", argument


def _mapping(text: str) -> dict[str, Any]:
    try:
        value = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}  # the parser will say what is wrong
    return value if isinstance(value, dict) else {}


def _head_flags(heads: Any) -> list[str]:
    require(
        isinstance(heads, dict), "model.heads should give each head a name, as in `match: {class_path: ...}`"
    )
    return [f"{_HEADS}.{name}={json.dumps(head, default=str)}" for name, head in heads.items()]


@contextmanager
def short_errors() -> Iterator[None]:
    """Turn the parser's account of every type that it tried into the lines that name the cause."""
    try:
        yield
    except (ArgumentError, ValueError, MisconfigurationException) as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, InputError):
            cause = cause.__cause__ or cause.__context__
        if cause:
            raise InputError(str(cause)) from error
        raise InputError(_gist(str(error))) from error


def _gist(message: str) -> str:
    noise = r"Does not validate|Subtypes:|Errors:|Given value type|Problem with given class_path|.*NoneType'>"
    lines = [line.strip(" -") for line in message.splitlines()]
    gist = " ".join(
        line for line in dict.fromkeys(lines) if line and not re.match(noise + "|Given value:", line)
    )
    gist = re.sub(r'Parser key ("[^"]*"):', r"In \1:", gist)[:500]
    if "model.heads" in message and re.search("is abstract|import|valid subclass", message):
        gist = (
            "In model.heads: a head has no class."
            if "is abstract" in message
            else gist.partition(" Subclass types")[0]
        )
        return f"{gist}\n{_HEAD_ADVICE}"
    return gist
