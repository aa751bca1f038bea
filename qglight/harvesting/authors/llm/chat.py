"""One request to a chat server, and what each of its faults means."""

import re
from collections import Counter
from typing import Any, NamedTuple

import openai
from pydantic import BaseModel, Field, ValidationError

from qglight.errors import InputError
from qglight.harvesting.authors.llm.connection import KEY, base_url, connect, read_key
from qglight.harvesting.authors.llm.prompts import Prompt

REFUSED = "the LLM refused the passage"
TOO_LONG = "the LLM's context is too short: raise it on the server (Ollama: OLLAMA_CONTEXT_LENGTH)"

_MAX_TOKENS = 4096  # room to think, and an end to a reply that repeats itself
_OVERFLOW = re.compile(r"context[ _](?:length|size|window)|prompt is too long|maximum model length", re.I)
_FILTERED = re.compile(r"content[ _](?:filter|policy|management)", re.I)


class Unusable(Exception):
    """These passages get no reply, though others may. The message is the reason."""


class Reply(NamedTuple):
    text: str
    is_cut: bool


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Chat:
    """Threads may share it. A fault that any other request would meet too is an `InputError`."""

    def __init__(self, model: str, url: str, timeout: float) -> None:
        self.model, self.url, self._timeout, self._key = model, base_url(url), timeout, read_key()
        self._client = connect(self.url, self._key, timeout)
        self._refused = set[str]()  # the parameters that this server does not take

    def send(self, prompt: Prompt, counts: Counter[str]) -> Reply:
        try:
            completion = _Completion.model_validate_json(self._post(prompt, counts))
        except ValidationError:
            raise InputError(f"{self.url} does not answer as a chat server does: check the URL") from None
        choice, usage = completion.choices[0], completion.usage or _Usage()
        read = usage.prompt_tokens or 0
        counts += Counter({"tokens sent": read, "tokens received": usage.completion_tokens or 0})
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise Unusable(REFUSED)
        if _was_truncated(prompt, read):
            raise Unusable(TOO_LONG)
        return Reply(choice.message.content or "", choice.finish_reason == "length")

    def _post(self, prompt: Prompt, counts: Counter[str]) -> bytes:
        """A parameter that the server objects to is left out from then on. The prompt gives the format too."""
        schema = {"name": "questions", "strict": True, "schema": prompt.schema}
        optional: dict[str, Any] = {"temperature": 0.2, "max_tokens": _MAX_TOKENS}
        optional["response_format"] = {"type": "json_schema", "json_schema": schema}
        sent = {name: value for name, value in optional.items() if name not in self._refused}
        counts["requests"] += 1
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.model,
                messages=[
                    {"role": "system", "content": prompt.system},
                    {"role": "user", "content": prompt.user},
                ],
                **sent,
            )
        except openai.APITimeoutError:
            raise InputError(
                f"{self.url} did not answer in {self._timeout:g} seconds: raise --llm-timeout, or lower --llm-parallel"
            ) from None
        except openai.APIConnectionError as error:
            cause = self._quoted(str(error.__cause__ or error))
            raise InputError(
                f"cannot reach {self.url}: {cause}. Check the URL, and that the server runs"
            ) from None
        except openai.APIStatusError as error:
            if objected := _objected_to(error) & sent.keys():
                self._refused |= objected
                return self._post(prompt, counts)
            raise self._fault(error) from None
        counts["requests"] += response.retries_taken
        return response.content

    def _fault(self, error: openai.APIStatusError) -> Exception:
        status, body = error.status_code, error.body
        if status == 413 or (status != 429 and _OVERFLOW.search(error.response.text)):
            return Unusable(TOO_LONG)
        if status == 400 and _FILTERED.search(error.response.text):
            return Unusable(REFUSED)
        if status in (401, 403):  # what such a server says may hold a part of the key
            return InputError(f"{self.url} {'refused the key in' if self._key else 'wants a key in'} {KEY}")
        if status < 400:
            return InputError(f"{self.url} redirects elsewhere, and no text is sent on: give the final URL")
        said = self._quoted(str(body.get("message", body) if isinstance(body, dict) else body or ""))
        cure = f"Check the URL, and the model's name {self.model!r}"
        if status == 429 or status >= 500:
            cure = "Run the command again later" + ", with a lower --llm-parallel" * (status == 429)
        return InputError(f"{self.url} answered {status}{f' ({said})' * bool(said)}. {cure}")

    def _quoted(self, text: str) -> str:
        """A server's words, on one short line and without the key."""
        text = text.replace(self._key, "…") if self._key else text
        return "".join(filter(str.isprintable, " ".join(text.split())))[:200]


def _objected_to(error: openai.APIStatusError) -> set[str]:
    """vLLM counts the room for the reply against the context, so the prompt may fit without `max_tokens`."""
    said = error.response.text
    if error.status_code not in (400, 422):
        return set()
    if _OVERFLOW.search(said):
        return {"max_tokens"}
    return set(
        re.findall("temperature|max_tokens|response_format", said.replace("json_schema", "response_format"))
    )


def _was_truncated(prompt: Prompt, tokens: int) -> bool:
    """Ollama cuts a long prompt to its context or half of it, and only the count of tokens shows that.

    A whole prompt has a token for nearly every word and mark. But a server may leave cached tokens out of its count,
    so a low one must also be near a multiple of 128, as contexts are. Near one of 2,048 it is taken as cut anyway,
    since the only prompts so long are in scripts whose tokens cannot be guessed from their words.
    """
    pieces = len(re.findall(r"\w+|[^\w\s]+", prompt.system + prompt.user))
    step = 128 if tokens < 0.95 * pieces else 2048
    return tokens > step / 2 and (tokens + 2) % step <= 4
