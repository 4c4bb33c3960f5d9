"""The tools, resources and prompts as an MCP server, and the one tool of an audit as another."""

from __future__ import annotations

import json
import warnings
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from goncho_md.errors import GonchoError, InputError, PermissionDeniedError
from goncho_md.hosts import advice
from goncho_md.hosts.toolbox import Toolbox
from goncho_md.hosts.tools import result_of
from goncho_md.model import BROKEN, to_json
from goncho_md.model.hosts import HOSTS, SERVER
from goncho_md.text.text import count_tokens, one_line

# Coding agents. They hand a model the structured result too, or in place of the text, at twice the tokens or more.
_AGENT_HOSTS = tuple(host.client for host in HOSTS.values())
_SAVE_TOKENS = 100
_TITLE_WIDTHS = (80, 60, 48, 40, 34, 28, 22, 16)
_ROOTS_SECONDS = 3


def _status(box: Toolbox) -> Any:
    status = box.memory.status()
    return {
        "profile": status.profile,
        "counts": status.counts,
        "problems": status.problems,
        "capabilities": box.capabilities(),
    }


_RESOURCES: dict[str, tuple[str, Callable[[Toolbox], Any]]] = {
    "status": ("The health of this memory.", _status),
    "profile": (
        "The front page and pinned slots.",
        lambda box: {"profile": box.memory.profile, "text": box.memory.context("", root=box.root).text},
    ),
    "latest": (
        "The newest claims.",
        lambda box: {"results": [result_of(hit) for hit in box.memory.search("", kind="claim", root=box.root)]},
    ),
    "graph/stats": (
        "How many memories and links there are.",
        lambda box: {"memories": box.memory.status().counts, "links": box.memory.link_counts()},
    ),
}


