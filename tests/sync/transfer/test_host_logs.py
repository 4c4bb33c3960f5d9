"""The shapes are those of the hosts' own logs. `make test-hosts` imports logs that they have just written."""

import json

import pytest
from support import put

from goncho_md.sync.transfer.typed import typed


def claude(role, content, **more):
    return {"parentUuid": None, "sessionId": "s", "cwd": "/shop", "type": role, "message": {"content": content}, **more}


def codex(kind, **payload):
    return {"type": "event_msg", "payload": {"type": kind, **payload}}


def sent(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def gemini(number, kind, content, **more):
    return {"id": f"m{number}", "type": kind, "content": content, **more}


GEMINI = {"sessionId": "s", "projectHash": "b8dd"}
META = {"type": "session_meta", "payload": {"id": "s", "cwd": "/shop", "source": "cli"}}
LOGS = {
    "claude-code": [
        {"type": "queue-operation", "sessionId": "s", "content": "Which glaze?"},
        claude("user", "<ide_opened_file>a.py</ide_opened_file>Which glaze?"),
        claude("assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use", "input": {}}]),
        claude("user", [{"type": "tool_result", "content": "4711"}]),
        claude("user", "A task has ended.", origin={"kind": "task-notification"}),
        claude("user", "<command-name>/compact</command-name>"),
        claude("user", "So far, this happened.", isCompactSummary=True),
        claude("user", [{"type": "text", "text": "A skill's text."}], isMeta=True),
        claude("assistant", "Seven.", isSidechain=True),
        claude("assistant", [{"type": "text", "text": "Celadon."}]),
    ],
    "codex": [
        META,
        {"type": "response_item", "payload": {"type": "message", "role": "user", "content": "# AGENTS.md"}},
        codex("item_completed", item={"type": "UserMessage", "content": [{"type": "text", "text": "Which glaze?"}]}),
        codex("item_completed", item={"type": "CommandExecution", "stdout": "4711"}),
        codex("item_completed", item={"type": "AgentMessage", "content": [{"type": "Text", "text": "Celadon."}]}),
    ],
    "older codex": [META, codex("user_message", message="Which glaze?"), codex("agent_message", message="Celadon.")],
    "first codex": [
        {"id": "s", "timestamp": "2025-08-01T10:00:00Z", "instructions": "Be brief."},
        {"record_type": "state"},
        sent("user", "<environment_context>\n<cwd>/shop</cwd>\n</environment_context>"),
        sent("user", "Which glaze?"),
        {"type": "function_call_output", "output": "4711"},
        sent("assistant", "Celadon."),
    ],
    "claude-code with no folder": [
        {"type": role, "sessionId": "s", "message": {"role": role, "content": text}}
        for role, text in [
            ("user", "<local-command-stdout>Set.</local-command-stdout>"),
            ("user", "<system-reminder>A file is open.</system-reminder>Which glaze?"),
            ("assistant", "Celadon."),
        ]
    ],
    "gemini": [
        GEMINI,
        gemini(1, "user", [{"text": "<session_context>\nToday is Monday.\n</session_context>"}]),
        gemini(2, "user", [{"text": "Which clay?"}]),
        gemini(3, "gemini", "Porcelain."),
        {"$rewindTo": "m2"},
        gemini(4, "user", [{"text": "A command's long prompt."}], displayContent=[{"text": "Which glaze?"}]),
        gemini(5, "user", [{"functionResponse": {"response": {"output": "4711"}}}]),
        gemini(6, "info", "Update available."),
        gemini(7, "gemini", "Cel"),
        {"$set": {"lastUpdated": "2026-01-05T10:00:00Z"}},
        gemini(7, "gemini", [{"text": "Hm.", "thought": True}, {"text": "Celadon."}]),
    ],
    "older gemini": [GEMINI | {"messages": [gemini(1, "user", "Which glaze?"), gemini(2, "gemini", "Celadon.")]}],
}


@pytest.mark.parametrize("host", LOGS)
def test_only_what_was_said_is_imported_and_only_once(mem, tmp_path, host):
    log = put(tmp_path, "log.jsonl", "\n".join(map(json.dumps, LOGS[host])) + '\n{"cut')
    result = mem.import_from(log)
    assert [item.where for item in result.skipped] == [f"log.jsonl line {len(LOGS[host]) + 1}"]
    said = [(message.speaker, message.text) for message in mem.sessions.messages("s")]
    assert said == [("user", "Which glaze?"), ("assistant", "Celadon.")]
    assert mem.import_from(log).duplicates == 2


def test_the_log_of_a_codex_subagent_is_left_out(mem, tmp_path):
    meta = META | {"payload": META["payload"] | {"source": {"subagent": "review"}}}
    log = put(tmp_path, "log.jsonl", "\n".join(map(json.dumps, [meta, codex("user_message", message="Review it.")])))
    result = mem.import_from(log)
    assert (result.counts, result.left_out) == ({}, {"lines of subagents, whose user is another agent": 2})


def test_a_log_that_was_saved_as_one_array_is_still_the_hosts(mem, tmp_path):
    result = mem.import_from(put(tmp_path, "log.json", json.dumps(LOGS["claude-code"], indent=1).encode("utf-16")))
    assert (result.counts, result.skipped) == ({"message": 2}, ())


def test_a_folder_of_logs_in_any_layout(mem, tmp_path):
    put(tmp_path, "logs/a/1.jsonl", "\n".join(map(json.dumps, LOGS["claude-code"])))
    put(tmp_path, "logs/b/session-2026-01-05.json", json.dumps(LOGS["older gemini"][0] | {"sessionId": "t"}, indent=2))
    put(tmp_path, "logs/prices.jsonl", '{"name": "Kiln", "text": "Dear"}')
    result = mem.import_from(tmp_path / "logs")
    assert (result.counts, [item.where for item in result.skipped]) == ({"message": 4}, ["prices.jsonl"])


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("<command-name>/m</command-name>\n<command-message>m</command-message><command-args>x</command-args>", ""),
        ("<command-message>fix</command-message>\n<command-name>/fix</command-name>", ""),
        ("<command-message>a</command-message><command-name>/a</command-name><command-args></command-args>", ""),
        ("<command-message>a</command-message><command-name>/a</command-name><command-args>it</command-args>", "/a it"),
        ("<local-command-caveat>Ignore.</local-command-caveat>\n<bash-input>ls</bash-input>\nWhy?", "Why?"),
        ("<local-command-stdout>cut sho", ""),
        ("This session is being continued from a previous conversation that ran out of context.", ""),
        ("# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>Be brief.</INSTRUCTIONS>", ""),
        ("# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\nWhy?\n", "Why?"),
        ("Read @a.py\n--- Content from referenced files ---\npass\n--- End of content ---", "Read @a.py"),
        ("What is <bash-input>ls</bash-input> for?", "What is <bash-input>ls</bash-input> for?"),
        ("Drop <system-reminder> tags.\n<system-reminder>Be brief.</system-reminder>", "Drop <system-reminder> tags."),
    ],
)  # fmt: skip
def test_what_the_user_typed(prompt, words):
    assert typed(prompt) == words
