"""The official Python client signs in to our server through npm's `oidc-provider`."""

import asyncio
import base64
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from serving import free_port, serve


class SignIn(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        node = Path(os.environ["CONFORMANCE_HOME"], "node_modules/.bin/node")
        command = [node, Path(__file__).with_name("issuer.mjs")]
        issuer = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.addCleanup(issuer.communicate)
        self.addCleanup(issuer.kill)
        self.issuer = issuer.stdout.readline().strip()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.http = self.enterContext(httpx2.Client(trust_env=False))
        port = free_port()
        self.url = f"http://127.0.0.1:{port}/mcp"
        settings = f'[serve.oauth]\nissuer = "{self.issuer}"\nresource = "{self.url}"\nscopes = ["tools"]\n'
        (self.folder / "toolwright.toml").write_text(settings)
        serve(self, self.folder, port)

    async def test_a_user_signs_in_and_calls_as_themselves(self):
        visits = []

        async def visit(url):
            async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
                (await browser.get(url)).raise_for_status()

        async def open_url(url):
            visits.append(asyncio.create_task(visit(url)))

        for mode in ["legacy", "auto"]:
            auth = BrowserAuth("test", open_url=open_url)
            async with asyncio.timeout(30), Client(self.url, mode=mode, auth=auth) as client:
                self.assertEqual((await client.call_tool("whoami")).content[0].text, "clerk-7 by Mcp")
                self.assertEqual((await client.call_tool("ledger", {"a": 1})).content[0].text, "1")
        await asyncio.gather(*visits)
        self.assertEqual(len(visits), 2)

    def token(self, path="", **changes):
        form = {"grant_type": "client_credentials", "resource": self.url, "scope": "tools", **changes}
        return self.http.post(f"{self.issuer}{path}/token", data=form, auth=("robot", "s")).json()["access_token"]

    def knock(self, token):
        hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}
        response = self.http.post(self.url, json=hello, headers={"authorization": f"Bearer {token}"})
        return f"{response.status_code} {response.headers.get('www-authenticate', '')}"

    def test_flawed_tokens_are_refused_and_a_rotated_key_is_picked_up(self):
        good = self.token()
        self.assertEqual(self.knock(good), "200 ")
        unsigned = base64.urlsafe_b64encode(b'{"alg":"none"}').decode().rstrip("=") + f".{good.split('.')[1]}."
        for token, refusal in [
            (self.token(scope="tools stale"), "401 .*expired"),
            (unsigned, "401 .*not a signed"),
            (self.token(resource="https://other.example/mcp"), "401 .*audience"),
            (self.token("/twin"), "401 .*its issuer is not"),
            (self.token(scope=""), '403 .*scope="tools"'),
        ]:
            self.assertRegex(self.knock(token), refusal)
        self.http.post(f"{self.issuer}/rotate")
        self.assertEqual(self.knock(self.token()), "200 ")
        self.assertRegex(self.knock(good), "401 .*issuer's keys")
        self.assertNotIn(good, (self.folder / "log").read_text())
