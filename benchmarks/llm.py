"""The LLM author's prompts, tried on a model that has no server: record the requests, and replay its replies.

python -m benchmarks.llm record WORK SEED FOLDER... [--style search]
python -m benchmarks.llm replay WORK SEED FOLDER... [--style search]

`record` harvests stretches drawn at random, and writes each request to WORK/STYLE-requests.jsonl. Put a line
{"id": ..., "reply": {"items": [...]}} for each in WORK/STYLE-replies.jsonl. `replay` harvests again with those,
writes a sample of the pairs to WORK/STYLE-pairs.jsonl, and says how often BM25 puts a pair's passage first.
"""

import argparse
import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from random import Random
from typing import Any

from rank_bm25 import BM25Okapi

import qglight
from qglight.harvesting.authors.llm.author import stretches
from qglight.harvesting.authors.llm.prompts import STYLES
from qglight.harvesting.wanted import Wanted
from qglight.io.output import write_jsonl
from qglight.text.words import plain_words

_PAIRS = 100


@contextmanager
def serving(answer: Callable[[str, Any], object]) -> Iterator[str]:
    """The URL of a chat server whose replies are `answer(id, request)`. An id follows from all of the request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            reply = answer(
                hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:6], request
            )
            body = {"choices": [{"message": {"content": json.dumps(reply)}}]}
            self.send_response(200 if reply else 404)
            self.end_headers()
            self.wfile.write(json.dumps(body if reply else "no reply: record the requests again").encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def harvest(
    passages: list[qglight.Passage], style: str, answer: Callable[[str, Any], object]
) -> list[qglight.Item]:
    with serving(answer) as url:
        author = qglight.LLM("replayed", url, style=style, parallel=1)
        with qglight.Harvester(author=author).run(passages, Wanted()) as found:
            items = list(found.items)
    print(found.summary)
    return items


def main(verb: str, work: Path, seed: int, folders: list[Path], style: str, each: int) -> None:
    rng, read = Random(seed), {folder: list(qglight.read_documents(folder)) for folder in folders}
    drawn = [p for passages in read.values() for one in rng.sample([*stretches(passages)], each) for p in one]
    if verb == "record":
        requests = list[dict[str, Any]]()

        def record(name: str, request: Any) -> object:
            requests.append({"id": name, "request": request})
            return {"items": []}

        harvest(drawn, style, record)
        work.mkdir(parents=True, exist_ok=True)
        write_jsonl(work / f"{style}-requests.jsonl", requests)
        return

    lines = (work / f"{style}-replies.jsonl").read_text(encoding="utf-8").splitlines()
    replies = {row["id"]: row["reply"] for row in map(json.loads, lines)}
    items = harvest(drawn, style, lambda name, _: replies.get(name))
    items, rows, first = rng.sample(items, min(_PAIRS, len(items))), list[dict[str, Any]](), 0
    for folder, passages in read.items():
        texts = list({passage.text: None for passage in passages})
        index, own = BM25Okapi(list(map(plain_words, texts))), [i for i in items if i.passage in passages]
        found = sum(texts[index.get_scores(plain_words(i.question)).argmax()] == i.context for i in own)
        print(f"{folder.name}: BM25 puts the passage first, of {len(texts):,}, for {found} of {len(own)}")
        first += found
        rows += [
            {"style": style, "source": folder.name, "file": Path(i.source).name, "heading": i.passage.heading}
            | {name: getattr(i, name) for name in ("context", "question", "answer", "answer_start")}
            for i in own
        ]
    print(f"In all, for {first} of {len(rows)}")
    write_jsonl(work / f"{style}-pairs.jsonl", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("verb", choices=("record", "replay"))
    parser.add_argument("work", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--style", choices=STYLES, default="study")
    parser.add_argument("--each", type=int, default=15, help="stretches from each folder")
    main(**vars(parser.parse_args()))
