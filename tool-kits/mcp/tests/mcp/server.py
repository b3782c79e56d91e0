"""A server on the official Python SDK: over stdio, or with a port as its argument over HTTP."""

import asyncio
import sys

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("shop", log_level="ERROR")


class Line(BaseModel):
    price: int
    count: int = 1


class Bill(BaseModel):
    total: int


@server.tool(name="bill.total")
def total(lines: list[Line]) -> Bill:
    """Total a bill."""
    if not lines:
        raise ToolError("the bill is empty")
    return Bill(total=sum(line.price * line.count for line in lines))


@server.tool()
async def photograph(context: Context) -> Image:
    """Take a picture."""
    await asyncio.sleep(0.1)
    await context.report_progress(1, 2, "focusing")
    await asyncio.sleep(0.1)
    return Image(data=b"picture", format="png")


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
