import json

import anyio
import httpx2
import pytest
import schemathesis
from hypothesis import Phase, given, settings
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks
from serving import BOT, NEWER, TOKEN, tool

TOOLS = {f"goncho_{name}" for name in ("context", "search", "recall", "remember", "review", "handoff")}


def test_the_six_tools(server):
    me = server.person
    written = tool(me, "remember", content="Lockouts are decided by `is_locked_out` in `src/auth/login.py`.")
    assert {check["verdict"] for check in written["checks"]} == {"ok"}
    assert tool(me, "search", query="lockouts")["results"][0]["id"] == written["id"]
    assert tool(me, "recall", query="lockouts")["selected"][0]["id"] == written["id"]
    pack = tool(me, "context", query="how are login tokens renewed")
    assert ("stale", "k7m2x9q4tb") in [(warning["kind"], warning["id"]) for warning in pack["warnings"]]
    assert {item["kind"] for item in tool(me, "review")["items"]} == {"conflict", "stale", "proposal", "quarantined"}
    tool(me, "handoff", action="save", content="Next: the refund form.")
    assert tool(me, "handoff", action="load")["items"][0]["content"] == "Next: the refund form."


@pytest.mark.parametrize("name", ["todo", "team/todo", "a%20b:c"])
def test_slots(server, name):
    bot, path = server.bot, f"/v1/slots/{name}"
    first = bot.put(path, json={"value": "milk"}).json()
    assert bot.post(f"{path}/lines", json={"text": "eggs"}).json()["value"] == "milk\neggs"
    assert bot.put(path, json={"value": "late", "if_hash": first["hash"]}).status_code == 409
    bot.put(f"{path}?peer=ana", json={"value": "tea"})
    assert [bot.get(path, params=q).json()["value"] for q in ({}, {"peer": "ana"})] == ["milk\neggs", "tea"]
    assert first["name"] in [slot["name"] for slot in bot.get("/v1/slots").json()]
    assert (bot.delete(path).status_code, bot.get(path).status_code) == (200, 404)


def test_messages_are_stored_once_for_a_ref(server):
    path, turns = (
        "/v1/sessions/chat/7/messages",
        [{"speaker": "Ana", "text": f"No. {n}", "ref": str(n)} for n in (1, 2)],
    )
    for status in ("active", "duplicate"):
        assert [w["status"] for w in server.bot.post(path, json={"messages": turns}).json()] == [status] * 2
    assert [turn["text"] for turn in server.bot.get(path, params={"limit": 1}).json()] == ["No. 2"]


@pytest.mark.parametrize("scope", ["profile", "workspace"])
def test_history(server, scope):
    me, where = server.person, {"profile": "work", "scope": scope}
    for value in ("red", "green", "blue"):
        slot = server.bot.put("/v1/slots/colour", json={"value": value}, params=where).json()
    blue, _, red = me.get("/v1/history/log", params=where | {"id": slot["id"]}).json()
    assert blue["actor"] == me.get(f"/v1/memories/{slot['id']}/why", params=where).json()["author"] == "agent:bot"
    [delta] = me.get("/v1/history/diff", params=where | {"start": red["sha"]}).json()["changed"]
    assert (delta["before"], delta["text"]) == ("red", "blue")
    for action, body, value in (
        ("revert", {"rev": blue["sha"], "dry_run": True}, "blue"),
        ("revert", {"rev": blue["sha"]}, "green"),
        ("rollback", {"rev": red["sha"]}, "red"),
    ):
        assert me.post(f"/v1/history/{action}", json=body, params=where).status_code == 200
        assert me.get("/v1/slots/colour", params=where).json()["value"] == value


@pytest.mark.parametrize(
    "odd", ["\ud800", "\0", "--all", "../..", "9" * 5000, "0001-01-01T00:00:00+14:00", "99999999d"]
)
def test_odd_text_never_breaks_it(server, odd):
    turn, plain = {"speaker": "Ana", "text": "Hello."}, odd.encode("utf-8", "replace").decode()
    bodies = [("/v1/tools/goncho_search", {key: odd}) for key in (odd, "query", "root", "peer_id", "session_key")]
    bodies += [("/v1/tools/goncho_recall", {"query": odd}), ("/v1/tools/goncho_remember", {"content": odd})]
    bodies += [("/v1/sessions/odd/messages", {"messages": [turn | {key: odd}]}) for key in ("at", "speaker", odd)]
    bodies += [("/v1/history/revert", {"rev": odd}), ("/v3/workspaces/work/peers", {"id": odd})]
    headers = {"Content-Type": "application/json"}
    answers = {
        f"{path} {ascii(body)[:80]}": server.person.post(
            f"{path}?profile=work", content=json.dumps(body), headers=headers
        )
        for path, body in bodies
    }
    for path, key in (("log", "since"), ("log", "actor"), ("log", "id"), ("diff", "start")):
        answers[key] = server.person.get(f"/v1/history/{path}", params={key: plain})
    assert [name for name, answer in answers.items() if answer.status_code >= 500] == []


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_mcp_over_http(server, mode):
    async def talk(token, work):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
        ):
            await work(client)

    async def as_person(client):
        assert {found.name for found in (await client.list_tools()).tools} == TOOLS
        assert NEWER in (await client.call_tool("goncho_context", {"query": "staging database port"})).content[0].text
        release = {"action": "resolve", "id": "r5f8n2d6qa", "resolution": "accepted"}
        refused = await client.call_tool("goncho_review", release)
        assert refused.is_error and "Only a person" in refused.content[0].text

    async def as_bot(client):
        assert json.loads((await client.read_resource("goncho://status")).contents[0].text)["profile"] == "work"
        assert (await client.call_tool("goncho_search", {"query": "staging"})).structured_content["count"] == 0
        written = (
            await client.call_tool("goncho_remember", {"content": f"The {mode} client works."})
        ).structured_content
        assert server.bot.get(f"/v1/memories/{written['id']}").json()["author"] == "agent:bot"

    anyio.run(talk, TOKEN, as_person)
    anyio.run(talk, BOT, as_bot)


def test_generated_requests_get_the_answers_that_the_document_promises(server):
    document = server.person.get("/openapi.json").json()
    assert {path.rpartition("/")[2] for path in document["paths"]} >= TOOLS
    promises = [
        not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]
    for result in schemathesis.openapi.from_dict(document).get_all_operations():

        @settings(max_examples=8, phases=[Phase.generate])
        @given(result.ok().as_strategy())
        def holds(case):
            # A made-up profile is refused at the door, which would leave the rest untried.
            case.query = {**(case.query or {}), "profile": "work"}
            case.headers = {"Authorization": f"Bearer {TOKEN}"}
            case.call_and_validate(base_url=server.url, checks=promises, timeout=120)

        holds()
