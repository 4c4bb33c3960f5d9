"""What a session leaves behind: its captured events, its handoff, and the requests to remember that nobody acted on."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from goncho_md.errors import GonchoError, InputError
from goncho_md.hosts import caller
from goncho_md.hosts.events import Event
from goncho_md.hosts.switch import is_off
from goncho_md.memory import Memory
from goncho_md.model import Hit
from goncho_md.sync.transfer.typed import typed
from goncho_md.text.patterns import lazy
from goncho_md.text.secrets import redacted_start
from goncho_md.text.text import one_line, printable
from goncho_md.text.words import content_terms
from goncho_md.vault import dates
from goncho_md.vault.layout import PROFILES, WORKSPACE
from goncho_md.vault.spool import Spool
from goncho_md.vault.transcript import ANSWERED, ASKED


def leave_all(memory: Memory, state: Spool, log: str = "") -> None:
    """Each thing is left once, and the state stays, since a session that seemed to be over may go on."""
    with memory.batch():
        _store(memory, state)
        _propose_requests(memory, state)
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
    text = _handoff(state, "" if state.read("purged") else log or last["log"], place)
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


def _propose_requests(memory: Memory, state: Spool) -> None:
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


def _handoff(state: Spool, transcript: str, root: Path | None) -> str:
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


_EVENTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt",
    "PreToolUse": "pre_tool_use",
    "PostToolUse": "post_tool_use",
    "PostToolUseFailure": "tool_failure",
    "PreCompact": "compact",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
    "Stop": "stop",
    "SessionEnd": "session_end",
}

_BATCH = 100
_MOST_LINKED = 100
_OUR_TOOL = lazy(r"goncho[-_](?:md|context|search|recall|remember|review|handoff)")
_OUR_COMMAND = lazy(r"(?:^|[\s;&|(/])(?:goncho-md|-m goncho_md)\s")
_SEARCH = lazy(r"(?i)grep|search|\b(?:rg|ag|ack|find|findstr|select-string)\b")
_VARIABLE = lazy(r"\$\{?(\w+)}?")
_COMMAND_READ = 4000
# A result is often JSON, in which a line ends with the two characters `\n`.
_LINE_END = lazy(r"(?<=\n)|(?<=\\n)")
# As a search of a folder with a vault in it names them.
_OUR_FILE = lazy(r"(?:profiles/[^/\s]{1,200}|workspace)/(?:claims|evidence|handoffs|slots|summaries)/\S{1,300}\.md[:-]")


def capture(memory: Memory, state: Spool, event: Event, root: Path | None) -> None:
    """Events wait aside, to be written as one commit at a pause."""
    from goncho_md.write.transcripts import as_text

    # A call is repeated by its result. Some hosts tell of the two at once.
    is_empty = (event.name == "PreToolUse" and event.output is None) or (
        event.name == "UserPromptSubmit" and not event.prompt
    )
    if event.name not in _EVENTS or is_empty or _reads_memory(memory, event, root):
        return
    fields = {
        "content": event.prompt or event.answer,
        "input": event.command or event.arguments,
        "output": event.output,
        "error": event.error,
    }
    entry = {name: as_text(value) for name, value in fields.items() if value}
    if "output" in entry:
        entry["output"] = "".join(line for line in _LINE_END.split(entry["output"]) if not _OUR_FILE.search(line))
    entry |= {
        "event": "assistant_response" if event.name == "Stop" and event.answer else _EVENTS[event.name],
        "observed_at": dates.precise(),
        "session_key": event.session,
        "tool_name": event.tool,
        "root": str(root or ""),
    }
    state.add("event", entry)
    if event.name == "PreCompact" or (event.name == "Stop" and len(state.read("event")) - _stored(state) >= _BATCH):
        _store(memory, state)


def _reads_memory(memory: Memory, event: Event, root: Path | None) -> bool:
    """As evidence, a copy of a memory would outlive its being forgotten."""
    if _OUR_TOOL.search(event.tool) or _OUR_COMMAND.search(event.command):
        return True
    if not event.tool:
        return False
    project = Path(os.path.realpath(root or event.folder))
    ours = []
    for vault in (Path(os.path.realpath(one.path)) for one in (memory, memory.team) if one):
        ours += [vault / PROFILES, vault / WORKSPACE] if project.is_relative_to(vault) else [vault]
    is_search = _SEARCH.search(f"{event.tool} {event.command}")
    named = {Path(os.path.realpath(event.folder / word)) for word in _words(event)}
    return any(
        str(folder) in event.command
        or path.is_relative_to(folder)
        or (is_search and folder.is_relative_to(path) and not path.is_relative_to(project))
        for folder in ours
        for path in named
    )


def _words(event: Event) -> Iterator[str]:
    """Whatever in a call may be a path, as a shell would spell it out."""
    command = event.command[:_COMMAND_READ]
    reader = shlex.shlex(command, posix=True, punctuation_chars=";&|()<>=")
    reader.whitespace_split = True
    reader.commenters = ""
    reader.escape = "" if os.name == "nt" else reader.escape
    try:
        words = list(reader)
    except ValueError:  # a quote is left open
        words = command.split()
    given = [value for value in event.arguments.values() if isinstance(value, str) and len(value) < _COMMAND_READ]
    for word in (".", *event.files, *words, *given):
        if word.isprintable():
            yield os.path.expanduser(_VARIABLE.sub(lambda name: caller.getenv(name[1]) or name[0], word))


def _store(memory: Memory, state: Spool) -> None:
    """They are counted, not cleared, as another hook may be adding one just now."""
    before = _stored(state)
    if events := state.read("event")[before:]:
        silenced = {root for root in {event.get("root") for event in events} if root and is_off(Path(root))}
        with memory.batch():
            for event in (event for event in events if event.get("root") not in silenced):
                root = event.get("root") or ""
                try:
                    memory.capture(event, root=root if os.path.isdir(root) else None)
                except InputError as error:  # one that can never be stored must not hold up the rest
                    import logging

                    logging.getLogger(__name__).warning("goncho-md: an event was not kept. %s", error)
        state.add("stored", before + len(events))


def _stored(state: Spool) -> int:
    return int(max(state.read("stored"), default=0))
