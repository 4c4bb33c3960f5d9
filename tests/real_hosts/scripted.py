"""A model on loopback that does what a script says, in the four hosts' protocols, and keeps what it was sent.

A step is an answer (a string), a `Call`, or a function from the request to one of those.
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Call:
    """`tool` is the end of the tool's name, since each host puts its own prefix on ours."""

    def __init__(self, tool, /, **arguments):
        self.tool = tool
        self.arguments = arguments


def everything_in(value):
    yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from everything_in(inner)


def text_in(value):
    return "\n".join(part for part in everything_in(value) if isinstance(part, str))


@dataclass
class Request:
    body: dict

    @property
    def text(self):
        return text_in(self.body)

    @property
    def tools(self):
        """The names of those that the model can call now."""
        lists = [part.get("tools") for part in everything_in(self.body) if isinstance(part, dict)]
        described = (part for part in everything_in(lists) if isinstance(part, dict) and "description" in part)
        return [part["name"] for part in described if type(part.get("name")) is str and not part.get("defer_loading")]

    @property
    def results(self):
        """The text of each tool result."""
        found = []
        for part in everything_in(self.body):
            if not isinstance(part, dict):
                continue
            if "functionResponse" in part:
                found.append(text_in(part["functionResponse"]["response"]))
            elif part.get("type") in ("tool_result", "custom_tool_call_output") or part.get("role") == "tool":
                blocks = part.get("content", part.get("output"))
                found.append(blocks if isinstance(blocks, str) else "\n".join(one.get("text", "") for one in blocks))
        return found

    def name_of(self, call):
        return min((name for name in self.tools if name.endswith(call.tool)), key=len, default=call.tool)


def as_anthropic(request, step, key):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": key, "type": "message", "role": "assistant", "model": request.body["model"], "content": []}
    block = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": step}
    reason = "end_turn"
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": key, "name": request.name_of(step), "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        reason = "tool_use"
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def as_codex(request, step, key):
    """Codex's model calls tools from JavaScript. This one prints the whole result, which is the costliest way."""
    item = {"type": "message", "id": key, "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    if isinstance(step, Call):
        name = f"mcp__goncho_md__{step.tool}" if step.tool.startswith("goncho_") else step.tool
        script = f"text(await tools.{name}({json.dumps(step.arguments.get('patch', step.arguments))}))"
        item = {"type": "custom_tool_call", "call_id": key, "name": "exec", "input": script}
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": key}},
    ]


def as_chat(request, step, key):
    choice = {"delta": {"content": step}, "finish_reason": "stop"}
    if isinstance(step, Call):
        function = {"name": request.name_of(step), "arguments": json.dumps(step.arguments)}
        choice = {
            "delta": {"tool_calls": [{"index": 0, "id": key, "type": "function", "function": function}]},
            "finish_reason": "tool_calls",
        }
    return [{"id": key, "choices": [{"index": 0, **choice}]}]


def as_gemini(request, step, key):
    part = {"text": step}
    if isinstance(step, Call):
        part = {"functionCall": {"name": request.name_of(step), "args": step.arguments}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


PROTOCOLS = {
    "/v1/messages": as_anthropic,
    "/v1/responses": as_codex,
    "/v1/chat/completions": as_chat,
    ":streamGenerateContent": as_gemini,
}


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = []
        self.requests = []
        self.answered = 0
        self.lock = threading.Lock()

    def follow(self, steps):
        self.steps = list(steps)
        self.requests = []

    def answer(self, protocol, request):
        with self.lock:
            self.answered += 1
            step = "Nothing more."
            if request.tools:  # without any, the host only wants a title or the like
                self.requests.append(request)
                step = self.steps.pop(0) if self.steps else step
            return protocol(request, step(request) if callable(step) else step, f"scripted_{self.answered}")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        protocol = next((protocol for end, protocol in PROTOCOLS.items() if path.endswith(end)), None)
        if protocol is None:
            self.send_error(404)
            return
        events = self.server.answer(protocol, Request(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            if "type" in event:
                self.wfile.write(f"event: {event['type']}\n".encode())
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
