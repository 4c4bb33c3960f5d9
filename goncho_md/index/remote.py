"""OpenAI-compatible endpoints, such as Ollama's. Their addresses come only from the host or machine-local settings."""

from __future__ import annotations

import json
import re
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from goncho_md.index.hub import ModelError
from goncho_md.text.text import one_line
from goncho_md.vault.layout import derived_id

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse, PoolManager

_ATTEMPTS = 4
_BUSY = (429, 503)
# What servers answer to input that is too large: most 400, TEI 413 or 422, and llama.cpp 500.
_REFUSED = (400, 413, 422, 500)
# Azure may ask for a day's pause, and yet take a smaller request at once.
_LONGEST_PAUSE = 300.0
# Seconds that one request may spend in pauses. Rate limits are mostly counted by the minute.
_patience = ContextVar("patience", default=65.0)


@contextmanager
def hurried() -> Iterator[None]:
    """For work that someone waits on, and that can do without a busy model."""
    token = _patience.set(2.0)
    try:
        yield
    finally:
        _patience.reset(token)


class StatusError(ModelError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class RefusedTextsError(ModelError):
    """The model works, but not for every text. `results` has each text's vector, or why there is none."""

    def __init__(self, message: str, results: Sequence[Sequence[float] | str] = ()) -> None:
        super().__init__(message)
        self.results = results


class _Route:
    """One path of a server. `url` has no password and no query, so it can be shown."""

    def __init__(self, base_url: str, path: str, api_key: str | None, timeout: float) -> None:
        self._base, _, self.query = base_url.partition("?")
        self.url = re.sub(r"//[^/]*@", "//", self._base, count=1).rstrip("/") + path
        self._key = (api_key or "").strip()
        self._timeout = timeout
        self._secrets = {self._key, self.query, *re.findall("=([^&]*)", self.query)}
        self._secrets |= {value for _, value in parse_qsl(self.query)}
        self._pool: PoolManager | None = None
        self._busy_until = 0.0
        self._busy_message = ""

    def post(self, body: Mapping[str, Any]) -> Any:
        patience = _patience.get()
        for attempt in range(_ATTEMPTS):
            pause = max(self._busy_until - time.monotonic(), 0.0)
            if pause > patience:
                break
            time.sleep(pause)
            patience -= pause
            response = self._send(body)
            try:
                answer = json.loads(response.data)
            except ValueError:
                answer = response.data.decode(errors="replace")
            # A gateway may have sent its 200 before the model behind it failed.
            if response.status == 200 and isinstance(answer, dict) and not answer.get("error"):
                return answer
            said = self._safe(_error_text(answer)) or "no reason given"
            message = f"{self.url} answered {response.status}: {said}. {_remedy(response.status)}"
            if response.status not in _BUSY:
                raise StatusError(message, response.status)
            self._busy_until = time.monotonic() + _pause(response, attempt)
            self._busy_message = message
        raise ModelError(self._busy_message)

    def _send(self, body: Mapping[str, Any]) -> BaseHTTPResponse:
        """Redirects are not followed, so neither the text nor the key goes anywhere else."""
        from urllib3.exceptions import HTTPError

        target = f"{self.url}?{self.query}" if self.query else self.url
        try:
            self._pool = self._pool or self._connect()
            return self._pool.request(
                "POST", target, body=json.dumps(body), timeout=self._timeout, retries=False, redirect=False
            )
        except (HTTPError, OSError, ValueError) as error:
            said = self._safe(re.sub(r"<[^<>]* at 0x\w+>[:,]? ?", "", str(error)))
            # The cause is left out, as a traceback would show it with the whole URL.
            raise ModelError(f"{self.url} gave no usable answer: {said}. Check that it is running.") from None

    def _connect(self) -> PoolManager:
        from urllib.request import getproxies, proxy_bypass

        from urllib3 import PoolManager, ProxyManager, make_headers

        login = self._login(self._base, "endpoint")
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"The key for {self.url} holds characters that no key has. Set it again.")
        headers = make_headers(basic_auth=login) | {"Content-Type": "application/json"}
        if self._key:
            headers["authorization"] = f"Bearer {self._key}"
        if self._key and "api-version=" in self.query:
            headers["api-key"] = self._key  # where Azure's versioned API looks for it
        parts = urlsplit(self.url)
        proxies = getproxies()
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        # A proxy would take this machine's address for its own, and see text that was meant to stay here.
        local = re.fullmatch(r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1", parts.hostname or "")
        if not proxy or local or proxy_bypass(parts.netloc):
            return PoolManager(headers=headers)
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        proxy_headers = make_headers(proxy_basic_auth=self._login(proxy, "proxy"))
        return ProxyManager(proxy, headers=headers, proxy_headers=proxy_headers)

    def _login(self, url: str, what: str) -> str | None:
        """The URL's `user:password`. One that cannot be parsed is not shown, as any part may be the password."""
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                password = parts.password or ""
                login = unquote(f"{parts.username}:{password}") if parts.username else ""
                self._secrets |= {password, unquote(password), b64encode(login.encode()).decode()}
                return login or None
        raise ModelError(f"The {what}'s address is not an HTTP or HTTPS URL. Correct it, and %-encode any password.")

    def _safe(self, text: str) -> str:
        """Errors reach agents and committed files, and servers echo what they were sent."""
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            # Local servers take any key, and one such as "x" is a part of many words.
            pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            text = re.sub(pattern, "***", text)
        # OpenAI shows both ends of a wrong key, around stars.
        return re.sub(r"[\w-]*\*{3,}[\w-]*", "***", one_line(text, 240)).rstrip(".")


def _error_text(answer: object) -> str:
    """Each server nests its message in its own way."""
    if isinstance(answer, list) and answer:
        return _error_text(answer[0])
    if isinstance(answer, dict):
        return _error_text(next(filter(None, map(answer.get, ("message", "error", "detail", "msg"))), ""))
    text = str(answer or "")
    title = re.search(r"(?i)<title>([^<]*)", text)
    return title[1] if title else text


def _remedy(status: int) -> str:
    if status in _BUSY:
        return "Try again later."
    if 300 <= status < 400:
        return "Redirects are not followed, so set the final address."
    return "Check the server, the model's name and the key."


def _pause(response: BaseHTTPResponse, attempt: int) -> float:
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    with suppress(InvalidHeader, ValueError, OverflowError):
        if (asked := Retry().get_retry_after(response)) is not None:
            return min(asked, _LONGEST_PAUSE)
    return 2.0**attempt


class Endpoint:
    """A chat model. `base_url` is the part before `/chat/completions`, such as `http://localhost:11434/v1`."""

    def __init__(self, base_url: str, model: str, api_key: str | None = None, timeout: float = 120.0) -> None:
        self._route = _Route(base_url, "/chat/completions", api_key, timeout)
        self.model = model

    def chat(self, messages: Sequence[Mapping[str, str]]) -> str:
        """The answer, without the model's thinking. No `temperature` is sent, as reasoning models refuse it."""
        reply = self._route.post({"model": self.model, "messages": [dict(message) for message in messages]})
        with suppress(LookupError, TypeError, AttributeError):
            content = reply["choices"][0]["message"]["content"]
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            if text := _without_thinking(content.strip()):
                return text.encode("utf-8", "replace").decode()
        raise ModelError(f"{self._route.url} gave no answer. Check the model's name and its limit on output.")

    def chat_json(self, instructions: str, data: object) -> dict[str, Any]:
        """The JSON object in the answer, which may stand in a fence or among prose."""
        said = json.dumps(data, ensure_ascii=False)
        text = self.chat([{"role": "system", "content": instructions}, {"role": "user", "content": said}])
        # Not every brace is tried, or a part of an answer that was cut off would pass for the whole.
        for opening in (r"(?m)^ *```\w*\s*(?=[{\[])", r"(?=\{|\[\s*\{)"):
            if start := re.search(opening, text):
                with suppress(ValueError, RecursionError):
                    found = json.JSONDecoder(strict=False).raw_decode(text, start.end())[0]
                    if isinstance(found, dict):
                        return found
        raise ModelError(f"{self._route.url} did not answer with the JSON asked for. Try another model.")


def _without_thinking(text: str) -> str:
    """Some chat templates write the opening tag themselves, so the answer has only the closing one."""
    if text.startswith(("{", "```")):
        return text  # a tag in here is quoted
    _, closed, answer = text.partition("</think>")
    return answer.strip() if closed or text.startswith("<think>") else text


class OpenAIEmbedder:
    """`base_url` is the part before `/embeddings`, such as `http://localhost:11434/v1`."""

    def __init__(self, base_url: str, model: str, api_key: str | None = None, timeout: float = 30.0) -> None:
        self._route = _Route(base_url, "/embeddings", api_key, timeout)
        self._model = model
        self._batch = 2048  # OpenAI's limit, until the server shows a lower one
        self.name = f"{self._route.url} {model}"
        if self._route.query:
            # A query can choose the model, but can also hold a key, and the name is shown.
            self.name += f" {derived_id(self._route.query)}"

    def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        results = self._in_batches(texts, self._batch, answering=False)
        for result in results:
            if isinstance(result, str):
                raise RefusedTextsError(result, results)
        return [result for result in results if not isinstance(result, str)]

    def _in_batches(self, texts: Sequence[str], size: int, answering: bool) -> list[Sequence[float] | str]:
        results: list[Sequence[float] | str] = []
        while len(results) < len(texts):
            start = len(results)
            results += self._one_batch(texts[start : start + min(size, self._batch)], answering)
        return results

    def _one_batch(self, texts: Sequence[str], answering: bool) -> Sequence[Sequence[float] | str]:
        """Halve what is refused. `answering` says that the server has just embedded something."""
        try:
            return self._request(texts)
        except StatusError as error:
            if error.status not in _REFUSED:
                raise
            refusal = error
        if not answering or len(texts) == 1:
            # A wrong key or model can get the same status. Then this fails too, and no text is blamed.
            self._request(["test"])
        if len(texts) == 1:
            return [self._reason(refusal, texts[0])]
        half = (len(texts) + 1) // 2
        results = self._in_batches(texts, half, answering=True)
        # Only the number of texts was at fault, unless the server merely stumbled.
        if refusal.status != 500 and not any(isinstance(result, str) for result in results):
            self._batch = min(self._batch, half)
        return results

    def _reason(self, refusal: StatusError, text: str) -> str:
        """It is cached, and shown to readers who may have no right to the text, so it must not quote that."""
        reason = str(refusal).removesuffix(f" {_remedy(refusal.status)}")
        flat = " ".join(text.split())
        quotes = any(flat[at : at + 16] in reason for at in range(max(len(flat) - 15, 1)))
        return f"{self._route.url} answered {refusal.status}." if quotes else reason

    def _request(self, texts: Sequence[str]) -> list[Sequence[float]]:
        answer = self._route.post({"model": self._model, "input": list(texts)})
        with suppress(LookupError, TypeError, AttributeError):
            # Gemini leaves out an index of 0. Where all are left out, the sort keeps the order.
            items = sorted(answer["data"], key=lambda item: item.get("index") or 0)
            vectors = [item["embedding"] for item in items]
            if len(vectors) == len(texts) and all(vector and isinstance(vector, list) for vector in vectors):
                return vectors
        raise ModelError(f"{self._route.url} did not give one vector for each text. Check the model's name.")
