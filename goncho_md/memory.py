"""The `Memory` facade. It wires the parts together and holds no logic of its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from goncho_md.errors import InputError
from goncho_md.index.view import Filters, Shown
from goncho_md.read.reader import Reader, Root
from goncho_md.text.text import TokenCounter, storable
from goncho_md.vault import dates, settings, spool
from goncho_md.vault.layout import FRONT_PAGE, encode_name
from goncho_md.vault.projects import optional_root, resolve_root
from goncho_md.wiring import Shared, default_agent, open_vault

if TYPE_CHECKING:
    import threading

    from goncho_md.history.facade import History
    from goncho_md.index.hub import Embedder
    from goncho_md.index.space import Progress
    from goncho_md.model import (
        Consolidation,
        Exchange,
        Explanation,
        Hit,
        Imported,
        Link,
        Listing,
        Message,
        Mounted,
        Pack,
        PackWarning,
        Record,
        Remedy,
        Report,
        Status,
        SyncResult,
        Trace,
        Written,
    )
    from goncho_md.read.context import Packs
    from goncho_md.read.recall import Search
    from goncho_md.sync.remote import Remote
    from goncho_md.verify.checkers import Checker
    from goncho_md.write.consolidate import Extractor
    from goncho_md.write.headers import Details
    from goncho_md.write.judge import Judge
    from goncho_md.write.named import Notes, Slots
    from goncho_md.write.people import Peers, Sessions
    from goncho_md.write.review import Review
    from goncho_md.write.work import Actions, Handoffs
    from goncho_md.write.writer import Writer


class SearchOptions(Filters, total=False):
    """With `root`, other projects' memories are left out, and hits that were stale there when last checked are checked
    again and marked. With `verify`, all are checked.
    """

    scope: str | None
    root: Root
    session: str | None
    now: datetime | None
    weights: Mapping[str, float] | None
    verify: bool


class PackOptions(Filters, total=False):
    """`known` says of a text that the prompt has it already, so that it is not repeated. `repair` is a line that tells
    the reader how to mend a memory, for a pack that has a stale one or a recheck. With `titles`, only a strong match
    is given in full, and the next best are listed for `context_of` to open.
    """

    root: Root
    session: str | None
    scope: str | None
    now: datetime | None
    count_tokens: TokenCounter
    known: Callable[[str], bool] | None
    repair: str
    titles: bool


class Memory:
    """One profile of a vault. A handle is safe to share between threads."""

    def __init__(self, reader: Reader, shared: Shared) -> None:
        """Use `Memory.open`."""
        self._reader = reader
        self._shared = shared

    @classmethod
    def open(
        cls,
        vault: str | os.PathLike[str],
        profile: str = "default",
        *,
        create: bool = False,
        clone_from: str | None = None,
        team: str | os.PathLike[str] | None = None,
        retrieval: str | None = None,
        actor: str | None = None,
        checkers: Sequence[Checker] = (),
        embedder: Embedder | None = None,
        judge: Judge | None = None,
        progress: Progress | None = None,
    ) -> Memory:
        """Open a vault. With `create`, make it and the profile's front page if they are not there.

        With `clone_from`, a git URL, make it a clone of that vault. `team` is a second vault, whose
        workspace is read too, and takes the writes of scope "workspace".
        """
        path = Path(vault).expanduser().resolve()
        return cls(
            *open_vault(
                path,
                profile,
                create=create,
                clone_from=clone_from,
                team=team,
                retrieval=retrieval,
                actor=actor,
                checkers=checkers,
                embedder=embedder,
                judge=judge,
                progress=progress,
            )
        )

    @property
    def path(self) -> Path:
        """The vault's folder. Paths in results are relative to it."""
        return self._reader.store.vault

    @property
    def profile(self) -> str:
        """The name of the profile that this handle reads and writes."""
        return self._reader.rights.profile

    @property
    def front_page(self) -> str:
        """The path of the profile's front page, which is first in every pack."""
        return f"{self._reader.rights.space}/{FRONT_PAGE}"

    @property
    def commits(self) -> bool:
        """Whether writes become commits. They do not where the vault sets `commit = "manual"`."""
        return self._reader.store.mode == "auto"

    @property
    def all_committed(self) -> bool:
        """Whether every acknowledged write has become a commit."""
        return self.commits and not self._reader.store.journal.size()

    @property
    def waiting_on(self) -> str | None:
        """Why this handle's last write is not committed yet."""
        return self._reader.store.waiting_on

    @property
    def peer(self) -> str | None:
        """The peer that this handle is fenced to, if any."""
        return self._reader.peer

    @property
    def team(self) -> Memory | None:
        """The team's vault, for its history and its review queue."""
        return Memory(self._reader.on("workspace"), self._shared.team) if self._shared.team else None

    @property
    def scratch(self) -> Path:
        """A folder in the cache for an adapter's own files. Each peer has its own, and it can vanish at any time."""
        return self._shared.indexes.cache / spool.owner(self._reader.rights.space, self.peer)

    @property
    def spool(self) -> Path:
        """A folder for what a hook has captured and not stored yet. It is the only copy, so it is not in the cache."""
        state = self._reader.store.state
        return spool.folder(state, self._shared.indexes.cache) / spool.owner(self._reader.rights.space, self.peer)

    def as_agent(self) -> Memory:
        """This handle, or if it is a person's, one that cannot do what only a person may."""
        if not self._reader.rights.is_person:
            return self
        return Memory(self._reader.acting(actor=default_agent(self._reader.rights.space)), self._shared)

    def as_shown(self, *shown: str) -> Memory:
        """A handle that changes only what was shown, and raises `ConflictError` for anything else.

        Pass the `hash` of each record and the `shown` of each review card that the person was looking at.
        """
        return Memory(self._reader.acting(shown=Shown(" ".join(shown).split())), self._shared)

    def for_peer(self, peer: str) -> Memory:
        """A handle that sees and writes this peer's memory, and sees what belongs to no peer."""
        encode_name(peer, "peer")
        if self._reader.peer not in (None, peer):
            raise InputError("This handle is fenced to another peer. Call for_peer() on the handle from Memory.open.")
        return Memory(self._reader.acting(peer=peer), self._shared)

    # Writing

    def remember(self, /, text: str, **details: Unpack[Details]) -> Written:
        """Store a claim. With `root` it belongs to that project, and `.checks` says whether it holds there now.

        Outside a batch, `.similar` has the claims that it may replace. One that is `proposed` waits for a person.
        `proof` is one to three parts of the project that show it to be true, such as `{"file": PATH, "quote": TEXT}`.
        `title` stands for it in lists, and `when` names the situations that call for it. One that is `pinned` is a
        rule, which every pack has.
        """
        from goncho_md.write.claims import remember

        return self._weighed(remember(self._writer.on(details.get("scope")), text, details), details.get("root"))

    def _weighed(self, written: Written, root: Root) -> Written:
        from goncho_md.write.claims import weighed

        return weighed(self._writer, self._shared.models, self._shared.judge, written, root)

    def update(
        self,
        id: str,
        text: str | None = None,
        *,
        title: str | None = None,
        when: str | None = None,
        pinned: bool | None = None,
        tags: Sequence[str] | None = None,
        proof: Any = None,
        root: Root = None,
        if_hash: str | None = None,
        scope: str | None = None,
    ) -> Written:
        """Change a memory in place. A new text loses the old proof. A `title` or `when` of "" removes it.

        To record that a fact changed, use `remember(supersedes=...)`.
        """
        from goncho_md.write.claims import reword
        from goncho_md.write.headers import signposts

        writer = self._holding(id, scope)
        signs = signposts(writer, title, when, pinned) | ({} if tags is None else {"tags": writer.labels(tags, "tag")})
        decide = partial(reword, text=text, signs=signs, root=optional_root(root), proof=proof)
        return writer.change(id, scope, decide, if_hash)

    def forget(self, id: str, *, reason: str | None = None, scope: str | None = None) -> Written:
        """Retire a memory. Its file stays, as a tombstone."""
        from goncho_md.write.retiring import retire

        return self._holding(id, scope).change(id, scope, partial(retire, reason=reason))

    def share(self, id: str, root: str | os.PathLike[str]) -> Written:
        """Move a memory to the team's vault, with its proof and without its evidence. Yours is superseded by it."""
        from goncho_md.write.retiring import share

        return self._writer.change(id, "profile", partial(share, root=resolve_root(root)))

    def add_messages(self, session: str, messages: Iterable[Message], *, scope: str | None = None) -> list[Written]:
        """Append turns to a session's transcript, as one commit."""
        from goncho_md.write.transcripts import add_messages

        return add_messages(self._writer, session, messages, scope)

    def new(self, kind: str, name: str | None = None, *, root: Root = None, scope: str | None = None) -> Written:
        """Start a claim, slot or note from its template."""
        from goncho_md.write.pages import start_file

        return start_file(self._writer.on(scope), kind, name, optional_root(root), scope)

    @contextmanager
    def batch(self) -> Iterator[Memory]:
        """Many writes, one commit. Other writers wait. What was written is kept even if the block raises."""
        with self._writer.open(batch=True), self._shared.indexes.batch():
            yield self

    @cached_property
    def slots(self) -> Slots:
        """Named values, such as a preferred editor."""
        from goncho_md.write.named import Slots

        return Slots(self._writer)

    # Reading

    def get(self, id: str, *, scope: str | None = None) -> Record:
        """The memory with this id or path, whatever its status."""
        return self._reader.get(id, scope)

    def search(self, /, query: str, limit: int = 10, **options: Unpack[SearchOptions]) -> list[Hit]:
        """The best hits first."""
        return list(self.recall(query, limit, explain=False, **options).hits)

    def recall(
        self, /, query: str, limit: int = 10, *, explain: bool = True, **options: Unpack[SearchOptions]
    ) -> Trace:
        """A search with its reasons."""
        from goncho_md.read.recall import marked, recall

        root, now, weights = options.pop("root", None), options.pop("now", None), options.pop("weights", None)
        scope, session, every = options.pop("scope", None), options.pop("session", None), options.pop("verify", False)
        spaces = self._reader.visible(scope, root, session=session, now=now, filters=options, hurried=True)
        search = self._search(query, _positive(limit, "limit"), now)._replace(weights=weights, explain=explain)
        trace = recall(spaces, self._shared.models, search)
        if root is None:
            return trace
        return marked(self._reader, lambda: self._shared.verifiers, trace, resolve_root(root), every=every)

    def links(self, id: str, *, scope: str | None = None) -> list[Link]:
        """The memories that this one points to, those that point to it, and those that cite the same code."""
        from goncho_md.index.graph import links_of

        visible, path = self._reader.holding(id, scope)
        return links_of(visible.in_states("former"), path)

    def link_counts(self, *, scope: str | None = None) -> dict[str, int]:
        """How many links of each type the visible memories have."""
        from goncho_md.index.graph import link_counts

        return link_counts(self._reader.visible(scope))

    def context(self, /, query: str = "", max_tokens: int = 2000, **options: Unpack[PackOptions]) -> Pack:
        """Markdown for a prompt, checked against `root`. Stale text is in `.warnings`, never in `.items`."""
        from goncho_md.read.context import Ask

        ask = Ask.of(_positive(max_tokens, "max_tokens"), **options)
        return self._packs.for_task(self._search(query, 1, ask.now), ask)

    def explain(self, query: str = "", max_tokens: int = 2000, **options: Unpack[PackOptions]) -> Explanation:
        """The pack that `context` gives for the same arguments, and why each match is in it or is not.

        Only a person is told of a match that is quarantined, proposed or confined to another session.
        """
        from goncho_md.read.context import Ask

        ask = Ask.of(_positive(max_tokens, "max_tokens"), **options)
        return self._packs.explain(self._search(query, 1, ask.now), ask)

    def context_for(
        self,
        files: Sequence[str | os.PathLike[str]] = (),
        command: str = "",
        max_tokens: int = 400,
        *,
        root: Root = None,
        scope: str | None = None,
        known: Callable[[str], bool] | None = None,
        repair: str = "",
        titles: bool = False,
    ) -> Pack:
        """A pack of only the memories that name these files of `root`, their symbols, or this shell command."""
        from goncho_md.read.context import Ask

        ask = Ask(
            _positive(max_tokens, "max_tokens"), root=root, scope=scope, known=known, repair=repair, titles=titles
        )
        return self._packs.for_action(files, _query(command), ask)

    def context_of(
        self,
        ids: Sequence[str],
        max_tokens: int = 4000,
        *,
        root: Root = None,
        session: str | None = None,
        scope: str | None = None,
        repair: str = "",
    ) -> Pack:
        """A pack of the memories with these ids, checked against `root`. An id that is not in force is a warning."""
        from goncho_md.read.context import Ask

        ask = Ask(_positive(max_tokens, "max_tokens"), root=root, session=session, scope=scope, repair=repair)
        return self._packs.of_ids(ids, ask)

    def overview(
        self,
        query: str = "",
        max_tokens: int = 2200,
        *,
        root: Root = None,
        scope: str | None = None,
        known: Callable[[str], bool] | None = None,
        repair: str = "",
        brief: bool = False,
    ) -> Pack:
        """A pack for an agent's start: the rules, then all other memory in full if it fits, or else by title.

        If not even the titles fit, the matches of `query` and the newest are listed, and the rest named as groups.
        With `brief`, only a few are listed if most would not fit, which leaves the room for when the task is known.
        """
        from goncho_md.read.context import Ask

        ask = Ask(_positive(max_tokens, "max_tokens"), root=root, scope=scope, known=known, repair=repair)
        return self._packs.overview(self._search(query, 1, None), ask, brief)

    def topics(self, limit: int = 30, *, root: Root = None, scope: str | None = None) -> dict[str, int]:
        """What the newest memories are about, each topic with its number of memories."""
        from goncho_md.read.overview import topics

        return topics(self._reader.visible(scope, root), _positive(limit, "limit"))

    def verify(
        self, root: Root = None, *, scope: str | None = None, since: str | None = None, id: str | None = None
    ) -> list[Report]:
        """A report for each of the project's claims, and for each other passage that cites something.

        With `id`, only for that memory.
        """
        from goncho_md.read.checks import audit, waived

        spaces = self._reader.visible(scope)
        reports = audit(self._reader, self._shared.verifiers, optional_root(root), scope, since=since, key=id)
        return [waived(spaces, report) for report in reports]

    def fix(
        self, root: str | os.PathLike[str], *, any_branch: bool = False, scope: str | None = None, id: str | None = None
    ) -> list[Written]:
        """Follow moved files, symbols and lines, and renamed functions, as one commit. With `id`, in that memory."""
        from goncho_md.write.fix import fix_memories

        writer = self._holding(id, scope) if id else self._writer.on(scope)
        return fix_memories(writer, resolve_root(root), scope=scope, any_branch=any_branch, key=id)

    def confirm(
        self,
        id: str,
        root: str | os.PathLike[str],
        *,
        proof: Any = None,
        reason: str | None = None,
        scope: str | None = None,
    ) -> Written:
        """Record that you looked and the memory holds, which ends its recheck. If it is stale, only a person may.

        A broken proof needs a new `proof`. If a person gives none, it is renewed from the lines that are there now.
        """
        from goncho_md.write.confirm import confirm

        decide = partial(confirm, root=resolve_root(root), reason=reason, proof=proof)
        return self._writer.holding(id, scope).change(id, scope, decide)

    # Trust

    @cached_property
    def review(self) -> Review:
        """What waits for a decision, and the calls that repair a memory."""
        from goncho_md.write.review import Review

        return Review(self._writer)

    def observe(
        self,
        session: str,
        kind: str,
        text: str = "",
        *,
        tool: str | None = None,
        input: str | None = None,
        id: str | None = None,
        at: datetime | None = None,
        root: Root = None,
    ) -> Written:
        """Append a prompt, response, tool_call, tool_result, error or event. The same `id` is stored once."""
        from goncho_md.write.transcripts import observe

        return observe(
            self._writer, session, kind, text, tool=tool, input=input, key=id, at=at, root=optional_root(root)
        )

    def add_anchor(
        self, text: str, *, instead: str | None = None, root: Root = None, scope: str | None = None
    ) -> Written:
        """Record a dead end. A pack for a task that resembles it warns."""
        from goncho_md.write.pages import add_anchor

        return add_anchor(self._writer.on(scope), text, instead, optional_root(root), scope)

    def check_drift(self, plan: str, *, root: Root = None, scope: str | None = None) -> list[PackWarning]:
        """A warning for each dead end that the plan resembles."""
        from goncho_md.read.actions import resembled
        from goncho_md.read.render import dead_end

        return [dead_end(anchor).warning() for anchor in resembled(self._reader.visible(scope, root), _query(plan))]

    def consolidate(self, session: str | None = None, *, extractor: Extractor | None = None) -> Consolidation:
        """Summarise one session or all, and propose the claims found in them. Repeating it adds nothing."""
        from goncho_md.write.consolidate import consolidate

        return consolidate(self._writer, session, extractor)

    def feedback(self, subject: Pack | str, outcome: str, *, note: str | None = None) -> list[Written]:
        """Record that a memory, or all that a pack held but the front page, "helped" or "harmed"."""
        from goncho_md.write.transcripts import feedback

        ids = [subject] if isinstance(subject, str) else [item.id for item in subject.items if item.kind != "front"]
        return feedback(self._writer, ids, outcome, note)

    # Work and people

    @cached_property
    def handoffs(self) -> Handoffs:
        """What one session leaves for the next."""
        from goncho_md.write.work import Handoffs

        return Handoffs(self._writer)

    @cached_property
    def peers(self) -> Peers:
        """The people that an agent talks to, and a card of facts about each."""
        from goncho_md.write.people import Peers

        return Peers(self._writer)

    @cached_property
    def sessions(self) -> Sessions:
        """Conversations, and who is in them."""
        from goncho_md.write.people import Sessions

        return Sessions(self._writer)

    @cached_property
    def actions(self) -> Actions:
        """Steps of work, and which depend on which."""
        from goncho_md.write.work import Actions

        return Actions(self._writer)

    @cached_property
    def notes(self) -> Notes:
        """Whole notes that a program keeps under names of its own."""
        from goncho_md.write.named import Notes

        return Notes(self._writer)

    def add_image(
        self, image: str | os.PathLike[str], alt: str, *, root: str | os.PathLike[str], scope: str | None = None
    ) -> Written:
        """Remember an image under `root` by its alt text and checksum. The image itself is not copied.

        The memory goes stale when the image changes. Add the image again to renew it.
        """
        from goncho_md.write.pages import add_image

        return add_image(self._writer.on(scope), Path(image), alt, root=resolve_root(root), scope=scope)

    def capture(self, event: Mapping[str, Any], *, root: Root = None) -> Written:
        """Keep an event of an agent's loop as evidence, with secrets masked and its text cut to 16 KiB.

        It needs `session_key` and `event`, which is session_start, user_prompt, assistant_response, pre_tool_use,
        post_tool_use, tool_failure, compact, subagent_start, subagent_stop, stop or session_end. It may have `peer_id`,
        `tool_name`, `content`, `input`, `output`, `error`, `summary`, `success`, `observed_at`, and an `id` that makes
        a retry harmless.
        """
        from goncho_md.write.transcripts import capture

        return capture(self._writer, event, optional_root(root))

    def import_from(
        self, source: str | os.PathLike[str], *, dry_run: bool = False, workspace: str | None = None, root: Root = None
    ) -> Imported:
        """Import notes, chat logs, an export or Go Goncho's files, as one commit. A second run adds nothing."""
        from goncho_md.sync.transfer.importer import import_source

        file = Path(source).expanduser()
        return import_source(self._writer, file, dry_run=dry_run, workspace=workspace, root=optional_root(root))

    def export(self, *, scope: str | None = None) -> list[dict[str, Any]]:
        """The entries of a JSON Lines export. On a peer's handle, that peer's own memory."""
        from goncho_md.sync.transfer.whole_files import export

        return export(self._reader, scope)

    # History

    @cached_property
    def history(self) -> History:
        """The log, undo, snapshots and purge."""
        from goncho_md.history.facade import History

        return History(self._reader, lambda: self._writer)

    @contextmanager
    def as_of(self, point: str | datetime) -> Iterator[Memory]:
        """A read-only handle on the vault as it was at a commit, snapshot or date, screened by today's rules."""
        from goncho_md.git.log import entries
        from goncho_md.history.log import resolve
        from goncho_md.index.indexes import PastIndexes

        commit, when = resolve(self._reader, point)
        when = when or entries(self._reader.store.committer.repo, tips=[commit], limit=1)[0].committed
        with closing(PastIndexes(self._reader.store, self._shared.indexes, commit)) as indexes:
            past = self._reader.acting(read_only=True)._replace(indexes=indexes, now=min(when, dates.now()))
            yield Memory(past, self._shared)

    # Keeping in step

    def pull(self, remote: str | None = None) -> Exchange:
        """Commit hand edits, then merge what the remote has. A true clash keeps both versions, for review."""
        return self._remote(remote).pull()

    def push(self, remote: str | None = None) -> Exchange:
        """Pull, then send what the remote lacks. Raises `ConflictError` afterwards if a note had to stay behind."""
        from goncho_md.sync.strays import require_all_sent

        other = self._remote(remote)
        exchange = other.push()
        require_all_sent(self._reader, other.withheld)
        return exchange

    @property
    def remotes(self) -> list[str]:
        """The names of the git remotes that `pull` and `push` can use."""
        repo = self._reader.store.repo
        return repo.remotes() if repo and self.commits else []

    @property
    def mounts(self) -> list[str]:
        """The folders that are mounted in this profile on this machine."""
        return settings.mounts_of(self.path, self._reader.rights.space)

    def mount(self, folder: str | os.PathLike[str], *, root: Root = None, everywhere: bool = False) -> Mounted:
        """Read a folder of notes in place, as part of this profile, on this machine. Says what is passed over.

        A folder inside `root`, or inside any code repository, is read in that project only, unless `everywhere`.
        """
        from goncho_md.read.mounts import project_of
        from goncho_md.sync.doctor import mounted

        self._reader.require_present()
        top = Path(folder).expanduser().resolve()
        project = None if everywhere else project_of(top, optional_root(root))
        about = str(project) if project else settings.EVERYWHERE if everywhere else None
        settings.mount(self.path, self._reader.rights.space, top, about)
        settings.note_place(self.path, self._reader.store.state)
        self._shared.indexes.close()
        return mounted(self._reader, top, project)

    def unmount(self, folder: str | os.PathLike[str]) -> None:
        """Stop reading a mounted folder. Its files stay as they are."""
        self._reader.require_present()
        settings.unmount(self.path, self._reader.rights.space, Path(folder).expanduser().resolve())
        self._shared.indexes.close()

    def doctor(self, *, fix: bool = False) -> list[Remedy]:
        """Look for trouble in the vault and its index. With `fix`, mend what can be mended safely."""
        from goncho_md.sync.doctor import doctor

        if fix:
            self._reader.require_present()
        return doctor(self._reader, fix)

    def sync(self) -> SyncResult:
        """Index every change, vectors too, and commit hand edits. Reads are right without it."""
        from goncho_md.sync.edits import sync

        self._reader.require_present()
        return sync(self._reader, self._shared.models)

    def reindex(self, paths: Iterable[str]) -> SyncResult:
        """Index these files or folders now, for a host that knows what it changed. Nothing is committed."""
        return self._shared.indexes.reindex(self._reader.readable("all"), paths)

    def status(self) -> Status:
        """Counts of memories, what is not committed yet, and each file that has a problem."""
        from goncho_md.sync.status import status

        return status(self._reader)

    def watch(
        self,
        stop: threading.Event,
        *,
        quiet: float = 2.0,
        poll: bool = False,
        report: Callable[[SyncResult], None] = lambda _: None,
    ) -> None:
        """Run the daemon for the whole vault until `stop` is set. Edits are committed after `quiet` seconds."""
        from goncho_md.sync.daemon import Daemon

        self._reader.require_present()
        shared = self._shared
        Daemon(shared.store, shared.indexes, shared.models, quiet=quiet, poll=poll, report=report).run(stop)

    # Below this method, `list` in an annotation would mean the method.

    def list(
        self,
        *,
        kind: Sequence[str] | str | None = None,
        tags: Sequence[str] | str = (),
        author: str | None = None,
        project: str | None = None,
        peer: str | None = None,
        path: str | None = None,
        after: datetime | None = None,
        before: datetime | None = None,
        status: str = "current",
        verdict: str | None = None,
        root: Root = None,
        scope: str | None = None,
        limit: int = 50,
        offset: int = 0,
        check_notes: bool = True,
    ) -> Listing:
        """A page of memories, the newest first. Messages are listed only when `kind` names them.

        `status` is a state, or "current", "retired" or "all". `root` is not a filter: its project's memories, and
        those of no project, are checked against it. `path` is a file or a folder, such as "notes". Without
        `check_notes`, notes stay unchecked, which is much faster where there are many.

        Only the page is checked, within `verify.budget_ms`, unless you ask for a `verdict` or for the status "active"
        or "stale". A file that names no author or date counts as its first commit's.
        """
        from goncho_md.read.listing import USUAL_KINDS, Origin, Wanted, in_space, list_memories

        spaces = [one.narrowed(kind=kind or USUAL_KINDS, tags=tags, peer=peer) for one in self._reader.visible(scope)]
        spaces = [one.narrowed(path=path and in_space(path, one.index.folder.space)) for one in spaces]
        origin = Origin(author, project, after, before)
        wanted = Wanted(status, verdict, optional_root(root), _positive(limit, "limit"), offset, check_notes, origin)
        return list_memories(self._reader, self._shared.verifiers, spaces, wanted)

    def close(self) -> None:
        """Release files and threads. A peer's handle borrows them, so closing one does nothing."""
        if self._reader.peer is None and not self._reader.rights.read_only:
            self._shared.close()

    def __enter__(self) -> Memory:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _search(self, query: str, limit: int, now: datetime | None) -> Search:
        from goncho_md.read.recall import Search

        outcomes = self._reader.store.settings.recall_outcomes
        return Search(_query(query), limit, now or self._reader.now or dates.now().astimezone(), outcomes=outcomes)

    def _holding(self, key: str, scope: str | None) -> Writer:
        """With a team, the workspace is in two vaults."""
        return self._writer.holding(key, scope) if scope == "workspace" else self._writer

    def _remote(self, name: str | None) -> Remote:
        from goncho_md.sync.remote import Remote

        self._reader.require_present()
        return Remote(self._reader.store, self._reader.rights.actor, name)

    @cached_property
    def _writer(self) -> Writer:
        from goncho_md.write.writer import Writer

        return Writer(self._reader, lambda: self._shared.verifiers)

    @cached_property
    def _packs(self) -> Packs:
        from goncho_md.read.context import Packs

        return Packs(self._reader, self._shared.models, lambda: self._shared.verifiers)


def _query(query: str) -> str:
    """Any string is a query. Of a very long one, the start and the end say what it is about."""
    if not isinstance(query, str):
        return storable(query, "query")
    text = query if len(query) <= 8000 else f"{query[:4000]} {query[-4000:]}"
    return text.encode("utf-8", "replace").decode().replace("\0", " ")


def _positive(number: int, name: str) -> int:
    if not isinstance(number, int) or number < 1:
        raise InputError(f"{name} is {number!r}. Pass a whole number, 1 or more.")
    return min(number, 10**9)
