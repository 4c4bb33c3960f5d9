"""Durable writes: one at a time, in a batch, from many chats, and at the end of a long transcript."""

import asyncio
import os
import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import corpus, material
from benchmarks.speed.measure import Job, Result, cpu_ms, require, timed
from goncho_md import AsyncMemory, Memory, Message, Written


def remember(job: Job) -> Iterator[Result]:
    vault, texts, written = corpus.sized(job.work, job.size), _texts(job), []
    with Memory.open(vault) as memory:
        for _ in range(3):
            memory.remember(next(texts))
        used = cpu_ms()
        samples = [timed(lambda text: written.append(memory.remember(text)), next(texts)) for _ in job.rounds(30, 2)]
        yield Result("remember-cpu", job.size, [(cpu_ms() - used) / len(samples)])
        require(all(claim.committed for claim in written), "A claim was not committed.")
        yield Result("remember", job.size, samples, note=_stored(written))
        before = corpus.git(vault, "rev-parse", "HEAD")
        claims = [next(texts) for _ in range(job.scaled(1000))]
        start, used = time.perf_counter(), cpu_ms()
        with memory.batch():
            written = [memory.remember(claims[number]) for number in job.rounds(1000, 4)]
        rate = len(written) / (time.perf_counter() - start)
        yield Result("batch-cpu", job.size, [(cpu_ms() - used) / len(written)])
    require(corpus.git(vault, "rev-parse", "HEAD^") == before, "The batch was not one commit.")
    yield Result("batch", job.size, [rate], "a second", note=_stored(written))


def remember_floor(job: Job) -> Iterator[Result]:
    vault, texts = corpus.sized(job.work, job.size), _texts(job)
    folder = f"{corpus.SHELF}/claims/floor"
    (vault / folder).mkdir(exist_ok=True)

    def commit(path: str, text: str) -> None:
        with open(vault / path, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        corpus.git(vault, "update-index", "--add", path)
        made = corpus.git(vault, "commit-tree", corpus.git(vault, "write-tree"), "-p", "HEAD", "-m", "Remember")
        corpus.git(vault, "update-ref", "HEAD", made)

    commit(f"{folder}/warm.md", next(texts))
    used = cpu_ms()
    samples = [timed(commit, f"{folder}/{n}.md", next(texts)) for n in job.rounds(30, 2)]
    yield Result("remember-cpu.floor", job.size, [(cpu_ms() - used) / len(samples)])
    yield Result("remember.floor", job.size, samples)


def peers_vault(job: Job) -> Path:
    return corpus.many_peers(job.work, job.scaled(5000))


def chats(job: Job) -> Iterator[Result]:
    vault = peers_vault(job)
    corpus.restore(vault)
    yield from asyncio.run(_chats(job, vault))


async def _chats(job: Job, vault: Path) -> list[Result]:
    """Each chat waits for one message to be durable before it sends the next, as another of the peers."""
    texts, peers, at_once = _texts(job), job.scaled(5000), job.scaled(200)
    sent: dict[int, Written] = {}

    async def chat(first: int) -> None:
        for peer in range(first, peers, at_once):
            message = Message(speaker="Guest", text=f"{next(texts)} Zyzzyva.", role="user")
            (sent[peer],) = await memory.for_peer(f"peer-{peer}").add_messages(f"chat-{peer}", [message])
            if time.perf_counter() - start > 6:
                return

    async with AsyncMemory.open(vault) as memory:
        await memory.sync()
        start, used = time.perf_counter(), cpu_ms()
        await asyncio.gather(*map(chat, range(at_once)))
        rate, used = len(sent) / (time.perf_counter() - start), cpu_ms() - used
        for message in sent.values():
            require(message.committed and message.id in (vault / message.path).read_text("utf-8"), "A message is lost.")
        checked = random.Random(0).sample(sorted(sent), min(len(sent), 50))
        for peer in checked:
            hits = await memory.for_peer(f"peer-{peer}").search("Zyzzyva")
            require(sent[peer].id in {hit.id for hit in hits}, "A peer did not find their own message.")
            require(all(f"/peer-{peer}/" in hit.path for hit in hits), "A peer saw another's message.")
    note = f"{len(sent):,} messages; {len(checked)} peers searched for a word in all of them, and saw only their own"
    return [Result("chats", 0, [rate], "a second", note=note), Result("chats-cpu", 0, [used / len(sent)])]


def long_chats(job: Job) -> Iterator[Result]:
    """Conversations that are under way: each message goes to a segment that is half full."""
    messages = (Message(speaker="Guest", text=text, role="user") for text in _texts(job))
    shutil.rmtree(job.work / "long-chats", ignore_errors=True)
    with Memory.open(job.work / "long-chats", create=True) as memory:
        peers = [memory.for_peer(f"peer-{number}") for number in range(job.scaled(200))]
        for turns in (50, 1):  # only the second round counts
            used = cpu_ms()
            with memory.batch():
                for peer in peers:
                    peer.add_messages("chat", [next(messages) for _ in range(turns)])
        yield Result("long-chats-cpu", 0, [(cpu_ms() - used) / len(peers)])


def append(job: Job) -> Iterator[Result]:
    messages = (Message(speaker="Ana", text=text, role="user") for text in _texts(job))
    shutil.rmtree(job.work / "append", ignore_errors=True)
    with (
        Memory.open(job.work / "append" / "long", create=True) as long,
        Memory.open(job.work / "append" / "short", create=True) as short,
    ):
        for memory, turns in ((long, job.scaled(10_000)), (short, job.scaled(100))):
            memory.add_messages("talk", [next(messages) for _ in range(turns)])
            memory.search("warm")
        pairs = [[timed(m.add_messages, "talk", [next(messages)]) for m in (long, short)] for _ in job.rounds(40, 3)]
    yield Result("append", 0, [pair[0] for pair in pairs])
    yield Result("append.short", 0, [pair[1] for pair in pairs])


def _texts(job: Job) -> Iterator[str]:
    """Pairs of sentences, since a single one may be in the vault already, and a duplicate is cheap."""
    source, rng = material.load(job.work), random.Random(3)
    while True:
        yield " ".join(source.sentences(rng, 2))


def _stored(written: list[Written]) -> str:
    new = sum(claim.status == "active" for claim in written)
    return f"{new:,} of {len(written):,} were new, {sum(bool(claim.conflicts) for claim in written)} in conflict"
