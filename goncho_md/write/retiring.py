"""Taking a memory out of belief, alone or in favour of another. That is recorded in its own file, which stays."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from goncho_md.errors import ConflictError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.model import ABOUT_TAG, BROKEN, RETIRED, Record
from goncho_md.read.rivals import contradiction, denies
from goncho_md.text.text import one_line
from goncho_md.text.words import subject_terms
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.header import cite_entry, proof_entries
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import WORKSPACE, derived_id, space_of, within_space
from goncho_md.vault.parts import Part, shown_text, turn_id
from goncho_md.vault.textfile import Composed
from goncho_md.vault.transcript import Said, read_turns, render_heading, without_quotes
from goncho_md.write.target import Target, blocks_of
from goncho_md.write.writer import Saved, Writer

REVIVED: dict[str, Any] = dict.fromkeys(("status", "retired", "retired_by", "reason"))
"""Setting these keys takes a retirement back."""
SHARED_KINDS = ("claim", "note", "slot", "anchor")


def retire(writer: Writer, target: Target, reason: str | None = None) -> Saved:
    identity, stamp = (target.turn, {}) if target.turn else target.stamped()
    changes = retiring(writer, target, stamp | retirement(writer, "forgotten", reason))
    # The text is not repeated in the message: it was just asked to be forgotten.
    return writer.save("forget", f"Forget {one_line(identity, 40)}", changes, ids=[identity])


def retirement(writer: Writer, status: str, reason: str | None = None) -> dict[str, Any]:
    keys = {"status": status, "retired": dates.stamp(dates.now()), "retired_by": writer.author()}
    return keys | ({"reason": writer.text(reason, "reason", 2000)} if reason else {})


def retiring(writer: Writer, target: Target, keys: Mapping[str, Any], still: str = "") -> list[Change]:
    """The changes that retire a memory with these keys, or one message, and take it out of what repeats it."""
    record = target.record
    if record.status == "forgotten":
        change = target.unchanged()
    else:
        change = _forget_turn(target, target.turn) if target.turn else target.edit(keys)
    turns = [part for part in target.document.parts if part.speaker and target.turn in (None, part.id)]
    cards = [] if writer.held(target.document) else off_cards(writer, [record], still)
    return [change, *_drawn_from(writer, record, turns), *cards]


def retire_lines(writer: Writer, target: Target, lines: Collection[int], why: str) -> Change:
    """Turn the paragraphs or list items at these lines into comments, which stay in the file and reach no agent."""
    text = target.text.split("\n")
    for first, block in reversed(blocks_of(target)):
        last = first + block.count("\n")
        if any(first <= line <= last for line in lines):
            mark = f"{why} on {dates.day(dates.now())} by {writer.author()}"
            text[first - 1 : last] = ["<!-- " + f"{mark}\n{block}".replace("-->", "--&gt;"), "-->"]
    if text == target.text.split("\n"):
        raise ConflictError(f"What is stale in {target.record.path} is in its header. Correct that in your editor.")
    return target.rewritten("\n".join(text))


def _forget_turn(target: Target, key: str) -> Change:
    head = target.head
    body = target.text[len(head) :]
    for turn in reversed(read_turns(body, 1)):
        if turn_id(target.record.path, turn) == key:
            heading = render_heading(turn._replace(marks={"id": key, **turn.marks, "status": "forgotten"}))
            body = body[: turn.start] + heading + body[(body + "\n").index("\n", turn.start) :]
    return target.rewritten(head + body)


def _drawn_from(writer: Writer, transcript: Record, turns: Sequence[Part]) -> list[Change]:
    """The changes that take these turns out of our summaries and handoffs, and drop the claims proposed from them."""
    if not (turns and transcript.session):
        return []
    said = [Said(turn.speaker or "", turn.text) for turn in turns]
    visible = writer.reader.within(space_of(transcript.path)).only("summary", "handoff", "claim").regardless()
    changes = []
    for record in visible.records(session=transcript.session, peer=transcript.peer):
        target = writer.target(record.path)
        if target is None or not record.readable:
            continue
        if record.kind != "claim":
            changes.append(target.rewritten(without_quotes(target.text, said)))
        elif (
            record.status == "proposed"
            and "layer" in record.fields
            and any((turn.id,) == record.evidence for turn in turns)
        ):
            changes.append(target.edit(retirement(writer, "forgotten")))
    return changes


def off_cards(writer: Writer, claims: Sequence[Record], still: str = "") -> list[Change]:
    """The changes that take what these claims said off the cards. `still` is what is believed in its place."""
    ended = [claim for claim in claims if (claim.kind, claim.status) == ("claim", "active")]
    changes = []
    for card in writer.reader.within().only("card").records() if ended else ():
        about = card.fields.get("about", "")
        said = [claim.text for claim in ended if claim.peer in (None, card.peer) and _is_about(claim, about)]
        if said and card.readable and (target := writer.target(card.path)):
            lines = target.body.split("\n")
            gone = [line for line in lines if any(_repeats(line, text, about) for text in said)]
            gone = [line for line in gone if not (_repeats(line, still, about) and _sides_with(line, still, said[0]))]
            if gone:
                changes.append(target.edit({}, "\n".join(line for line in lines if line not in gone)))
    return changes


def _sides_with(line: str, still: str, ended: str) -> bool:
    """A claim and its denial have the same words, so a line that repeats one repeats both."""
    return not contradiction(ended, still) or denies(line) == denies(still) != denies(ended)


def _is_about(claim: Record, peer: str) -> bool:
    if tagged := [tag.removeprefix(ABOUT_TAG) for tag in claim.tags if tag.startswith(ABOUT_TAG)]:
        return peer in tagged
    return claim.peer == peer or not subject_terms(peer).isdisjoint(subject_terms(claim.text))


def _repeats(line: str, text: str, peer: str) -> bool:
    """Whether one has all the words of the other. Of a line such as "City: Paris", the value counts."""
    fact, said = (subject_terms(one) - subject_terms(f"{peer} user") for one in (line.rpartition(": ")[2], text))
    return bool(fact and said) and (fact <= said or said <= fact)


# One claim in another's place


def replace_claim(writer: Writer, old: Target, new: Target) -> Saved:
    ids = old.record.id, new.record.id
    if {old.record.kind, new.record.kind} != {"claim"} or new.record.path == old.record.path:
        raise InputError("{} and {} are not two claims. Name a claim, and another that replaces it.".format(*ids))
    if not reaches(new, old):
        raise ConflictError(
            "{} is read where {} is not: in other projects, sessions or peers' packs. Leave both, or if it is untrue "
            "everywhere, retire it.".format(*ids)
        )
    changes = superseding(writer, old, new)
    # A claim that waits for a person takes the old one's place when it is approved.
    return writer.save("supersede", f"Supersede {old.record.id}", changes, adds=new.record.status == "proposed")


def reaches(new: Target, old: Target) -> bool:
    """Whether all who read the old claim would read the new one."""
    is_as_wide = all(getattr(new.record, key) in (None, getattr(old.record, key)) for key in ("peer", "project"))
    is_as_shared = space_of(new.record.path) in (WORKSPACE, space_of(old.record.path))
    is_in_session = old.document.confined and old.record.session == new.record.session
    return is_as_wide and is_as_shared and (is_in_session or not new.document.confined)


def superseding(writer: Writer, old: Target, new: Target) -> list[Change]:
    """The changes that put one stored claim in another's place."""
    identity, keys = new.stamped()
    record = new.record
    waits = record.status == "proposed" or bool(writer.held(new.document))
    ids, changes = supersede(writer, [old], identity, since=record.valid_from or record.created, later=waits)
    keys |= {"pinned": True} if old.record.pinned else {}  # what replaces a rule is the rule now
    change = new.edit(keys | {"supersedes": list(dict.fromkeys([*record.supersedes, *ids]))})
    return [change, *changes] if waits else [*changes, change]


