"""A chat bot that serves many people at once, each with a memory that the others cannot see."""

import asyncio
import tempfile

from goncho_md import AsyncMemory, Message


async def on_message(memory: AsyncMemory, user: str, session: str, text: str) -> str:
    """A real bot puts the pack in its prompt. This one replies with what the pack holds."""
    mine = memory.for_peer(user)
    pack = await mine.context(text, max_tokens=800, session=session)
    await mine.add_messages(session, [Message(user, text, role="user")])
    return " ".join(f"You said: {item.text}" for item in pack.items) or "Noted."


async def main() -> None:
    days = {
        "monday": {"telegram:1": "My dog is called Biscuit.", "telegram:2": "My dog is called Pepper."},
        "friday": dict.fromkeys(["telegram:1", "telegram:2"], "What is my dog called?"),
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as vault:
        async with AsyncMemory.open(vault, create=True) as memory:
            for day, said in days.items():
                replies = await asyncio.gather(*(on_message(memory, user, day, text) for user, text in said.items()))
                for (user, text), reply in zip(said.items(), replies, strict=True):
                    print(f"{day} {user}: {text} -> {reply}")


if __name__ == "__main__":
    asyncio.run(main())
