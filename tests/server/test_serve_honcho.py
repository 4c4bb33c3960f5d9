import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from honcho import Honcho
from honcho.api_types import SessionPeerConfig
from honcho.http.exceptions import APIError
from serving import BOT, STEERING
from support import git, put

WHEN = datetime(2025, 3, 1, 9, 30, tzinfo=UTC)


def connect(server, token=BOT, workspace="work"):
    return Honcho(base_url=server.url, api_key=token, workspace_id=workspace, max_retries=0, timeout=120)


def contents(found):
    return [item.content for item in found]


@pytest.fixture(scope="module")
def honcho(server):
    client = connect(server)
    ana, bo, cy = (client.peer(name) for name in ("ana", "bo", "cy"))
    client.session("trip", peers=[ana, bo]).add_messages(
        [ana.message("I want to cycle to Lisbon.", created_at=WHEN), bo.message("Lisbon is too hilly to cycle.")]
    )
    client.session("secret").add_messages(cy.message("My Lisbon flat has a green door."))
    return client


def test_peers_and_sessions_are_made_once(server, honcho):
    head = git(server.vault, "rev-parse", "HEAD")
    assert [peer.id for peer in honcho.session("trip", peers=["ana"]).peers()] == ["ana", "bo"]
    assert [session.id for session in honcho.peer("cy").sessions()] == ["secret"]
    assert [peer.id for peer in honcho.peers(size=2)] == ["ana", "bo", "cy"]
    assert {session.id for session in honcho.sessions()} == {"trip", "secret"}
    assert git(server.vault, "rev-parse", "HEAD") == head


def test_messages(honcho):
    trip = honcho.session("trip")
    first, second = trip.messages(size=1)
    assert (first.peer_id, first.session_id, first.created_at) == ("ana", "trip", WHEN)
    assert contents(trip.messages(reverse=True)) == [second.content, first.content]
    assert contents(trip.messages(filters={"peer_id": "bo"})) == [second.content]
    assert trip.get_message(first.id).content == first.content
    with pytest.raises(APIError, match="No such"):
        honcho.session("secret").get_message(first.id)


def test_search(honcho):
    assert len(honcho.search("Lisbon")) == 3
    assert {found.peer_id for found in honcho.session("trip").search("Lisbon")} == {"ana", "bo"}
    assert contents(honcho.peer("cy").search("Lisbon")) == ["My Lisbon flat has a green door."]
    assert honcho.peer("cy").search("Lisbon", filters={"peer_id": "ana"}) == []


def test_conclusions_belong_to_an_observer_and_an_observed(honcho):
    ana = honcho.peer("ana")
    [own] = ana.conclusions.create([{"content": "Ana is vegetarian.", "session_id": "trip"}])
    for name in ("bo", "cy"):
        [made] = ana.conclusions_of(name).create([{"content": "Prefers trains to planes."}])
        assert (made.observer_id, made.observed_id) == ("ana", name)
        assert contents(ana.conclusions_of(name).list()) == [made.content]
        assert contents(ana.conclusions_of(name).query("trains")) == [made.content]
    assert contents(ana.conclusions.list(session="trip")) == [ana.conclusions.get(own.id).content]
    assert contents(honcho.peer("bo").conclusions.list()) == []
    assert own.content in ana.representation() and own.content not in honcho.peer("bo").representation()
    ana.conclusions_of("cy").delete(made.id)
    assert [len(ana.conclusions_of(name).list().items) for name in ("bo", "cy")] == [1, 0]
    ana.conclusions.delete(own.id)
    assert contents(ana.conclusions.list()) == []
    with pytest.raises(APIError, match="No such"):
        ana.conclusions.get(own.id)


def test_cards(honcho):
    ana, bo = honcho.peer("ana"), honcho.peer("bo")
    ana.set_card(["Lives in Porto"])
    bo.set_card(["Is always early"], target="ana")
    assert (honcho.peer("ana").get_card(), bo.get_card("ana")) == (["Lives in Porto"], ["Is always early"])
    assert not bo.get_card() and ana.context().peer_card == ["Lives in Porto"]


