"""Hooks, pulls and edits on the page go on while memories that all three have met are purged."""

from __future__ import annotations

import json
import random
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import httpx

from benchmarks.stress.audit import Outcome, is_found, traces
from benchmarks.stress.beside import Step, repeating
from benchmarks.stress.work import PERSON, Ledger, clones, git, new_word, open_vault, write_many
from goncho_md import GonchoError, Memory
from goncho_md.errors import ConflictError

_COMMAND = (sys.executable, "-m", "goncho_md", "--vault")


def together(folder: Path, seed: int, rounds: int) -> Outcome:
    (vault,) = clones(folder, 1)
    ledger, spoken = Ledger(folder / "ledger"), Ledger(folder / "spoken")
    outcome = Outcome()
    chance = random.Random(f"{seed} together")
    git(folder, "init", "--quiet", "project")
    doomed: list[str] = []
    with _served(vault) as page:
        steps: dict[str, Step] = {f"agent:host-{number}": partial(_converse, spoken) for number in range(2)}
        steps |= {f"person:{PERSON}": partial(_edit, page, ledger), "agent:puller": _pull}
        with repeating(vault, steps, seed, outcome):
            for number in range(1, rounds + 1):
                doomed.append(new_word(chance))
                try:
                    failures = list(_round(vault, page, ledger, doomed[-1], chance))
                except (GonchoError, subprocess.CalledProcessError) as error:
                    outcome.failures.append(f"round {number} failed: {error!r}")
                    break
                outcome.counts["purges"] += 1
                outcome.failures += [f"in round {number}, {failure}" for failure in failures]
    outcome.audit(vault, ledger)
    with open_vault(vault, "agent:audit") as memory:
        outcome.failures += [f"the prompt {word} was not kept" for word in spoken.read() if not is_found(memory, word)]
    outcome.failures += [f"at the end, {trace}" for trace in traces(vault, doomed)]
    return outcome


def _round(vault: Path, page: _Page, ledger: Ledger, word: str, chance: random.Random) -> Iterator[str]:
    """The word is in an open conversation, an open form, the remote and another clone when it is purged."""
    remote, other = vault.with_name("remote.git"), vault.with_name("other")
    fact, session = f"The spare key is kept at the {word} bakery.", new_word(chance)
    _hook(vault, session, "UserPromptSubmit", prompt=f"Remember this. {fact}")
    with open_vault(vault, f"person:{PERSON}") as memory:
        claim = memory.remember(fact).id
        _hook(vault, session, "Stop", last_assistant_message=f"Saved. {fact}")
        form = page.form(claim)
        memory.push()
        with Memory.open(other, clone_from=str(remote), actor="agent:other") as elsewhere:
            write_many(elsewhere, "agent:other", ledger, str(chance.random()), 2)
            elsewhere.push()
        memory.pull()
        pushes = memory.history.purge(claim).pushes
    _hook(vault, session, "SessionEnd", reason="other")
    if page.save(form, "It opens at six."):
        yield "a form of the purged claim was saved"
    yield from traces(vault, [word])

    for push in pushes:
        subprocess.run(shlex.split(push), check=True, capture_output=True)
    with open_vault(other, "agent:other") as elsewhere:
        try:
            elsewhere.push()
            yield "a clone with the purged claim could push"
        except ConflictError:
            pass
    shutil.rmtree(other)
    git(remote, "gc", "--quiet", "--prune=now")
    yield from (f"on the remote, {trace}" for trace in traces(remote, [word]))


def _converse(spoken: Ledger, memory: Memory, author: str, chance: random.Random) -> str:
    """Its pack has the doomed claim, while there is one. A prompt counts once its conversation has ended."""
    session, word = new_word(chance), new_word(chance)
    _hook(memory.path, session, "UserPromptSubmit", prompt=f"Where is a spare key for {word}?")
    _hook(memory.path, session, "Stop", last_assistant_message="I have looked it up.")
    _hook(memory.path, session, "SessionEnd", reason="other")
    spoken.add(word, author)
    return "conversations"


def _hook(vault: Path, session: str, name: str, **fields: str) -> None:
    project = vault.with_name("project")
    event = json.dumps({"hook_event_name": name, "session_id": session, "cwd": str(project), **fields})
    command = [*_COMMAND, str(vault), "hook", "--host", "claude-code", "--capture"]
    subprocess.run(command, input=event, text=True, stdout=subprocess.DEVNULL, check=True)


def _pull(memory: Memory, _: str, __: random.Random) -> str:
    try:
        memory.pull()
    except ConflictError as error:
        if "purged here" not in str(error):
            raise
        return "pulls refused until the remote was replaced"
    return "pulls"


def _edit(page: _Page, ledger: Ledger, memory: Memory, _: str, chance: random.Random) -> str:
    first, second = new_word(chance), new_word(chance)
    claim = memory.remember(first).id
    ledger.add(first, PERSON)
    if not page.save(page.form(claim), second):
        raise LookupError(f"the page refused an edit of {claim}, which nobody else had changed")
    ledger.add(second, PERSON)
    return "edits on the page"


@contextmanager
def _served(vault: Path) -> Iterator[_Page]:
    command = [*_COMMAND, str(vault), "serve", "--port", "0"]
    log = vault.with_name("serve.log")
    with open(log, "w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while not (link := re.search(r"(http://127\.0\.0\.1:\d+)/sign-in\S+(?=\n)", log.read_text())):
                if server.poll() is not None:
                    raise RuntimeError(f"The server did not start: {log.read_text()}")
                time.sleep(0.1)
            yield _Page(link[1], dict(httpx.get(link[0], trust_env=False).cookies))
        finally:
            server.terminate()


class _Form(HTMLParser):
    """The page's form that has a text area, as a browser would send it."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.action = self.area = ""
        self.fields: dict[str, str] = {}
        self._is_in_area = False
        self.feed(next(form for form in re.findall(r"(?s)<form.*?</form>", html) if "<textarea" in form))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.action = given["action"]
        elif tag in ("input", "textarea") and "name" in given:
            self.fields[given["name"]] = given.get("value", "")
            self._is_in_area = tag == "textarea"
            self.area = given["name"] if self._is_in_area else self.area

    def handle_endtag(self, tag: str) -> None:
        self._is_in_area = False

    def handle_data(self, data: str) -> None:
        if self._is_in_area:
            self.fields[self.area] += data


@dataclass(frozen=True)
class _Page:
    """A browser that is signed in."""

    address: str
    cookies: dict[str, str]

    def form(self, key: str) -> _Form:
        with self._client() as client:
            return _Form(client.get("/edit", params={"id": key}).raise_for_status().text)

    def save(self, form: _Form, more: str) -> bool:
        """Whether the page took the text with these words added."""
        with self._client() as client:
            answer = client.post(
                form.action, data=form.fields | {form.area: f"{form.fields[form.area].strip()} {more}"}
            )
        if answer.is_server_error:
            answer.raise_for_status()
        return answer.is_redirect

    def _client(self) -> httpx.Client:
        return httpx.Client(base_url=self.address, cookies=self.cookies, trust_env=False, timeout=150)
