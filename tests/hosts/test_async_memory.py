import asyncio
import inspect

import pytest
from support import git, texts

from goncho_md import AsyncMemory, InputError, Memory, Message, PermissionDeniedError


def commits(vault):
    return int(git(vault, "rev-list", "--count", "HEAD"))


def using(vault, work):
    async def main():
        async with AsyncMemory.open(vault, create=True) as mem:
            return await asyncio.wait_for(work(mem, commits(vault)), 100)

    return asyncio.run(main())


def test_it_has_the_calls_of_memory():
    calls = {name for name, value in vars(Memory).items() if inspect.isfunction(value) and name[0] != "_"}
    assert calls - set(dir(AsyncMemory)) == {"watch"}


def test_concurrent_peers_share_commits_and_nothing_else(vault):
    async def work(mem, before):
        peers = [mem.for_peer(f"telegram:{n}") for n in range(40)]
        writes = [peer.add_messages("chat", [Message("user", f"My locker is {n}")]) for n, peer in enumerate(peers)]
        refused, slot, *written = await asyncio.gather(
            mem.remember(""), peers[0].slots.set("name", "Ana"), *writes, return_exceptions=True
        )
        assert isinstance(refused, InputError)
        assert slot.committed and all(one.committed for (one,) in written)
        assert commits(vault) == before + 1
        found = await asyncio.gather(*(peer.search("locker") for peer in peers))
        assert list(map(texts, found)) == [[f"My locker is {n}"] for n in range(40)]

    using(vault, work)


def test_a_batch_is_one_commit_and_the_loop_runs_while_others_wait(vault):
    async def work(mem, before):
        opened = asyncio.Event()

        async def other():
            await opened.wait()
            return await mem.remember("Badgers dig.")

        waiting = asyncio.create_task(other())
        with pytest.raises(ZeroDivisionError):
            async with mem.batch():
                opened.set()
                await mem.remember("Otters swim.")
                await mem.for_peer("ana").slots.set("pet", "otter")
                assert len(await mem.search("otters")) == 2
                await asyncio.sleep(0.05)
                assert not waiting.done()
                raise ZeroDivisionError
        assert (await waiting).committed and commits(vault) == before + 2

    using(vault, work)


def test_a_cancelled_caller_fails_nobody_and_the_past_is_readable(vault):
    async def work(mem, _):
        first, second = (asyncio.create_task(mem.remember(text)) for text in ("Badgers dig.", "Otters swim."))
        await asyncio.sleep(0)
        first.cancel()
        await mem.forget((await second).id)
        async with mem.as_of(git(vault, "rev-parse", "HEAD~1")) as past:
            assert texts(await past.search("otters")) == ["Otters swim."]
            with pytest.raises(PermissionDeniedError):
                await past.remember("No.")

    using(vault, work)


def test_writers_waiting_behind_a_batch_hold_up_no_read(vault):
    async def main():
        async with AsyncMemory.open(vault, create=True) as mem:
            opened = asyncio.Event()

            async def once_open(call):
                await opened.wait()
                return await call()

            calls = [lambda n=n: mem.remember(f"Zq{n}.", scope="workspace") for n in range(40)]
            writers = [asyncio.create_task(once_open(call)) for call in calls]
            reader = asyncio.create_task(once_open(lambda: mem.search("otters")))
            async with mem.batch():
                await mem.remember("Otters swim.")
                opened.set()
                assert len(await asyncio.wait_for(reader, 60)) == 1
            assert len(await asyncio.gather(*writers)) == 40

    asyncio.run(main())
