"""An MCP server on standard input and output that has one tool."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from goncho_md.errors import GonchoError, InputError


def serve(name: str, description: str, schema: Mapping[str, Any], call: Callable[[Mapping[str, Any]], str]) -> None:
    """Until the client leaves. Calls run one at a time, and `call` checks its own arguments."""
    hints = types.ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
    tool = types.Tool(name=name, description=description, input_schema=dict(schema), annotations=hints)
    turn = anyio.Lock()

    async def list_tools(context: Any, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name != name:
                raise InputError(f"There is no such tool. Use {name}.")
            async with turn:
                text = await anyio.to_thread.run_sync(call, params.arguments or {})
        except GonchoError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)])

    async def run() -> None:
        server: Server[Any] = Server(
            "goncho-md", version=version("goncho-md"), on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)
