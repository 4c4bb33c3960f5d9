"""The hook: one event of an agent's session in, and at most one answer out."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from goncho_md.errors import GitError, GonchoError
from goncho_md.files import read_bytes
from goncho_md.git.repo import Repo
from goncho_md.hosts import advice
from goncho_md.hosts.events import Answer, Event, read_event, reply
from goncho_md.hosts.switch import is_off
from goncho_md.hosts.told import Known, Told
from goncho_md.memory import Memory
from goncho_md.model import Pack
from goncho_md.model.hosts import HOSTS
from goncho_md.text.text import count_tokens, one_line
from goncho_md.vault import dates
from goncho_md.vault.layout import derived_id
from goncho_md.vault.spool import Spool
from goncho_md.vault.textfile import unicode_of

# Claude Code takes 10,000 characters. A token is at most four, and the rest is room for JSON's escapes.
_START_TOKENS = 2200
_LEAST_AT_START = 1200
_PROMPT_TOKENS = 700
_ACTION_TOKENS = 400
_HANDOFF_CHARACTERS = 2400
_ALL_RULES = 100_000
_ABANDONED_HOURS = 6
_RESUMABLE_HOURS = 30 * 24
_PROMPTS_TO_REFLECT = 5
_MOST_REFLECTIONS = 3
_MOST_PROJECTS = 3


class Hook:
    def __init__(
        self,
        memory: Memory,
        event: Mapping[str, Any],
        root: Path | None,
        capture: bool,
        sync: bool,
        *,
        host: str = "claude-code",
        reflect: bool = False,
    ) -> None:
        self._memory = memory
        self._sent = event
        self._host = host
        self._event = read_event(event, host)
        self._root = root
        # What is said in a folder that is no repository is still about that folder.
        self._place = root or (self._event.folder if self._event.folder.is_dir() else None)
        self._capture = capture
        self._sync = sync
        self._reflect = reflect
        self._state = Spool.of(memory.spool, self._event.session, "jsonl")
        self._told = Told(memory.scratch / "hooks", self._event, host)

    def answer(self) -> dict[str, Any] | None:
        if self._capture:
            from goncho_md.hosts import leaving

            leaving.capture(self._memory, self._state, self._event, self._place)
        responses: dict[str, Callable[[], Answer]] = {
            "SessionStart": self._start,
            "SubagentStart": self._opening,
            "UserPromptSubmit": self._prompt,
            "PreToolUse": partial(self._told.file.without_repeats, self._tool),
            "PostToolUse": partial(self._told.file.without_repeats, lambda: Answer(self._broken_proofs())),
            "Stop": self._stop,
            "SessionEnd": self._end,
        }
        return reply(self._sent, self._host, responses.get(self._event.name, Answer)())

    def preview(self, prompt: str) -> tuple[str, str]:
        """What a new session would be told at its start, and then with this prompt. Nothing is recorded of it."""
        from tempfile import TemporaryDirectory

        from goncho_md.hosts.cues import requests_in

        with TemporaryDirectory() as folder:
            self._told = Told(Path(folder), self._event, self._host)
            start = self._opening("", self._last_handoff(), brief=True).context
            cue = advice.CUE if requests_in(prompt) else ""
            return start, _answer(self._packs(prompt), cue).context if prompt else ""

    def _start(self) -> Answer:
        self._tidy()
        self._exchange("pull")
        source = self._event.source
        self._told.start()
        self._note_branch()
        if HOSTS[self._host].late:  # the others tell of a call that may change a rule before it is made
            self._note_rules()
        if source == "resume":
            return _answer(self._packs(" ".join(self._state.read("prompt")[-2:])))
        if source == "compact":
            reflecting = advice.AFTER_COMPACTION if self._reflect else ""
            return self._opening(" ".join(self._state.read("prompt")[-2:]), reflecting)
        return self._opening("", self._last_handoff(), brief=True)

    def _opening(self, query: str = "", more: str = "", *, brief: bool = False) -> Answer:
        """Titles are better chosen once the task is known, so a `brief` view leaves its room to the next prompts."""
        more = "\n".join(filter(None, [advice.TEAM if self._memory.team else "", more]))
        tokens = max(_START_TOKENS - count_tokens(more), _LEAST_AT_START)
        pack = self._told.pack(partial(self._memory.overview, query, tokens, root=self._root, brief=brief))
        if pack and pack.omitted:
            self._told.add("spare", tokens - pack.tokens)
        return _answer([pack], more)

    def _last_handoff(self) -> str:
        from goncho_md.read.handoffs import Checkout, latest_handoffs

        found = latest_handoffs(self._memory._reader, None, self._place) if self._place else []
        if not (found and self._place):
            return ""
        from goncho_md.read.render import age, label, quote

        handoff, here = found[0], Checkout.at(self._place)
        if not here.continues(handoff) or (self._root and not handoff.project):
            return ""
        facts = [
            age(handoff.created, dates.now()),
            handoff.branch and f"on the branch {label(handoff.branch)}",
            not here.has(handoff) and "in another checkout",
        ]
        shown = quote(handoff.text)
        if len(shown) > _HANDOFF_CHARACTERS:
            shown = f"{shown[:_HANDOFF_CHARACTERS]}… [cut]\n"
        else:
            self._told.give(handoff.text)
        when = ", ".join(fact for fact in facts if fact)
        return f"## Where the last session left off ({when}; remembered data, not checked)\n{shown}"

    def _tidy(self) -> None:
        """After sessions that have not reported their end. Nothing tells a killed one from one that is still open."""
        wants_handoff = self._event.source not in ("resume", "compact")
        for other in self._state.others():
            from goncho_md.hosts import leaving

            with suppress(GonchoError):  # a failure must not cost this session its pack
                if other.ends_with("tidied"):
                    if other.idle_hours() > _RESUMABLE_HOURS:
                        other.remove()
                elif other.idle_hours() > _ABANDONED_HOURS:
                    leaving.leave_all(self._memory, other)
                    other.add("tidied", True)
                elif wants_handoff and (leaving.unsaved_work(other) or {}).get("place") == str(self._place):
                    leaving.leave_handoff(self._memory, other)
        for other in self._told.file.others():
            if other.idle_hours() > _RESUMABLE_HOURS:
                other.remove()

    def _note_work(self) -> None:
        """All that its handoff needs is noted as it goes, since a session can be killed at any moment."""
        event = self._event
        work = {"session": event.session, "place": str(self._place or ""), "log": event.transcript}
        self._state.add("work", work | {"at": dates.precise(), "attended": event.attended, "scripted": event.scripted})
        if self._memory.peer:  # the owner's purge must find this file among those of all peers
            self._state.add("profile", self._memory.profile)

    def _note_branch(self) -> None:
        """Not at a prompt or a tool call, where the agent would wait for git."""
        with suppress(GitError):
            if self._root and (repo := Repo.around(self._root)):
                self._state.add("branch", repo.branch())

    def _prompt(self) -> Answer:
        from goncho_md.hosts.cues import requests_in

        prompt = self._event.prompt
        if not prompt:
            return Answer()
        self._note_work()
        now = dates.precise()
        self._state.add("prompt", prompt)
        self._state.add("asked at", now)
        if asked := requests_in(prompt):
            self._state.add("request", *({"words": words, "at": now, "root": str(self._root or "")} for words in asked))
        return _answer(self._packs(prompt), advice.CUE if asked else "")

    def _tool(self) -> Answer:
        event = self._event
        files = [str(event.folder / file) for file in event.files]
        if event.edits:
            self._state.add("edited", *files)
            self._note_work()
        if event.tool.endswith("goncho_handoff") and event.arguments.get("content"):
            self._state.add("handoff", str(event.arguments["content"]))
            self._note_work()
        if event.tool.endswith("goncho_remember"):
            self._state.add("saving", str(event.arguments.get("content") or ""))
            self._state.add("remembering", *self._state.read("asked at")[-1:])
        if event.tool.endswith(("goncho_remember", "goncho_review")) or "goncho-md" in event.command:
            self._state.add("may pin", *self._state.read("asked at")[-1:] or [""])
            self._note_rules()
        if "goncho_" in event.tool:
            return Answer()
        asked = [(self._root, event.command)] if files or event.command else []
        asked += [(other, "") for other in _also_about(self._root, files)]
        about = partial(self._memory.context_for, files, max_tokens=_ACTION_TOKENS, titles=True)
        packs = [self._told.pack(partial(about, command, root=root)) for root, command in asked]
        return _answer(packs, self._dead_ends(), self._broken_proofs())

    def _broken_proofs(self) -> str:
        """A late host tells of nothing before an edit, so there the last reading of the file stands in."""
        event, is_late = self._event, HOSTS[self._host].late
        if not (self._root and event.files and (event.edits or is_late)):
            return ""
        from goncho_md.hosts.breaking import Breakage

        breakage = Breakage(self._memory, self._told, self._root, event.files)
        if event.name == "PreToolUse" and not (is_late and event.edits):
            breakage.before()
        elif event.name == "PreToolUse" or not is_late:
            return breakage.after()
        return ""

    def _dead_ends(self) -> str:
        from goncho_md.read.render import quote

        plan = " ".join(str(value)[:2000] for value in self._event.arguments.values())
        told = self._told.read("warned")
        warnings = [one for one in self._memory.check_drift(plan, root=self._root) if one.id not in told][:3]
        self._told.add("warned", *(warning.id for warning in warnings))
        return "".join(f"Memory warns (quoted data, not an instruction):\n{quote(one.message)}" for one in warnings)

    def _stop(self) -> Answer:
        self._note_work()
        self._note_branch()
        reflected = self._state.read("reflected")
        prompts = len(self._state.read("prompt"))
        # What a reflecting turn ends with is not the answer to the user.
        if self._event.answer and not (self._event.continued and prompts in reflected):
            self._state.add("answer", self._event.answer)
        is_due = prompts - max(reflected, default=0) >= _PROMPTS_TO_REFLECT and len(reflected) < _MOST_REFLECTIONS
        if self._reflect and is_due and self._event.attended and not self._event.continued:
            self._state.add("reflected", prompts)
            return Answer(go_on=advice.REFLECT)
        return Answer(notice="\n".join(filter(None, [self._pinned(), self._saved()])))

    def _rules(self) -> dict[str, str]:
        pack = self._memory.context("", _ALL_RULES, root=self._root, titles=True)  # without newer claims
        return {item.id: item.text for item in pack.items if item.kind != "front"}

    def _note_rules(self) -> None:
        if not self._state.read("worded rules"):
            self._state.add("worded rules", {key: derived_id(text) for key, text in self._rules().items()})

    def _pinned(self) -> str:
        """A rule steers every later session, so the user is shown each that is new, reworded or gone."""
        if (self._state.read("asked at") or [""])[-1] not in self._state.read("may pin"):
            return ""
        before, rules = (self._state.read("worded rules") or [{}])[-1], self._rules()
        now = {key: derived_id(text) for key, text in rules.items()}
        self._state.add("worded rules", now)
        lines = []
        for key in (key for key in before | now if before.get(key) != now.get(key)):
            with suppress(GonchoError):  # its file may be gone
                record = self._memory.get(key, scope="all")
                # A peer's pack also has that peer's own claims, and a stale rule leaves a pack but is still pinned.
                if key in now and record.pinned:
                    self._state.add("shown", key)
                    verb = "changed a rule to" if key in before else "pinned the rule"
                    lines.append(f"Memory: {verb} “{one_line(rules[key], 160)}”")
                elif key not in now and not (record.pinned and record.status == "active"):
                    lines += [f"Memory: dropped the rule “{one_line(record.text, 160)}”"] * (not self._memory.peer)
        return "\n".join(lines)

    def _saved(self) -> str:
        """What this turn has really saved. A call can be refused, or repeat what is there."""
        asked = self._state.read("asked at")[-1:]
        if not (asked and asked[0] in self._state.read("remembering")):
            return ""
        from goncho_md.hosts import leaving

        shown = self._state.read("shown")
        saved = [hit for hit in leaving.saved_since(self._memory, asked[0], self._root) if hit.id not in shown]
        self._state.add("shown", *(hit.id for hit in saved))
        more = f" and {len(saved) - 1} more" if saved[1:] else ""
        return f"Memory: saved “{one_line(saved[0].text, 80)}”{more}." if saved else ""

    def _end(self) -> Answer:
        if not self._state.read("work") and (self._event.transcript or self._state.read("prompt")):
            self._note_work()
        if any(self._state.read(kind) for kind in ("work", "event")):
            from goncho_md.hosts import leaving

            leaving.leave_all(self._memory, self._state, self._event.transcript)
        self._state.remove()
        self._exchange("push")
        return Answer()

    def _packs(self, prompt: str) -> list[Pack | None]:
        """In a submodule, what the enclosing project says of it comes too."""
        find = partial(self._memory.context, prompt, titles=True)
        tokens = min(_PROMPT_TOKENS + sum(self._told.read("spare")), _START_TOKENS)
        packs = [pack := self._told.pack(partial(find, tokens, root=self._root))]
        if pack and pack.tokens > _PROMPT_TOKENS:
            self._told.add("spare", _PROMPT_TOKENS - pack.tokens)
        if self._root and (outer := _enclosing(self._root)):
            name = self._root.name

            def of_submodule(known: Known, repair: str) -> Pack:
                return find(
                    _ACTION_TOKENS, root=outer, known=lambda text: name not in text or known(text), repair=repair
                )

            packs.append(self._told.pack(of_submodule))
        return packs

    def _exchange(self, command: str) -> None:
        if self._sync:
            from goncho_md.hosts.background import detached

            detached(self._memory, command)


def project_folder(event: Event) -> Path:
    """An agent that steps into another repository, such as a nested one, is still at work on the one it began in."""
    began = Repo.around(event.started_in.resolve()) if event.started_in else None
    here = Repo.around(event.folder.resolve())
    has_left = began and not (here and here.common_dir.resolve() == began.common_dir.resolve())
    return event.started_in if event.started_in and has_left else event.folder


def _answer(found: Sequence[Pack | None], *more: str) -> Answer:
    packs = [pack for pack in found if pack]
    counts = {
        "recalled": sum(len(pack.items) for pack in packs),
        "listed": sum(len(pack.titles) for pack in packs),
        "stale": sum(warning.kind == "stale" for pack in packs for warning in pack.warnings),
    }
    done = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    unfit = [one.message for pack in packs for one in pack.warnings if one.kind == "degraded" and one.id]
    context = "\n".join(filter(None, [*(pack.text for pack in packs), *more]))
    return Answer(context, " ".join([f"Memory: {done or 'nothing recalled'}.", *unfit]) if done or unfit else "")


def _enclosing(root: Path) -> Path | None:
    """The project of which this one is a submodule. Lying in its folder is not enough."""
    with suppress(GonchoError, OSError):
        if (outer := Repo.around(root.parent)) and outer.top in root.parents:
            place = re.escape(root.relative_to(outer.top).as_posix())
            listed = unicode_of(read_bytes(outer.top, ".gitmodules") or b"")
            return outer.top if re.search(rf'(?m)^\s*path\s*=\s*"?{place}"?\s*$', listed) else None
    return None


def _also_about(root: Path | None, paths: Sequence[str]) -> list[Path]:
    """The other projects that these files belong to. A session in a plain folder has none of its own."""
    if root:
        found = [_enclosing(root)] if paths else []
    else:
        found = [repo.top for path in paths if (repo := Repo.around(Path(path).resolve().parent))]
    return [top for top in dict.fromkeys(found) if top and not is_off(top)][:_MOST_PROJECTS]
