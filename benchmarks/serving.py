"""Eight clients on `qglight serve` for a minute, on Linux: `python -m benchmarks.serving CHAPTER.txt`.

Then one client asks while the chapter is harvested.
"""

import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import requests

import qglight
from benchmarks.common import machine
from qglight.io.reader import SAMPLE, read_rows
from qglight.text.rows import Row

_CLIENTS, _SECONDS = 8, 60

Request = tuple[str, dict[str, Any]]


def post(session: requests.Session, address: str, request: Request) -> tuple[float, Any]:
    start = time.perf_counter()
    response = session.post(f"{address}api/{request[0]}", json=request[1], timeout=300)
    return time.perf_counter() - start, response.json() if response.ok else None


def load(address: str, process: int, asked: list[Request]) -> None:
    serial = [post(requests.Session(), address, request)[1] for request in asked]
    end = time.monotonic() + _SECONDS

    def client(first: int) -> list[tuple[float, bool]]:
        session, done = requests.Session(), []
        for number in cycle(range(first, len(asked), _CLIENTS)):
            if time.monotonic() > end:
                break
            seconds, answer = post(session, address, asked[number])
            done.append((seconds, answer is not None and answer == serial[number]))
        return done

    with ThreadPoolExecutor(_CLIENTS) as pool:
        clients, memory = pool.map(client, range(_CLIENTS)), []
        for _ in range(6):
            time.sleep(_SECONDS / 6)
            memory.append(int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]))
        times, right = zip(*(done for results in clients for done in results), strict=True)
    print(
        f"{len(times) / _SECONDS:.1f} requests a second, 95% within {1000 * quantiles(times, n=20)[-1]:.0f} ms"
    )
    print(f"{right.count(False)} of {len(right):,} failed or differed from the serial answer")
    print("MB every ten seconds:", *(round(kilobytes * 1024 / 1e6) for kilobytes in memory))


def beside_a_harvest(address: str, text: str, request: Request) -> None:
    session = requests.Session()
    alone, beside = [post(session, address, request)[0] for _ in range(20)], []
    with ThreadPoolExecutor(1) as pool:
        harvest = pool.submit(post, requests.Session(), address, ("harvest", {"text": text}))
        while not harvest.done():
            beside.append(post(session, address, request)[0])
            time.sleep(0.2)
    print(
        f"A question takes {1000 * median(alone):.0f} ms alone. Beside a harvest of {harvest.result()[0]:.0f} s,"
    )
    print(f"the median is {1000 * median(beside):.0f} ms and the longest {1000 * max(beside):.0f}")


def main(chapter: str) -> None:
    rows = [row for row in read_rows(SAMPLE, questions=True) if isinstance(row, Row)]
    fields = [{"context": r.context, "answer": r.answer, "answer_start": r.answer_start} for r in rows]
    asked: list[Request] = [("generate", row) for row in fields]
    asked += [("judge", row | {"question": r.question}) for row, r in zip(fields[:32], rows, strict=False)]
    asked += [("harvest", {"text": context}) for context in list({row.context: None for row in rows})[:8]]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "qglight", "serve", "--port=0", f"--data={folder}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = re.findall(r"http://\S+", server.stderr.readline())[0]  # type: ignore[union-attr]
                print(machine())
                load(address, server.pid, asked)
                beside_a_harvest(
                    address, "\n\n".join(p.text for p in qglight.read_documents(chapter)), asked[0]
                )
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
