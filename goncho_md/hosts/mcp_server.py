"""The tools, resources and prompt as an MCP server."""

from __future__ import annotations

import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from goncho_md.errors import GonchoError
from goncho_md.hosts.toolbox import Toolbox
from goncho_md.hosts.tools import result_of
from goncho_md.model import to_json

_INSTRUCTIONS = (
    "Call goncho_context before you start a task, and goncho_remember when you learn something that will still "
    "matter next week."
)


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


def build_server(toolbox: Callable[[Any], Toolbox]) -> Server[Any]:
    """`toolbox` gives the tools for a request's context. All work runs on threads, off the event loop."""

    async def list_tools(context: Any, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.input_schema,
                    output_schema=tool.output_schema,
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool.read_only,
                        destructive_hint=False,
                        idempotent_hint=tool.read_only,
                        open_world_hint=False,
                    ),
                )
                for tool in toolbox(context).tools.values()
            ]
        )

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await anyio.to_thread.run_sync(toolbox(context).call, params.name, params.arguments)
        except GonchoError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = result.get("representation") or json.dumps(result, ensure_ascii=False)
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=result)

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
        text = json.dumps(to_json(await _on_thread(_RESOURCES[name][1], toolbox(context))))
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type="application/json", text=text)]
        )

    async def list_prompts(context: Any, params: object) -> types.ListPromptsResult:
        query = types.PromptArgument(name="query", description="The task or the question.", required=True)
        return types.ListPromptsResult(
            prompts=[
                types.Prompt(name="recall", description="What memory holds about a task, verified.", arguments=[query])
            ]
        )

    async def get_prompt(context: Any, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != "recall":
            raise MCPError(types.INVALID_PARAMS, "There is no such prompt. Use recall.")
        result = await _on_thread(
            toolbox(context).call, "goncho_context", {"query": (params.arguments or {}).get("query", "")}
        )
        return types.GetPromptResult(
            messages=[types.PromptMessage(role="user", content=types.TextContent(text=result["representation"]))]
        )

    return Server(
        "goncho-md",
        version=version("goncho-md"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


async def _on_thread(work: Callable[..., Any], *args: Any) -> Any:
    try:
        return await anyio.to_thread.run_sync(work, *args)
    except GonchoError as error:
        raise MCPError(types.INVALID_REQUEST, str(error)) from error


def serve_stdio(toolbox: Toolbox) -> None:
    async def serve() -> None:
        server = build_server(lambda _: toolbox)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(serve)