def supersede(
    writer: Writer, replaced: Sequence[Target], by: str, *, since: datetime | None, later: bool = False
) -> tuple[list[str], list[Change]]:
    """The lasting ids of the replaced, and the changes. With `later` they only get those ids, and stay in force."""
    ids = []
    changes = []
    retired = []
    now = dates.now()
    for old in {old.record.path: old for old in replaced}.values():
        if old.record.kind == "transcript":
            raise InputError("A message cannot be superseded. Name it as evidence instead.")
        identity, keys = old.stamped()
        ids.append(identity)
        if not later and old.record.status not in RETIRED:
            ends = min(filter(None, (old.record.valid_until, dates.aware(since or now))))
            # What is replaced from next month on is still believed today.
            if ends <= now:
                keys |= retirement(writer, "superseded") | {"superseded_by": by}
                retired.append(old.record)
            keys["valid_until"] = dates.stamp(ends)
        if keys:
            changes.append(old.edit(keys))
    return ids, changes + off_cards(writer, retired)


def share(own: Writer, target: Target, root: Path) -> Saved:
    """The team's copy is written first, and its id follows from the old one. So after a crash it can be run again."""
    from goncho_md.read.checks import audit, waived

    team, record = own.on("workspace"), target.record
    if team is own:
        raise NotFoundError("No team vault is trusted here. Run `goncho-md trust`, or `goncho-md init memory`.")
    own.require_open_policy()
    team.require_open_policy()
    if record.kind not in SHARED_KINDS:
        raise InputError(f"{record.path} is a {record.kind}, which stays personal. Remember the fact as a claim.")
    if record.peer or any(part.peer for part in target.document.parts):
        raise PermissionDeniedError(f"{record.path} belongs to a peer, so it is not shared.")
    if record.status != "active" or own.held(target.document) or not record.readable:
        state = record.status if record.status != "active" else "quarantined" if record.readable else "unreadable"
        raise ConflictError(f"{record.path} is {state}. Only what is in force can be shared.")
    if record.project not in (None, *own.reader.project_names(root)):
        raise InputError(f"{record.path} is about the project {record.project!r}. Share it from there.")
    for report in audit(own.reader, own.verifiers, root, "profile", key=record.path):
        for check in waived(own.reader.visible("profile"), report).checks:
            if check.verdict in BROKEN:
                raise ConflictError(f"{record.path} is stale: {check.detail}. Correct it first.")
    identity = derived_id("shared", record.id, record.hash)
    path = f"{WORKSPACE}/{within_space(record.path).replace(record.id, identity)}"
    text = shown_text(record).strip("\n")
    keys = {"id": identity, "project": record.project and team.reader.projects.name(root)}
    copy = Change(path, None, Composed.of(frontmatter.compose(keys | _shared_keys(target, text), text)))
    with team.open():
        there = team.target(path)
        if there and there.record.id != identity:
            raise ConflictError(f"The team has {path} already. Change that one with --scope workspace.")
        saved = team.save("share", f"Share: {text}", [there.unchanged() if there else copy])
    own.save("share", f"Share with the team: {text}", supersede(own, [target], identity, since=None)[1])
    return saved


def _shared_keys(target: Target, text: str) -> dict[str, Any]:
    """Only these go along. Its evidence, its session and any key of the user's own stay behind, as comments do."""
    record = target.record
    times = {name: getattr(record, name) for name in ("created", "valid_from", "valid_until")}
    return {
        **{one: getattr(record, one) or None for one in ("author", "title", "when", "pinned", "commit", "folder")},
        **{name: dates.stamp(time) for name, time in times.items() if time},
        "uncommitted": list(record.uncommitted),
        "tags": target.own_tags,
        "globs": list(target.document.globs),
        "instead": record.fields.get("instead"),
        "cites": [cite_entry(cite) for cite in record.cites],
        # A proof that was given for other words stays so, until someone confirms it.
        "proof": proof_entries(record.proof, "" if record.reworded else text),
    }
