"""What LightningCLI's parser needs help with: shipped configs, overlays that add heads, and short errors."""

import json
import re
from argparse import ArgumentError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import yaml
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from qglight.configs import find_config
from qglight.errors import InputError, require
from qglight.training.run import read_settings

_CORE, _BY_NAME = "--model.core.", ("--model.heads", "--model.metrics")
_HEAD_ADVICE = (
    "Is a name misspelt? --model.heads.NAME=CLASS adds a head (see `qglight heads`); weight 0 turns one off."
)
_METRIC_ADVICE = (
    "A metric is Judge, RoundTrip, BERTScore, or a subclass of RowMetric, as in my_file.MyMetric."
)


def config_names(arguments: Sequence[str]) -> list[str]:
    return [value for flag, value in _pairs(arguments) if flag in ("--config", "-c")]


def expand(arguments: Sequence[str]) -> list[str]:
    """Read each config, and give its heads and metrics as a flag each: given whole, they would replace others."""
    expanded = []
    for flag, value in _pairs(arguments):
        if flag in ("--config", "-c"):
            settings = read_settings(find_config(value))
            require("method" not in settings, f"{value} is a sweep: run it with `qglight sweep {value}`")
            model = settings.get("model")
            model = model if isinstance(model, dict) else {}
            named = [_flag_each(group, model.pop(group.rpartition(".")[2], None) or {}) for group in _BY_NAME]
            expanded += [inline(settings), *chain(*named)]
        elif flag in _BY_NAME and (plugins := _mapping(value)):
            expanded += _flag_each(flag, plugins)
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
        if flag in ("--config", "-c", *_BY_NAME) or (flag.startswith(_CORE) and not flag.endswith(".help")):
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


def _flag_each(group: str, plugins: Any) -> list[str]:
    kind = group.rpartition(".")[2]
    require(
        isinstance(plugins, dict),
        f"model.{kind} should give each {kind[:-1]} a name, as in `NAME: {{class_path: ...}}`",
    )
    return [f"{group}.{name}={json.dumps(plugin, default=str)}" for name, plugin in plugins.items()]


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
    in_metric = re.search(r"model\.metrics|[\".]metric\b|RowMetric", message)
    if in_metric and re.search("is abstract|import|valid subclass|no attribute", message):
        gist = "A metric has no class, or no `score`." if "is abstract" in message else gist
        return f"{gist.partition(' Subclass types')[0]}\n{_METRIC_ADVICE}"
    if "model.heads" in message and re.search("is abstract|import|valid subclass", message):
        gist = (
            "In model.heads: a head has no class."
            if "is abstract" in message
            else gist.partition(" Subclass types")[0]
        )
        return f"{gist}\n{_HEAD_ADVICE}"
    return gist
