"""Two replicas behind nginx in round robin, on one PostgreSQL store, are restarted in turn while they answer.

Each call needs an approval and asks a question. Half of the clients use each revision.
"""

import asyncio
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from mcp import Client
from mcp.types import ElicitResult
from serving import free_port, serve, until_ready

CALLS = 1000
CLIENTS = 10
GUIDE = Path(__file__).parents[2] / "docs/guides/deploy.md"


def start_nginx(test, folder, ports):
    """With the guide's upstream and location."""
    port = free_port()
    guide = re.search(r"```nginx\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    site = re.sub(r" *ssl_.*\n", "", guide).replace("443 ssl", f"127.0.0.1:{port}")
    site = site.replace(":8001", f":{ports[0]}").replace(":8002", f":{ports[1]}")
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    settings = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {site} }}"
    (folder / "nginx.conf").write_text(settings)
    nginx = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"])
    test.addCleanup(nginx.wait)
    test.addCleanup(nginx.kill)
    until_ready(ports[0], nginx)
    return f"http://127.0.0.1:{port}/mcp"


async def answer(_context, question):
    await asyncio.sleep(0.02)
    if "approve" in question.requested_schema["properties"]:
        return ElicitResult(action="accept", content={"approve": True})
    invoice = re.search(r"\d+", question.message)[0]
    return ElicitResult(action="accept", content={"payee": f"payee {invoice}", "is_urgent": False})


class Replicas(unittest.IsolatedAsyncioTestCase):
    async def test_no_call_is_lost_or_run_twice(self):
        asyncio.get_running_loop().set_debug(False)
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        database = f"postgres://postgres@127.0.0.1:{os.environ['TOOLWRIGHT_TEST_POSTGRES_PORT']}/postgres"
        (folder / "toolwright.toml").write_text(f'store = "{database}"\n')
        ports = [free_port(), free_port()]
        servers = [serve(self, folder, port) for port in ports]
        url = start_nginx(self, folder, ports)
        waiting = list(range(CALLS))
        results = {}

        async def pay(mode):
            async with Client(url, mode=mode, elicitation_callback=answer) as client:
                while waiting:
                    invoice = waiting.pop()
                    results[invoice] = (await client.call_tool("pay", {"invoice": invoice})).content[0].text

        def restart(index):
            servers[index].terminate()
            self.assertEqual(servers[index].wait(), 0)
            servers[index] = serve(self, folder, ports[index])

        restarts = 0
        async with asyncio.timeout(60 + CALLS), asyncio.TaskGroup() as clients:
            for number in range(CLIENTS):
                clients.create_task(pay("legacy" if number % 2 else "auto"))
            while waiting:
                await asyncio.sleep(0.5)
                await asyncio.to_thread(restart, restarts % 2)
                restarts += 1

        print(f"{len(results)} calls, {restarts} restarts")
        self.assertGreaterEqual(restarts, 2)
        paid = {invoice: f"paid {invoice} to payee {invoice}" for invoice in range(CALLS)}
        self.assertEqual(results, paid)
        reserved = [f"reserved {invoice}" for invoice in range(CALLS)]
        self.assertCountEqual((folder / "ledger").read_text().splitlines(), [*reserved, *paid.values()])


if __name__ == "__main__":
    unittest.main()
