"""A server written with fastmcp, to be mounted."""

from dataclasses import dataclass

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.tools import ToolResult
from fastmcp.utilities.types import Image
from mcp.types import Icon

server = FastMCP("teas", instructions="Prices are in cents.")


@dataclass
class Tea:
    name: str
    cents: int


@server.tool(annotations={"readOnlyHint": True}, icons=[Icon(src="data:,tea")], meta={"shelf": 4}, title="Ranking")
def rank() -> dict[str, int]:
    """Rank the drinks."""
    return {"tea": 9, "coffee": 5, "beer": 1, "wei": 2**70 + 1}


@server.tool(annotations={"destructiveHint": True, "idempotentHint": True})
def clear(shelves: list[int], note: dict) -> list[Tea]:
    """Empty some shelves."""
    return [Tea(note["name"], 100 * shelf) for shelf in shelves]


@server.tool
def summarise() -> ToolResult:
    """Count the teas."""
    return ToolResult(content="Two teas.", structured_content={"teas": ["sencha", "assam"]}, meta={"took": 1.50})


@server.tool
def photograph() -> Image:
    """Show a tin."""
    return Image(data=b"picture", format="png")


@server.tool
def fail() -> None:
    """Refuse."""
    raise ToolError("the kettle is empty")


server.run(show_banner=False, log_level="CRITICAL")
