"""Real servers give the same declarations and results through `toolwright serve` as directly."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from decimal import Decimal
from pathlib import Path

BIN = Path(os.environ["CONFORMANCE_HOME"], "node_modules/.bin")
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
# Times of day, and the ids of sessions.
VARYING = re.compile(r"\d+:\d\d:\d\d|[0-9a-f]{8}-[0-9a-f-]{27}")
TEA = {"name": "sencha", "entityType": "tea", "observations": ["green"]}
LIKES = {"from": "sencha", "to": "sencha", "relationType": "likes"}

FILESYSTEM = [
    ("create_directory", {"path": "tins"}),
    ("write_file", {"path": "tins/a.txt", "content": "green\nthé 🍵\n"}),
    ("write_file", {"path": "b.png", "content": "picture"}),
    ("edit_file", {"path": "tins/a.txt", "edits": [{"oldText": "green", "newText": "black"}]}),
    ("read_file", {"path": "tins/a.txt"}),
    ("read_text_file", {"path": "tins/a.txt", "head": 1}),
    ("read_text_file", {"path": "absent.txt"}),
    ("read_media_file", {"path": "b.png"}),
    ("read_multiple_files", {"paths": ["tins/a.txt", "absent.txt"]}),
    ("move_file", {"source": "b.png", "destination": "tins/b.png"}),
    ("list_directory", {"path": "tins"}),
    ("list_directory_with_sizes", {"path": "tins"}),
    ("directory_tree", {"path": "."}),
    ("search_files", {"path": ".", "pattern": "**/*.txt"}),
    ("get_file_info", {"path": "tins/a.txt"}),
    ("list_allowed_directories", {}),
]
MEMORY = [
    ("create_entities", {"entities": [TEA]}),
    ("create_relations", {"relations": [LIKES]}),
    ("add_observations", {"observations": [{"entityName": "sencha", "contents": ["grassy"]}]}),
    ("add_observations", {"observations": [{"entityName": "absent", "contents": ["none"]}]}),
    ("read_graph", {}),
    ("search_nodes", {"query": "grassy"}),
    ("open_nodes", {"names": ["sencha"]}),
    ("delete_observations", {"deletions": [{"entityName": "sencha", "observations": ["green"]}]}),
    ("delete_relations", {"relations": [LIKES]}),
    ("delete_entities", {"entityNames": ["sencha"]}),
]
EVERYTHING = [
    ("echo", {"message": "hello"}),
    ("get-annotated-message", {"messageType": "error", "includeImage": True}),
    ("get-annotated-message", {"messageType": "debug"}),
    ("get-env", {}),
    ("get-resource-links", {"count": 3}),
    ("get-resource-reference", {"resourceType": "Text", "resourceId": 1}),
    ("get-structured-content", {"location": "Chicago"}),
    ("get-sum", {"a": 0.1, "b": 0.2}),
    ("get-tiny-image", {}),
    # Without `data`, it would fetch a page.
    ("gzip-file-as-resource", {"name": "a.gz", "data": "data:text/plain,tea", "outputType": "resource"}),
    ("trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
    ("simulate-research-query", {"topic": "tea"}),
    *[("toggle-simulated-logging", {}), ("toggle-subscriber-updates", {})] * 2,
]
FASTMCP = [
    ("rank", {}),
    ("clear", {"shelves": [1, 2], "note": {"name": "sencha"}}),
    ("summarise", {}),
    ("photograph", {}),
    ("fail", {}),
]


def exchange(command, environment, calls):
    """The instructions, the tools by name, and each result. What is inside those keeps its order and its digits."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as server:

        def ask(method, params):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin)
            server.stdin.flush()
            for line in server.stdout:
                message = dict(json.loads(VARYING.sub("", line), object_pairs_hook=tuple, parse_float=Decimal))
                if "method" not in message:
                    return dict(message["result"])

        instructions = ask("initialize", HELLO).get("instructions", "")
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
        tools = {tool["name"]: tool for tool in map(dict, ask("tools/list", {})["tools"])}
        results = [ask("tools/call", {"name": name, "arguments": arguments}) for name, arguments in calls]
        server.stdin.close()
    return instructions, tools, results


class Mounted(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.folder)
        self.data = self.folder / "data"

    def compare(self, command, calls, **variables):
        command = [str(part) for part in command]
        path = {"PATH": f"{BIN}:{os.environ['PATH']}"}
        settings = "".join(f"env.{name} = {json.dumps(value)}\n" for name, value in variables.items())
        mount = f"[mcp.real]\nprefix = ''\ncommand = {json.dumps(command[0])}\nargs = {json.dumps(command[1:])}\n"
        (self.folder / "toolwright.toml").write_text(mount + settings)
        runs = []
        serve = [Path(os.environ["PROGRAMS"], "toolwright"), "-C", self.folder, "serve"]
        for program, environment in [(command, path | variables), (serve, path)]:
            shutil.rmtree(self.data, ignore_errors=True)
            self.data.mkdir()
            runs.append(exchange(program, environment, calls))
        (instructions, tools, results), (our_instructions, our_tools, our_results) = runs

        self.assertIn(instructions.strip(), our_instructions)
        self.assertEqual(set(tools), {name for name, _ in calls})
        for tool in tools.values():
            # It promises tasks, which we do not pass on.
            tool.pop("execution", None)
        # fastmcp orders a schema's outer keywords by the revision, and we speak the newest to it.
        for tool in [*tools.values(), *our_tools.values()]:
            tool.update({key: dict(tool[key]) for key in ("inputSchema", "outputSchema") if key in tool})
        self.assertEqual({name: our_tools.get(name) for name in tools}, tools)
        for (name, _), direct, ours in zip(calls, results, our_results, strict=True):
            with self.subTest(tool=name):
                self.assertEqual(ours, direct)

    def test_filesystem(self):
        self.compare([BIN / "mcp-server-filesystem", self.data], FILESYSTEM)

    def test_memory(self):
        self.compare([BIN / "mcp-server-memory"], MEMORY, MEMORY_FILE_PATH=str(self.data / "memory.jsonl"))

    def test_everything(self):
        self.compare([BIN / "mcp-server-everything"], EVERYTHING)

    def test_fastmcp(self):
        server = Path(__file__).with_name("fastmcp_server.py")
        self.compare([sys.executable, server], FASTMCP, FASTMCP_CHECK_FOR_UPDATES="off")
