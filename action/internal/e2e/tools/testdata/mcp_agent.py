"""Offers the tools of the MCP server at a URL, or of a command."""

import asyncio
import sys
from typing import Any

from loop import converse
from mcp import Client, StdioServerParameters
from mcp.types import TextContent


async def main(command: str, *args: str) -> None:
    server = command if command.startswith("http") else StdioServerParameters(command=command, args=list(args))
    async with Client(server) as client:

        async def call(name: str, arguments: dict[str, Any]) -> str:
            result = await client.call_tool(name.removeprefix("depot_"), arguments)
            return "".join(part.text for part in result.content if isinstance(part, TextContent))

        await converse(["depot_" + tool.name for tool in (await client.list_tools()).tools], call)


asyncio.run(main(*sys.argv[1:]))
