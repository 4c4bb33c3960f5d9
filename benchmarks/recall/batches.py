"""Files of chat requests in the format of OpenAI's batch API, and files of their replies."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.recall.model import BenchmarkError
from goncho_md.index.remote import Endpoint


class Reply(NamedTuple):
    text: str
    model: str


def request(key: str, model: str, instructions: str, text: str) -> dict[str, Any]:
    """The id is a hash. A question's own id can give its answer away, and a reply to other words must not count."""
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
    body = {"model": model, "messages": messages}
    identity = hashlib.sha256(json.dumps([key, body]).encode()).hexdigest()[:24]
    return {"custom_id": identity, "method": "POST", "url": "/v1/chat/completions", "body": body}


def write_lines(file: Path, rows: Iterable[Any]) -> None:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


def read_lines(file: Path) -> list[Any]:
    try:
        return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
    except ValueError as error:
        raise BenchmarkError(f"{file} is not JSON on every line: {error}. Remove the broken line.") from error


def replies(file: Path) -> dict[str, Reply]:
    """By request id. A request that failed has none."""
    found: dict[str, Reply] = {}
    for row in read_lines(file):
        if not isinstance(row, dict) or not isinstance(row.get("custom_id"), str):
            raise BenchmarkError(f"A line of {file} has no custom_id.")
        reply = _reply(row)
        if reply and found.setdefault(row["custom_id"], reply) != reply:
            raise BenchmarkError(f"{file} has two different replies to {row['custom_id']}. Keep one.")
    return found


def every_reply(file: Path, wanted: Sequence[str]) -> list[Reply]:
    """A score over only the requests that happened to succeed would not be the set's score."""
    found = replies(file)
    if strangers := found.keys() - set(wanted):
        raise BenchmarkError(f"{file} replies to {len(strangers)} requests that are not of this step of this run.")
    if missing := [identity for identity in wanted if identity not in found]:
        raise BenchmarkError(f"{file} lacks {len(missing)} of {len(wanted)} replies, such as {missing[0]}. Send those.")
    return [found[identity] for identity in wanted]


def send(requests: Path, out: Path, url: str, key: str | None) -> None:
    """Each reply is saved as it comes, so a second call goes on where the first stopped."""
    done = replies(out) if out.exists() else {}
    endpoints: dict[str, Endpoint] = {}
    for row in read_lines(requests):
        if row["custom_id"] in done:
            continue
        model = row["body"]["model"]
        text = endpoints.setdefault(model, Endpoint(url, model, key)).chat(row["body"]["messages"])
        with out.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"custom_id": row["custom_id"], "model": model, "text": text}) + "\n")


def _reply(row: Any) -> Reply | None:
    try:
        body = row if "text" in row else row["response"]["body"]
        text = row["text"] if "text" in row else body["choices"][0]["message"]["content"]
        return Reply(text.strip(), str(body.get("model", ""))) if text.strip() else None
    except (LookupError, TypeError, AttributeError):
        return None
