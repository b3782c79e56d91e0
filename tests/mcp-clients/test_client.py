"""The official Python client uses the program `desk`, which is in the folder PROGRAMS."""

import asyncio
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from mcp import Client, MCPError, StdioServerParameters
from mcp.types import ElicitResult

DESK = str(Path(os.environ["PROGRAMS"], "desk").resolve())


class Cases:
    mode = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.server = self.start(["-C", folder.name, "serve"])

    def client(self, **options):
        return Client(self.server, mode=self.mode, **options)

    async def test_lists_and_calls(self):
        async with self.client() as client:
            self.assertEqual(client.protocol_version, "2025-11-25" if self.mode == "legacy" else "2026-07-28")
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            self.assertEqual((tools["weigh"].title, tools["add"].annotations.read_only_hint), ("Scales", True))
            self.assertEqual((await client.call_tool("add", {"a": 2, "b": "3"})).content[0].text, "5")
            self.assertEqual((await client.call_tool("weigh")).structured_content, {"grams": 250})
            self.assertTrue((await client.call_tool("add", {})).is_error)
            kinds = [block.type for block in (await client.call_tool("chart")).content]
            self.assertEqual(kinds, ["text", "text", "image", "audio", "resource", "resource_link"])
            with self.assertRaisesRegex(MCPError, "Did you mean `add`"):
                await client.call_tool("ad")

    async def test_hears_progress_and_cancels(self):
        async with self.client() as client:
            started = asyncio.Event()

            async def on_progress(done, total, message):
                if (done, total, message) == (0, 300, "asleep"):
                    started.set()

            async def until_no_sleepers():
                while (await client.call_tool("sleepers")).content[0].text != "0":
                    await asyncio.sleep(0.05)

            sleeping = asyncio.create_task(client.call_tool("sleep", {"seconds": 300}, progress_callback=on_progress))
            await asyncio.wait_for(started.wait(), 30)
            self.assertEqual((await client.call_tool("sleepers")).content[0].text, "1")
            sleeping.cancel()
            await asyncio.wait_for(until_no_sleepers(), 30)

    async def test_asks_the_user_for_approval(self):
        async def answer(_context, question):
            return ElicitResult(action="accept" if ":7" in question.message else "decline", content={"approve": True})

        async with self.client(elicitation_callback=answer) as client:
            self.assertEqual((await client.call_tool("refund", {"order": 7})).content[0].text, "refunded 7")
            self.assertIn("declined", (await client.call_tool("refund", {"order": 8})).content[0].text)
        async with self.client() as client:
            self.assertIn("cannot ask", (await client.call_tool("refund", {"order": 7})).content[0].text)


class OverStdio(Cases):
    def start(self, arguments):
        return StdioServerParameters(command=DESK, args=arguments)


class OverHttp(Cases):
    def start(self, arguments):
        server = subprocess.Popen([DESK, *arguments, "--http", "0"], stderr=subprocess.PIPE, text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        return server.stderr.readline().split()[-1]


class HandshakeOverStdio(OverStdio, unittest.IsolatedAsyncioTestCase):
    mode = "legacy"


class StatelessOverStdio(OverStdio, unittest.IsolatedAsyncioTestCase):
    mode = "auto"


class HandshakeOverHttp(OverHttp, unittest.IsolatedAsyncioTestCase):
    mode = "legacy"


class StatelessOverHttp(OverHttp, unittest.IsolatedAsyncioTestCase):
    mode = "auto"
