"""A client that sends text to the given URL alone, with the key in QGLIGHT_LLM_KEY and nothing else of the user's."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import openai

from qglight.errors import InputError, require

KEY = "QGLIGHT_LLM_KEY"

_RETRIES, _CONNECT_SECONDS = 4, 10
_KEPT = {"content-length", "x-stainless-raw-response"}  # the client reads the second back
_HEADERS = {"accept": "application/json", "content-type": "application/json", "user-agent": "qglight"}


def base_url(url: str) -> str:
    """The API's root, from that, the server's bare address or the whole endpoint. No error repeats the URL."""
    try:
        parts = urlsplit(url.strip())
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        sound = False
    if not (sound and url.strip().isprintable()):
        raise InputError("the LLM's URL must be like http://localhost:11434/v1 or https://example.com/v1")
    require(
        not re.search("[@?#]", url),
        f"the LLM's URL cannot hold a user, a password or a query: put the key in {KEY}",
    )
    path = parts.path.rstrip("/")
    return f"{parts.scheme}://{parts.netloc}{path.removesuffix('/chat/completions') if path else '/v1'}"


def read_key() -> str:
    key = os.environ.get(KEY, "").strip()
    require(re.fullmatch("[!-~]*", key), f"{KEY} has a space or a character that no key has")
    return key


def connect(url: str, key: str, timeout: float) -> openai.OpenAI:
    """It follows no redirect, and reaches this machine without a proxy. It retries, and obeys `Retry-After`."""

    def own_headers(request: Any) -> None:
        """The client adds a key, an organisation and any header from OPENAI_* variables, meant for another service."""
        for name in set(request.headers) - _KEPT:
            del request.headers[name]
        request.headers.update(_HEADERS | {"host": request.url.netloc.decode()})
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    limit = openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
    try:
        http = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=not _is_local(url), event_hooks={"request": [own_headers]}
        )
        return openai.OpenAI(
            base_url=url, api_key="unused", timeout=limit, max_retries=_RETRIES, http_client=http
        )
    except Exception as error:  # they share no class, and their words may hold a proxy's password
        raise InputError(
            f"cannot use {url} ({type(error).__name__}): check it, and any *_PROXY or SSL_CERT_* variable"
        ) from None


def _is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost"