def test_session_context_keeps_the_newest_that_fit(server, honcho):
    trip = honcho.session("trip")
    assert contents(trip.context(tokens=12).messages) == ["Lisbon is too hilly to cycle."]
    assert "cycle to Lisbon" in trip.context(peer_target="ana", search_query="Lisbon").peer_representation
    assert "too hilly" in trip.representation("ana", search_query="Lisbon")
    with server.open("work") as memory:
        memory.consolidate("trip")
    context = trip.context()
    assert "Lisbon" in context.summary.content
    assert [turn["role"] for turn in context.to_openai(assistant="bo")][-2:] == ["user", "assistant"]


def test_text_that_steers_is_accepted_but_never_served(honcho):
    cy, session = honcho.peer("cy"), honcho.session("held")
    assert len(session.add_messages([cy.message(STEERING), cy.message("Good night.")])) == 2
    assert len(cy.conclusions.create([{"content": STEERING}])) == 1
    served = contents([*session.messages(), *session.context().messages, *cy.conclusions.list()])
    assert "Good night." in served and "deploy keys" not in str([served, cy.chat("deploy keys")])


def test_chat_answers_with_the_verified_pack_of_what_that_peer_knows(honcho):
    ana = honcho.peer("ana")
    answer = ana.chat("What about Lisbon?")
    assert "too hilly" in answer and "green door" not in answer
    assert "green door" in honcho.chat("What about Lisbon?")
    assert "too hilly" not in honcho.chat("What about Lisbon?", session="secret")
    ana.conclusions.create([{"content": "Ana maintains `src/auth/login.py`."}])
    assert "Ana maintains" in ana.chat("What does Ana maintain?", session="trip")


def test_chat_goes_through_the_model_endpoint_where_one_is_set(server, honcho):
    asked, replies = [], [{"choices": [{"message": {"content": text}}]} for text in ("By bicycle.", None)] + [{}]

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(replies.pop(0)).encode())

    with HTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever).start()
        text = f'[extractor]\nurl = "http://127.0.0.1:{model.server_port}/v1"\nmodel = "small"\n'
        settings = put(server.folder, "config/config.toml", text)
        try:
            assert honcho.peer("ana").chat("How does Ana get to Lisbon?") == "By bicycle."
            while replies:
                with pytest.raises(APIError, match="gave no answer"):
                    honcho.peer("ana").chat("And back?")
        finally:
            settings.unlink()
            model.shutdown()
    path, body = asked[0]
    assert (path, body["model"]) == ("/v1/chat/completions", "small")
    assert "cycle to Lisbon" in str(body) and "green door" not in str(body)


@pytest.mark.parametrize(
    "call",
    [
        lambda h: h.workspaces(),
        lambda h: h.queue_status(),
        lambda h: h.schedule_dream("ana"),
        lambda h: h.scope("team"),
        lambda h: h.delete_workspace("work"),
        lambda h: h.peers(filters={"id": "ana"}),
        lambda h: h.peer("ana", metadata={"plan": "pro"}),
        lambda h: h.peer("ana").set_metadata({"plan": "pro"}),
        lambda h: h.peer("ana").chat("Why?", include_evidence=True),
        lambda h: list(h.peer("ana").chat_stream("Why?")),
        lambda h: h.peer("ana").representation(search_top_k=3),
        lambda h: h.peer("ana").context(max_conclusions=3),
        lambda h: h.peer("ana").conclusions.query("tea", distance=0.0),
        lambda h: h.conclusions.get_many(["a"]),
        lambda h: h.peer("ana").conclusions.derived("a"),
        lambda h: h.search("Lisbon", filters={"created_at": {"gte": "2025-01-01"}}),
        lambda h: h.session("trip").add_peers([("bo", SessionPeerConfig(observe_others=False))]),
        lambda h: h.session("trip").context(peer_target="ana", max_conclusions=3),
        lambda h: h.session("trip").remove_peers("bo"),
        lambda h: h.session("trip").clone(),
        lambda h: h.session("trip").delete(),
        lambda h: h.session("trip").summaries(),
        lambda h: h.session("trip").upload_file(("a.txt", b"text", "text/plain"), "ana"),
    ],
)
def test_what_is_not_supported_says_so(honcho, call):
    with pytest.raises(APIError, match="not supported") as caught:
        call(honcho)
    assert caught.value.status in (400, 422)


def test_a_wrong_key_or_workspace_says_so(server):
    with pytest.raises(APIError, match="token is missing or wrong"):
        connect(server, token="wrong").peer("ana")
    with pytest.raises(APIError, match="good only for the profiles work"):
        connect(server, workspace="default").peer("ana")
