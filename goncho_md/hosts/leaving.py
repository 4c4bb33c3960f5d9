"""What a session leaves behind: its handoff, and the requests to remember that nobody acted on."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from goncho_md.errors import GonchoError
from goncho_md.hosts import capturing
from goncho_md.hosts.events import Event
from goncho_md.hosts.switch import is_off
from goncho_md.memory import Memory
from goncho_md.model import Hit
from goncho_md.sync.transfer.typed import typed
from goncho_md.text.secrets import redacted_start
from goncho_md.text.text import one_line, printable
from goncho_md.text.words import content_terms
from goncho_md.vault import dates
from goncho_md.vault.spool import Spool
from goncho_md.vault.transcript import ANSWERED, ASKED

_MOST_LINKED = 100


def note_work(state: Spool, event: Event, place: Path | None) -> None:
    """All that its handoff needs is noted as it goes, since a session can be killed at any moment."""
    facts = {"session": event.session, "place": str(place or ""), "log": event.transcript, "at": dates.precise()}
    state.add("work", facts | {"attended": event.attended, "scripted": event.scripted})


def leave_all(memory: Memory, state: Spool, log: str = "") -> None:
    """Each thing is left once, and the state stays, since a session that seemed to be over may go on."""
    with memory.batch():
        capturing.store(memory, state)
        propose_requests(memory, state)
        leave_handoff(memory, state, log)


def unsaved_work(state: Spool) -> dict[str, Any] | None:
    """The latest note, unless a handoff has been made since."""
    work = state.read("work")
    return work[-1] if len(work) > max(state.read("left"), default=0) else None


def leave_handoff(memory: Memory, state: Spool, log: str = "") -> None:
    """It is dated by the work, so that closing an old terminal hides nothing newer."""
    work = state.read("work")
    if not (last := unsaved_work(state)):
        return
    place = Path(last["place"]) if last["place"] else None
    # A purge cannot reach the host's own log.
    text = handoff(state, "" if state.read("purged") else log or last["log"], place)
    if text and not (place and (is_off(place) or not place.is_dir())):
        is_real = state.read("prompt")[1:] or state.read("edited") or state.read("handoff")
        drivers = [note for note in work if note["attended"] or note["scripted"]]
        memory.handoffs.save(
            last["session"],
            text,
            root=place,
            at=datetime.fromisoformat(last["at"]),
            branch=next(reversed(state.read("branch")), None),
            slight=not (any(note["attended"] for note in drivers) if drivers else is_real),
            saved=_repeated(memory, text, work[0]["at"], place),
        )
    state.add("left", len(work))


def _repeated(memory: Memory, text: str, began: str, root: Path | None) -> list[str]:
    """The claims that a handoff has word for word, or in any words if they were saved during its session."""
    from goncho_md.text.echoes import Fact, without

    after = datetime.fromisoformat(began).replace(microsecond=0)
    find = partial(memory.search, limit=_MOST_LINKED, kind="claim", root=root, scope="all")
    found = [(hit, True) for hit in find("", after=after, retired=True)]
    found += [(hit, False) for hit in find(" ".join(re.findall(r"\w+", text[:4000].lower())))]
    return [hit.id for hit, loosely in found if without(text, [Fact.of(hit.text)], loosely) != text]


def saved_since(memory: Memory, moment: str, root: Path | None) -> list[Hit]:
    """A claim's date has whole seconds."""
    after = datetime.fromisoformat(moment).replace(microsecond=0)
    return memory.search("", 20, kind=["claim", "slot"], after=after, root=root, scope="all")


def propose_requests(memory: Memory, state: Spool) -> None:
    """A request counts as met if something was saved after it: by a call in answer to it, or else in its words."""
    requests = state.read("request")
    # By its session, a purge or a rejection of the claim reaches the handoff that repeats it.
    session = next((note["session"] for note in state.read("work")), None)
    calls = Counter(state.read("remembering"))
    called = {at for at, count in Counter(request["at"] for request in requests).items() if calls[at] >= count}
    for request in requests[max(state.read("proposed"), default=0) :]:
        root = Path(request["root"]) if os.path.isdir(request["root"]) else None
        if root and is_off(root):
            continue
        asked = set(content_terms(request["words"])) - set(content_terms("remember"))
        saved = [set(content_terms(hit.text)) for hit in saved_since(memory, request["at"], root)]
        if len(asked) > 1 and not any(
            request["at"] in called or 2 * len(asked & words) >= len(asked) for words in saved
        ):
            with suppress(GonchoError):  # the policy may allow an agent no write
                memory.remember(request["words"], root=root, session=session, proposed=True)
    if requests:
        state.add("proposed", len(requests))


def handoff(state: Spool, transcript: str, root: Path | None) -> str:
    """It opens with the one that the agent saved, if any, which it would otherwise hide."""
    prompts = list(filter(None, state.read("prompt")))
    answers = list(filter(None, state.read("answer")))
    if not (prompts and answers):
        said = _last_turns(transcript)
        prompts = prompts or said["user"]
        answers = answers or said["assistant"]
    edited = dict.fromkeys(_relative(Path(path), root) for path in state.read("edited"))
    lines = [printable(text) for text in state.read("handoff")[-1:]]
    lines += [f"{ASKED}: {one_line(prompt, 240)}" for prompt in dict.fromkeys(prompts[:1] + prompts[-2:])]
    if edited:
        lines.append(f"Edited: {one_line(', '.join(edited), 300)}")
    lines += [f"{ANSWERED}: {one_line(answer, 500)}" for answer in answers[-1:]]
    return "\n".join(lines)


def _relative(path: Path, root: Path | None) -> str:
    return path.relative_to(root).as_posix() if root and path.is_relative_to(root) else path.name


def _last_turns(transcript: str) -> dict[str, list[str]]:
    """What was said last, from the end of the host's own log."""
    from goncho_md.sync.transfer.items import spoken_text

    said: dict[str, list[str]] = {"user": [], "assistant": []}
    if os.path.isfile(transcript):
        with open(transcript, "rb") as file:
            file.seek(max(os.path.getsize(transcript) - 500_000, 0))
            for line in file:
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    message = entry["message"]
                    if entry.get("isMeta") or entry.get("isSidechain"):
                        continue
                    text = spoken_text(message["content"])
                    if text := typed(text) if message["role"] == "user" else text:
                        said[message["role"]].append(redacted_start(text, 8000))
    return said
