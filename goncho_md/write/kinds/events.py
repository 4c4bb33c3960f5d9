"""Host-neutral events as evidence."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError, PermissionDeniedError
from goncho_md.model import Written
from goncho_md.vault.dates import parse_date
from goncho_md.vault.settings import choice
from goncho_md.write.kinds.observations import observe
from goncho_md.write.writer import Writer

_OBSERVED_AS = {
    "user_prompt": "prompt",
    "assistant_response": "response",
    "pre_tool_use": "tool_call",
    "post_tool_use": "tool_result",
    "tool_failure": "error",
    **dict.fromkeys(("session_start", "compact", "subagent_start", "subagent_stop", "stop", "session_end"), "event"),
}


def capture(writer: Writer, event: Mapping[str, Any], root: Path | None) -> Written:
    name = choice("The event", str(event.get("event") or event.get("kind") or event.get("type")), tuple(_OBSERVED_AS))
    session = event.get("session_key") or event.get("session_id")
    peer = str(event.get("peer_id") or event.get("peer") or "") or writer.reader.peer
    if not session:
        raise InputError("The event has no `session_key`. Name its session.")
    if writer.reader.peer not in (None, peer):
        raise PermissionDeniedError("The event is another peer's. Capture it on a handle with no peer.")
    kind = "error" if name == "post_tool_use" and event.get("success") is False else _OBSERVED_AS[name]
    said = [as_text(event[key]) for key in ("content", "summary", "output", "error") if event.get(key)]
    text = "\n".join([name.replace("_", " ")] * (kind == "event") + said)
    call = as_text(event["input"]) if event.get("input") else None
    fenced = Writer(writer.reader.acting(peer=peer))
    at = when(event.get("observed_at"))
    return observe(
        fenced, str(session), kind, text, tool=event.get("tool_name"), input=call, key=event.get("id"), at=at, root=root
    )


def when(value: object) -> datetime | None:
    """Unix seconds, milliseconds or nanoseconds, or a written date."""
    if value in (None, "", 0):
        return None
    if isinstance(value, datetime):
        return value
    if isinstance(value, str) and re.fullmatch(r"[0-9]{9,19}(\.[0-9]*)?", value.strip()) and len(value) not in (12, 14):
        value = float(value)  # 12 and 14 digits are a date and a time run together
    if isinstance(value, int | float) and 0 < value < 1e19:
        return datetime.fromtimestamp(next(value / scale for scale in (1, 1e3, 1e6, 1e9) if value / scale < 1e10), UTC)
    if isinstance(value, str):
        return parse_date(value)
    raise InputError(f"{value!r:.40} is not a time. Use Unix seconds or ISO 8601.")


def as_text(value: object) -> str:
    """A shell tool's input is its command. Other structures are JSON."""
    if isinstance(value, Mapping) and isinstance(value.get("command"), str):
        value = value["command"]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