def build_server(
    toolbox: Callable[[Any], Awaitable[Toolbox | None]], as_text: bool = False, all_tools: bool = False
) -> Server[Any]:
    """`toolbox` gives the tools for a request's context, or None where memory is off. Work runs on threads."""

    async def on_thread(context: Any, work: Callable[[Toolbox], Any]) -> Any:
        if (box := await toolbox(context)) is None:
            raise PermissionDeniedError("Memory is switched off for this project. A person can run `goncho-md on`.")
        return await anyio.to_thread.run_sync(work, box)

    async def or_refused(context: Any, work: Callable[[Toolbox], Any]) -> Any:
        try:
            return await on_thread(context, work)
        except GonchoError as error:
            raise MCPError(types.INVALID_REQUEST, str(error)) from error

    def is_structured(context: Any) -> bool:
        return not (as_text or _is_agent_host(context))

    async def list_tools(context: Any, params: object) -> types.ListToolsResult:
        box = await toolbox(context)
        is_lean = _is_agent_host(context) and not all_tools
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.lean_schema if is_lean else tool.input_schema,
                    output_schema=tool.output_schema if is_structured(context) else None,
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool.read_only,
                        destructive_hint=False,
                        idempotent_hint=tool.read_only,
                        open_world_hint=False,
                    ),
                )
                for tool in (box.tools.values() if box else ())
                if tool.lean or not is_lean
            ]
        )

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await on_thread(context, lambda box: box.call(params.name, params.arguments))
        except GonchoError as error:
            return _said(str(error), is_error=True)
        structured = result if is_structured(context) else None
        return _said(result_text(params.name, result, is_structured=bool(structured)), structured_content=structured)

    async def list_resources(context: Any, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(
            resources=[
                types.Resource(name=name, uri=f"goncho://{name}", description=about, mime_type="application/json")
                for name, (about, _) in _RESOURCES.items()
            ]
        )

    async def read_resource(context: Any, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        name = str(params.uri).removeprefix("goncho://").rstrip("/")
        if name not in _RESOURCES:
            raise MCPError(
                types.INVALID_PARAMS, f"There is no such resource. Use goncho:// and one of: {', '.join(_RESOURCES)}."
            )
        text = json.dumps(to_json(await or_refused(context, _RESOURCES[name][1])))
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type="application/json", text=text)]
        )

    async def list_prompts(context: Any, params: object) -> types.ListPromptsResult:
        query = types.PromptArgument(name="query", description="The task or the question.", required=True)
        return types.ListPromptsResult(
            prompts=[
                types.Prompt(name="recall", description="What memory holds about a task, checked.", arguments=[query]),
                types.Prompt(name="repair", description="Work through stale memories and conflicts.", arguments=[]),
                types.Prompt(name="audit", description="Check the instruction files against the code.", arguments=[]),
            ]
        )

    async def get_prompt(context: Any, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name == "repair":
            text = advice.WORK_THROUGH
        elif params.name == "audit":
            text = advice.AUDIT
        elif params.name == "recall":
            asked = {"query": (params.arguments or {}).get("query", "")}
            text = await or_refused(context, lambda box: box.call("goncho_context", asked)["representation"])
        else:
            raise MCPError(types.INVALID_PARAMS, "There is no such prompt. Use recall, repair or audit.")
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=types.TextContent(text=text))])

    return _server(
        instructions=advice.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


def _is_agent_host(context: Any) -> bool:
    given = context.session.client_params
    return bool(given and given.client_info.name.lower().startswith(_AGENT_HOSTS))


def result_text(tool: str, result: dict[str, Any], *, is_structured: bool = False) -> str:
    if tool in ("goncho_remember", "goncho_review") and "similar" in result and not is_structured:
        return saved(result)
    return result.get("representation") or json.dumps(result if is_structured else _lean(result), ensure_ascii=False)


def saved(result: Mapping[str, Any]) -> str:
    """A save's result for a model: what went wrong, if anything, and the nearest titles."""
    word = {"active": "Saved"}.get(result["status"], result["status"].capitalize())
    failed = [check for check in result["checks"] if check["verdict"] in BROKEN or check["doubtful"]]
    lines = [
        f"{word} {result['id']}.",
        *(f"Not so in the code: {one_line(check['detail'], 200)}" for check in failed),
        *(f"Seems to contradict {one['id']}." for one in result["conflicts"]),
        *(f"Superseded {key}." for key in result["superseded"]),
        *(f"Masked: {kind}." for kind in result["redacted"]),
        *result["warnings"],
        *["Nearest. Supersede any it replaces:"] * bool(result["similar"]),
    ]
    wordings = (
        "\n".join([*lines, *(f"{one['id']} {one_line(one['title'], width)}" for one in result["similar"])])
        for width in _TITLE_WIDTHS
    )
    *longer, shortest = wordings
    return next((text for text in longer if count_tokens(text) <= _SAVE_TOKENS), shortest)


def _lean(value: Any) -> Any:
    """Without the empty fields, which cost a model tokens and tell it nothing."""
    if isinstance(value, dict):
        return {key: _lean(item) for key, item in value.items() if item not in (None, "", [])}
    return list(map(_lean, value)) if isinstance(value, list) else value


def serve_stdio(
    toolbox: Toolbox | None,
    *,
    as_text: bool = False,
    all_tools: bool = False,
    relocate: Callable[[Path], Toolbox | None] | None = None,
) -> None:
    """`relocate` gives the tools for the client's own root. It is used only if these have no project."""

    async def located(context: Any) -> Toolbox | None:
        nonlocal toolbox, relocate
        async with asking:
            if relocate and toolbox and toolbox.root is None and (root := await _first_root(context)):
                toolbox = relocate(root)
            relocate = None
        return toolbox

    asking = anyio.Lock()
    anyio.run(_on_stdio, build_server(located, as_text, all_tools) if toolbox else _server())


async def _first_root(context: Any) -> Path | None:
    """The first folder that the client has open, if it tells."""
    capabilities = context.session.client_capabilities
    if capabilities is None or capabilities.roots is None:
        return None
    with anyio.move_on_after(_ROOTS_SECONDS), suppress(MCPError), warnings.catch_warnings(action="ignore"):
        # Roots are deprecated, but the clients that need them have nothing else.
        listed = await context.session.list_roots()
        folders = (Path(url2pathname(urlsplit(str(root.uri)).path)) for root in listed.roots)
        return next((folder for folder in folders if folder.is_dir()), None)
    return None


def serve_one(name: str, about: str, schema: Mapping[str, Any], call: Callable[[Mapping[str, Any]], str]) -> None:
    """A server with one tool. Calls run one at a time, and `call` checks its own arguments."""
    hints = types.ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
    tool = types.Tool(name=name, description=about, input_schema=dict(schema), annotations=hints)
    turn = anyio.Lock()

    async def list_tools(context: Any, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name != name:
                raise InputError(f"There is no such tool. Use {name}.")
            async with turn:
                return _said(await anyio.to_thread.run_sync(call, params.arguments or {}))
        except GonchoError as error:
            return _said(str(error), is_error=True)

    anyio.run(_on_stdio, _server(on_list_tools=list_tools, on_call_tool=call_tool))


def _server(**parts: Any) -> Server[Any]:
    return Server(SERVER, version=version("goncho-md"), **parts)


def _said(text: str, **more: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], **more)


async def _on_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
