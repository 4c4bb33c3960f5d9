"""Answers and verdicts, from a scripted endpoint. Its scores say nothing about the product."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from recall_samples import conversation, data_folder, longmemeval_file, write

from benchmarks.recall.__main__ import main
from benchmarks.recall.batches import read_lines, write_lines
from goncho_md.text.text import count_tokens

# In capitals, so that a reference can be told from the same word in a pack.
REFERENCES = ["BISCUIT", "CELLO", "GREEN", "HILLS", "SUBMARINE"]


def scripted(body):
    """The answerer repeats its pack, and the judge looks for the reference in that."""
    text = body["messages"][1]["content"]
    if body["model"] == "answerer":
        return text.partition("Question:")[0]
    shown = json.loads(text)
    right = shown["reference"].lower() in shown["answer"].lower()
    return f"Not yes or no at first sight.\n**Verdict:** {'Yes' if right else 'no'}."


@pytest.fixture
def server():
    state = SimpleNamespace(asked=0, fails_at=None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.asked += 1
            self.send_response(401 if state.asked == state.fails_at else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": scripted(body)}}]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{listening.server_port}/v1"
        yield state
        listening.shutdown()


@pytest.fixture
def steps(tmp_path, server, capsys):
    sample = conversation("conv-30")
    for item, reference in zip(sample["qa"], REFERENCES, strict=False):
        item["answer"] = reference
    data = data_folder(tmp_path / "data")
    write(data / "locomo" / "locomo10.json", [sample])

    def step(*arguments, status=0):
        assert main(["answers", *map(str, arguments)]) == status
        return "".join(capsys.readouterr())

    def export(name, *options, status=0):
        common = ["--data", data, "--work", tmp_path / "work", "--mode", "lexical", "--model", "answerer"]
        step("export", tmp_path / name, *common, "--sets", "locomo", *options, status=status)
        return tmp_path / name

    def send(run, kind, status=0):
        step("send", run / f"{kind}-requests.jsonl", run / kind, "--url", server.url, status=status)
        return run / kind

    def finish(run, judge="judge"):
        step("judge", run, send(run, "answer"), "--model", judge)
        return step("score", run, send(run, "judge"))

    return SimpleNamespace(step=step, export=export, send=send, finish=finish, data=data)


def test_two_runs_are_scored_and_paired(steps):
    roomy = steps.export("roomy")
    tight = steps.export("tight", "--tokens", "10")
    assert "| locomo | all | 5 | 80.0 |" in steps.finish(roomy)
    assert "| locomo | all | 5 | 0.0 |" in steps.finish(tight)
    assert "| locomo | all | 5 | 80.0 | 0.0 | 4 | 0 | +80.0 (" in steps.step("compare", roomy, tight)

    (tight / "judge").unlink()
    steps.finish(tight, judge="another")
    assert "different judges" in steps.step("compare", roomy, tight, status=2)
    write_lines(tight / "scores.jsonl", read_lines(roomy / "scores.jsonl")[1:])
    assert "same questions" in steps.step("compare", roomy, tight, status=2)
    steps.export("roomy", status=2)


def test_no_gold_is_in_a_request_for_an_answer(steps, tmp_path):
    steps.export("no-rubric", "--sets", "beam", status=2)
    for file in steps.data.glob("beam/*/probing_questions.json"):
        probes = json.loads(file.read_text())
        write(file, {name: [item | {"rubric": ["RUBRIC"]} for item in items] for name, items in probes.items()})
    run = steps.export("run", "--sets", "locomo", "beam", "--longmemeval", longmemeval_file(tmp_path))
    requests = (run / "answer-requests.jsonl").read_text()
    assert len(requests.splitlines()) == 13
    gold = [*REFERENCES, "RUBRIC", "A folding one", "_abs", "answer_k1", "abstention", "single-hop", "does not say. A"]
    assert [text for text in gold if text in requests] == []
    steps.finish(run)
    assert all(text in (run / "judge-requests.jsonl").read_text() for text in gold[:7])


def test_a_partial_set_is_refused_until_the_rest_is_sent(steps, server):
    run = steps.export("run")
    server.fails_at = 3
    answers = steps.send(run, "answer", status=2)
    assert "lacks 3 of 5" in steps.step("judge", run, answers, "--model", "judge", status=2)
    steps.finish(run)
    assert server.asked == 11

    (run / "scores.jsonl").unlink()
    first, *rest = read_lines(run / "judge")
    for rows, reason in [
        (rest, "lacks 1 of 5"),
        ([{"custom_id": first["custom_id"], "response": None, "error": {"code": "expired"}}, *rest], "lacks 1 of 5"),
        ([first | {"text": "Hard to say, yes"}, *rest], "no verdict"),
        ([first, first | {"text": "no"}, *rest], "two different"),
        (read_lines(answers), "not of this step"),
        ([[]], "no custom_id"),
    ]:
        write_lines(run / "bad", rows)
        assert reason in steps.step("score", run, run / "bad", status=2)
    assert not (run / "scores.jsonl").exists()

    body = {"choices": [{"message": {"content": "VERDICT: yes"}}]}
    write_lines(run / "batch", [{"custom_id": row["custom_id"], "response": {"body": body}} for row in [*rest, first]])
    assert "| locomo | all | 5 | 100.0 |" in steps.step("score", run, run / "batch")


def test_the_baseline_gets_the_same_drawn_questions_and_keeps_to_the_budget(steps):
    ours = steps.export("ours", "--sample", "3")
    plain = steps.export("plain", "--sample", "3", "--mode", "fts5", "--tokens", "30")
    for run in (ours, plain):
        steps.finish(run)
    assert "| locomo | all | 3 |" in steps.step("compare", ours, plain)
    packs = [row["answer"].removeprefix("Memory:").partition("Today")[0] for row in read_lines(plain / "scores.jsonl")]
    assert 0 < max(count_tokens(pack.strip()) for pack in packs) <= 30
