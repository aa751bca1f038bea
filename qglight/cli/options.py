"""Options that several commands share."""

import argparse
from typing import TYPE_CHECKING, Any

import yaml

from qglight.errors import require

if TYPE_CHECKING:
    from qglight.harvesting.authors.base import Author
    from qglight.harvesting.harvester import Harvester


def add_search_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--beam", type=int, help="hypotheses to keep (default: the model's)")
    parser.add_argument(
        "--length-penalty", type=float, help="higher gives longer questions (default: the model's)"
    )
    parser.add_argument(
        "--bf16",
        action=argparse.BooleanOptionalAction,
        help="faster but less exact, on hardware that has it (default: the model's)",
    )


def add_judge_option(parser: argparse.ArgumentParser, purpose: str = "use this judge") -> None:
    parser.add_argument("--judge", metavar="DIR", help=f"{purpose}: a folder that `qglight fit-judge` wrote")


def add_metric_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--metric",
        dest="metrics",
        action="append",
        default=[],
        metavar="[NAME=]CLASS",
        help="also score by Judge, RoundTrip, BERTScore or my_file.MyMetric; may be repeated",
    )


def add_rerank_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rerank", action="store_true", help="let the judge choose among the beam (English only)"
    )


def add_writer_options(parser: argparse.ArgumentParser, default: str = "qglight:squad") -> None:
    parser.add_argument(
        "--model",
        metavar="DIR",
        help="a model or run folder; qglight:author or qglight:t5, which download 1 GB once; "
        f"or qglight:squad, which is fast and downloads nothing (default: {default})",
    )
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add_runtime_option(parser)


def add_harvester_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--author", metavar="NAME", help="an installed author, or a class as in my_module.MyAuthor"
    )
    add_writer_options(parser, "qglight:author")
    add_judge_option(parser)
    llm = parser.add_argument_group("an LLM as author (its key, if any, goes in QGLIGHT_LLM_KEY)")
    llm.add_argument("--llm", metavar="NAME", help="the model's name on its server")
    llm.add_argument(
        "--llm-url", metavar="URL", help="where the text is sent, such as http://localhost:11434/v1"
    )
    llm.add_argument("--instructions", metavar="TEXT", help="such as the audience, objectives or difficulty")
    llm.add_argument(
        "--style",
        choices=("study", "search"),
        help="search: as people search, in their own words (default: study)",
    )
    llm.add_argument("--llm-parallel", type=int, metavar="N", help="requests at a time (default: 4)")
    llm.add_argument(
        "--llm-timeout", type=float, metavar="SECONDS", help="the wait for a reply (default: 300)"
    )


def chosen_author(given: argparse.Namespace) -> "Author | str | None":
    settings = {"instructions": given.instructions, "style": given.style}
    settings |= {"parallel": given.llm_parallel, "timeout": given.llm_timeout}
    settings = {name: value for name, value in settings.items() if value is not None}
    if given.llm is None and given.llm_url is None:
        require(
            not settings, "--instructions, --style and --llm-* are for an LLM: add --llm NAME --llm-url URL"
        )
        return given.author
    require(given.llm_url, "--llm needs --llm-url, the server that the text is sent to. There is no default")
    require(given.llm, "--llm-url needs --llm, the model's name on that server")
    require(not (given.author or given.model), "--llm is the author: leave out --author and --model")

    from qglight.harvesting.authors.llm.author import LLM

    return LLM(given.llm, given.llm_url, **settings)


def open_harvester(given: argparse.Namespace, verify: str | bool = False) -> "Harvester":
    from qglight.hardware import keep_few_kernels, reuse_freed_memory
    from qglight.harvesting.harvester import Harvester

    reuse_freed_memory()
    keep_few_kernels()
    return Harvester(
        given.model,
        author=chosen_author(given),
        judge=given.judge,
        verify=verify,
        device=given.device,
        runtime=given.runtime,
    )


def add_runtime_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runtime", choices=("int8", "torch"), help="default: int8 for a pretrained model on a CPU"
    )


def search_changes(given: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(given, name) for name in ("beam", "length_penalty", "bf16")}


def column_names(text: str) -> dict[str, Any]:
    try:
        names = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        names = None
    if not (isinstance(names, dict) and all(isinstance(name, str) and name for name in names.values())):
        raise argparse.ArgumentTypeError("write it as '{context: passage, answer: span}'")
    return names


def add_verify_options(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--verify", action="store_true", help=purpose)
    parser.add_argument(
        "--verifier",
        metavar="MODEL",
        help="that QA model: a hub id or a folder (default: deepset/tinyroberta-squad2)",
    )


def verifier_name(given: argparse.Namespace) -> str | None:
    from qglight.models.verifier import DEFAULT_VERIFIER

    return given.verifier or (DEFAULT_VERIFIER if given.verify else None)
