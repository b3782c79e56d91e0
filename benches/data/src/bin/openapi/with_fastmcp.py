"""Builds and lists fastmcp's tools for a description. It prints their number, and the bytes of their declarations."""

import asyncio
import json
import sys
from pathlib import Path

from fastmcp import FastMCP

description = json.loads(Path(sys.argv[1]).read_text())
description["servers"] = [{"url": "http://127.0.0.1"}]
tools = asyncio.run(FastMCP.from_openapi(description).list_tools())
declared = [{"name": tool.name, "description": tool.description, "input_schema": tool.parameters} for tool in tools]
print(len(tools), len(json.dumps(declared, separators=(",", ":"))))
