from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient

from goncho_md import Memory
from goncho_md.server.app import build_app
from goncho_md.server.guard import Grant, Keeper


@pytest.fixture
def client(vault):
    """Opens the real application on the vault, with an agent's token."""
    with ExitStack() as stack:

        def connect():
            grant = Grant("token", "agent:bot", ("default",))
            keeper = Keeper([grant], lambda profile, actor: Memory.open(vault, profile, actor=actor), None)
            app = build_app(stack.enter_context(closing(keeper)))
            return TestClient(app, "http://127.0.0.1", headers={"Authorization": "Bearer token"})

        yield connect
