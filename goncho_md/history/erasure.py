"""What a purge erases. It follows provenance: ids, evidence and peers. Text that only looks the same stays."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from goncho_md.errors import InputError
from goncho_md.history.lives import ON_DISK, Content, Version, twins
from goncho_md.model import ABOUT_TAG
from goncho_md.text import echoes
from goncho_md.text.echoes import Fact
from goncho_md.text.patterns import lazy
from goncho_md.text.secrets import redact
from goncho_md.vault import erased, frontmatter
from goncho_md.vault.document import parse, peer_of
from goncho_md.vault.header import Header
from goncho_md.vault.layout import PROFILES, derived_id, encode_name, kind_at, space_of
from goncho_md.vault.parts import Block, block_id, read_blocks, turn_id
from goncho_md.vault.reviews import enclose, enclosed
from goncho_md.vault.transcript import Said, Turn, cut_at_turns, read_turn, render_turn, without_quotes

# A session that lost its last member would be open to every peer.
_FORMER_MEMBER = "erased"
_ID_AT_END = lazy(r"-([a-z][a-z0-9]{9})\b")

Conversation = tuple[str | None, str | None]
"""A session and its peer."""


class Erasure:
    """`lives` go whole. `ids` are those of the erased memories, turns and blocks, and `texts` is what they said."""

    def __init__(self, versions: Sequence[Version], keys: Collection[str], peer: str | None, space: str) -> None:
        """`space` is the profile's, where an import would put things."""
        self.peer = peer
        self._space = space
        self.lives: set[int] = set()
        self.ids = set(keys)
        self.texts: set[str] = set()
        self.said: dict[Conversation, set[Said]] = {}
        """The erased turns and handoffs."""
        self.found: set[str] = set()
        self.sources: set[str] = set()
        """Where an import would find it all again."""
        self._by_life: dict[int, list[Version]] = {}
        self._turns: dict[str, Turn] = {}
        self._left_of: dict[str, str] = {}
        self._applied: dict[tuple[str, Content], bytes] = {}
        self._stems: dict[str, str] = {}
        self._spoken_by_peer: set[str] = set()
        self._facts: dict[str | Conversation, set[Fact]] = {}
        """What the named claims said, by the ids of their evidence and by the conversations that they came from."""
        for version in versions:
            self._by_life.setdefault(version.life, []).append(version)
        self.last = {life: own[-1] for life, own in self._by_life.items()}

        self._take(self._named(versions, keys))
        for life in (waiting := list(self.lives)):
            found = list(
                twins(self._by_life[life], (own for key, own in self._by_life.items() if key not in self.lives))
            )
            self._take(found)
            waiting += found
        self._learn_facts()
        self._take([life for life, version in self.last.items() if peer and self._is_of_peer(version)])
        for version in versions:
            self._learn_parts(version)
        self._take([life for life, version in self.last.items() if self._is_drawn_from_erased(version)])
        self._take([life for life, version in self.last.items() if self._is_about_erased(version)])

    @property
    def paths(self) -> set[str]:
        return {version.path for version in self._versions(self.lives)}

    @cached_property
    def commits(self) -> set[str]:
        """Those that made, changed or removed a file that is erased."""
        return {commit for version in self._versions(self.lives) for commit in (version.commit, *version.ended_by)}

    @property
    def firsts(self) -> list[Version]:
        return [self._by_life[life][0] for life in self.lives]

    @property
    def kept(self) -> list[list[Version]]:
        return [own for life, own in self._by_life.items() if life not in self.lives]

    def _versions(self, lives: Iterable[int]) -> Iterator[Version]:
        return (version for life in lives for version in self._by_life[life])

    def _named(self, versions: Sequence[Version], keys: Collection[str]) -> set[int]:
        """A path names the file that is there now, or else the last that was. An id names each file that has it."""
        in_order = sorted(versions, key=lambda version: version.place)
        latest = {name: version.life for version in in_order for name in (version.path, derived_id(version.path))}
        named = {key: latest[key] for key in keys if key in latest}
        own = [version for version in self._versions(named.values()) if version.content.id]
        ids, paths = {version.content.id for version in own}, {version.path for version in own}
        with_id = [version for version in versions if version.content.id in self.ids]
        # The same memory can be removed and come back. A copy that is still there is a note of its own, and so is one
        # that shares an id of the user's own, such as `intro`.
        again = {
            version.life
            for version in versions
            if version.content.id in ids
            and self.last[version.life].commit != ON_DISK
            and (version.path in paths or _ID_AT_END.fullmatch(f"-{version.content.id}"))
        }
        self.found |= {*named, *(version.content.id for version in with_id)}
        return {*named.values(), *again, *(version.life for version in with_id)}

    def _take(self, lives: Collection[int]) -> None:
        new = set(lives) - self.lives
        self.lives |= new
        kept = {version.path for version in self._versions(self._by_life.keys() - self.lives if new else ())}
        for life in new:
            self._note_file(self._by_life[life])
        for _, path, content, *_ in self._versions(new):
            self.ids.update([content.id] if content.id else [])
            self.ids.update([] if path in kept else [path, derived_id(path)])
            stem = posixpath.basename(path).rpartition(".")[0]
            if content.id and stem.endswith(f"-{content.id}"):
                self._stems[content.id] = stem
            if kind_at(path).body != "turns" and kind_at(path).name != "review":
                self.texts.add(content.body)
            if came_from := (content.header.text("imported") or "").split():
                self.sources.add(erased.source(space_of(path) or "", peer_of(path, content.header), came_from[0]))
            if kind_at(path).name == "handoff":
                self._said_in(path, content.header).add(Said("", content.body))

    def _note_file(self, versions: Sequence[Version]) -> None:
        """It was imported as its first version, and may have been exported under any of its names and dates."""
        forms = {(one.path, one.content.id, one.content.header.text("created")): one for one in reversed(versions)}
        for _, path, content, *_ in forms.values():
            space, one = space_of(path) or "", parse(path, content.data).record
            self.sources.add(erased.exported(space, one))
            if one.kind in ("claim", "handoff", "slot", "card"):
                self.sources.add(erased.known_by(space, one.peer, one.kind, one.name or "", one.created, one.text))

    def _learn_facts(self) -> None:
        """A claim leaves nothing behind by which a pack could tell that these repeat it, so they are cut now."""
        for _, path, content, *_ in self._versions(self.lives):
            if kind_at(path).name == "claim":
                ids = [content.id, *content.header.items("evidence")]
                for source in list[str | Conversation]([*ids, _conversation(path, content.header)]):
                    self._facts.setdefault(source, set()).add(Fact.of(content.body))
        for _, path, content, *_ in self.last.values() if self._facts else ():
            links = [*content.header.items("saved"), *(key for key, _, _ in self._turns_in(path, content.file.text))]
            if facts := {fact for link in links for fact in self._facts.get(link, ())}:
                self._facts.setdefault(_conversation(path, content.header), set()).update(facts)

    def _is_of_peer(self, version: Version) -> bool:
        """The peer's own memory, and the cards and conclusions that others hold about it."""
        header = version.content.header
        is_card = kind_at(version.path).name == "card" and header.text("about") == self.peer
        return is_card or peer_of(version.path, header) == self.peer or f"{ABOUT_TAG}{self.peer}" in header.tags()

    def _learn_parts(self, version: Version) -> None:
        _, path, content, life, *_ = version
        if b"<!-- " not in content.data and b"\0" not in content.data:
            return
        text = content.file.text
        header = content.header
        owner = peer_of(path, header)
        said = set()
        for identity, turn, _ in self._turns_in(path, text):
            is_peers = self.peer is not None and self.peer == (owner or turn.speaker)
            if life in self.lives or identity in self.ids or is_peers:
                self.found.add(identity)
                self.ids.add(identity)
                self.texts.add(turn.text)
                said.add(Said(turn.speaker, turn.text))
                self._note_source(path, header, turn)
            if is_peers:
                self._spoken_by_peer.add(identity)
        if said:
            self._said_in(path, header).update(said)
        for block in read_blocks(text, 1)[0]:
            identity = block_id(path, block)
            is_named = identity in self.ids or (self.peer and block.header.text("peer_id") == self.peer)
            if is_named:
                self.found.add(identity)
                self.ids.add(identity)
                self.texts.add(block.text)
            if is_named or life in self.lives:
                self._note_block(block)

    def _note_block(self, block: Block) -> None:
        """An import of Go Goncho's file would make it a claim or a handoff, here or in its agent's own profile."""
        header = block.header
        spaces = [self._space]
        with suppress(InputError):  # it names no agent, or none that can have a profile
            spaces.append(f"{PROFILES}/{encode_name((header.text('agent_id') or '').removeprefix('agent:'))}")
        peer, at, text = header.fence("peer_id"), header.date("created_at"), redact(block.text)
        self.sources |= {
            erased.known_by(one, peer, kind, "", at, text) for one in spaces for kind in ("claim", "handoff")
        }

    def _note_source(self, path: str, header: Header, turn: Turn) -> None:
        if ref := turn.marks.get("ref"):
            self.sources.add(erased.source(space_of(path) or "", peer_of(path, header), header.text("session"), ref))

    def _said_in(self, path: str, header: Header) -> set[Said]:
        return self.said.setdefault(_conversation(path, header), set())

    def _turns_in(self, path: str, text: str) -> Iterator[tuple[str, Turn, str]]:
        """Each turn's id, the turn and its lines. Most are in many versions of their file, and are read once."""
        for piece in cut_at_turns(text)[1:]:
            turn = self._turns.get(piece) or self._turns.setdefault(piece, read_turn(piece))
            yield turn_id(path, turn), turn, piece

    def _is_drawn_from_erased(self, version: Version) -> bool:
        """What rests on nothing but erased turns: a summary, claim or anchor of ours, or any claim about a peer."""
        header = version.content.header
        is_ours = header.text("layer") or (kind_at(version.path).name == "anchor" and header.text("origin") == "tool")
        is_concluded = kind_at(version.path).name == "claim" and peer_of(version.path, header) is None
        gone = self.ids if is_ours else self._spoken_by_peer if is_concluded else set()
        return bool(header.items("evidence")) and gone.issuperset(header.items("evidence"))

    def _is_about_erased(self, version: Version) -> bool:
        if kind_at(version.path).name != "review":
            return False
        header = version.content.header
        inner = Content((enclosed(version.content.body) or "").encode()).id
        return not self.ids.isdisjoint([inner or header.text("subject"), header.text("related")])

    def apply(self, version: Version) -> bytes | None:
        """The version as it may stay, or None if it must go."""
        if version.life in self.lives:
            return None
        path, content = key = version.path, version.content
        if key not in self._applied:
            left = self._cut(path, content.header, content.file.text)
            self._applied[key] = content.data if left == content.file.text else content.file.encode(left)
        return self._applied[key]

    def _cut(self, path: str, header: Header, text: str) -> str:
        kind = kind_at(path).name
        if kind == "review":
            return self._without_links(self._cut_enclosed(header, text))
        conversation = _conversation(path, header)
        if kind in ("summary", "handoff"):
            text = without_quotes(text, self.said.get(conversation, ()))
            start = frontmatter.split(text).body_start
            text = text[:start] + echoes.without(text[start:], self._facts_of(conversation), loosely=True)
        elif kind == "session" and self.peer:
            text = _without_member(header, text, self.peer)
        turns = list(self._turns_in(path, text))
        # Feedback names the memory that it is about in `ref`.
        kept = [
            self._without_echoes(path, header, key, turn, piece) if self._facts else piece
            for key, turn, piece in turns
            if key not in self.ids and not (kind == "outcome" and turn.marks.get("ref") in self.ids)
        ]
        text = text[: len(text) - sum(len(piece) for _, _, piece in turns)] + "".join(kept)
        for block in reversed(read_blocks(text, 1)[0]):
            if block_id(path, block) in self.ids:
                text = text[: block.start] + text[block.end :]
        return self._without_links(text)

    def _without_echoes(self, path: str, header: Header, key: str, turn: Turn, piece: str) -> str:
        """A claim's evidence says it in other words. Elsewhere in its conversation, only the same words count."""
        if piece not in self._left_of:
            left = echoes.without(turn.text, self._facts_of(_conversation(path, header)))
            left = echoes.without(left, self._facts.get(key, ()), loosely=True)
            if left != turn.text:
                self._note_source(path, header, turn)
            anew = render_turn(turn._replace(text=left or echoes.GAP)).strip("\n") + piece[len(piece.rstrip("\n")) :]
            self._left_of[piece] = piece if left == turn.text else anew
        return self._left_of[piece]

    def _facts_of(self, conversation: Conversation) -> Collection[Fact]:
        return self._facts.get(conversation, ()) if conversation[0] else ()

    def _cut_enclosed(self, header: Header, text: str) -> str:
        """A clash or a proposal holds a version of another file."""
        split = frontmatter.split(text)
        inner = enclosed(split.body.strip("\n"))
        left = inner and self._cut(header.text("subject") or "", Content(inner.encode()).header, inner)
        if left == inner:
            return text
        return text[: split.body_start] + enclose(split.body.strip("\n").partition("\n\n")[0], left or "") + "\n"

    def _without_links(self, text: str) -> str:
        """A claim's file name is made of its words and its id, and a link repeats it. The id alone is left."""
        for identity in self._stems.keys() & _ID_AT_END.findall(text) if self._stems else ():
            text = text.replace(self._stems[identity], identity)
        return text


def _conversation(path: str, header: Header) -> Conversation:
    return header.text("session"), peer_of(path, header)


def _without_member(header: Header, text: str, peer: str) -> str:
    members = header.items("peers")
    keys: dict[str, object] = {}
    if (name := encode_name(peer, "peer")) in members:
        keys["peers"] = [member for member in members if member != name] or [_FORMER_MEMBER]
    if header.text("user") == peer:
        keys["user"] = None
    return frontmatter.edit(text, keys) if keys and not frontmatter.split(text).error else text
