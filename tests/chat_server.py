"""A stand-in for a server of OpenAI's chat protocol, on loopback."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def excerpt(self):
        return json.loads(self.body["messages"][1]["content"])

    @property
    def text(self):
        return " ".join(self.excerpt["passages"])


def completion(content, finish="stop", tokens=900, **message):
    content = {"items": content} if isinstance(content, list) else content
    message["content"] = json.dumps(content) if isinstance(content, dict) else content
    usage = {"prompt_tokens": tokens, "completion_tokens": 50}
    return 200, {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def error(status, message, **headers):
    return status, {"error": {"message": message}}, {"retry-after-ms": "1"} | headers


def mill_items(seen):
    return [
        {
            "evidence": found[0],
            "question": f"When did the {found[1]} Mill open?",
            "answer": found[2],
            "explanation": "It was built <b>late</b>.",
            "wrong": ["1850", "1860", "1870"],
        }
        for found in re.finditer(r"The (\w+) Mill opened in (\d+)\.", seen.text)
    ]


def on_mills(seen):
    return completion(mill_items(seen))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append(
            seen := Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        )
        if not (reply := (self.server.first.pop(0) if self.server.first else self.server.reply)(seen)):
            return
        status, body, headers, *_ = *reply, {}
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (
                {"content-type": "application/json", "content-length": len(data)} | headers
            ).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """The functions in `first` answer a request each, and `reply` the rest. One that gives None hangs up."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.seen, server.first, server.reply = [], [], on_mills
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
