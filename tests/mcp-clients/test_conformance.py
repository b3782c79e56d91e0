"""Runs MCP's official conformance suite. CONFORMANCE_HOME has it installed, and PROGRAMS has our server."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BOTH = [
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-mixed-content",
    "tools-call-error",
    "tools-call-with-progress",
    "json-schema-2020-12",
    "dns-rebinding-protection",
]
SCENARIOS = {
    "2025-11-25": [*BOTH, "server-initialize", "ping"],
    "2026-07-28": [*BOTH, "server-stateless", "caching", "http-header-validation"],
}
# The first two need a tool that asks for sampling, and the last a list of prompts that changes.
BEYOND_TOOLS = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-server-sends-prompts-list-changed-on-subscription",
}


def checks_of(url, version, scenario):
    with tempfile.TemporaryDirectory() as results:
        options = ["--url", url, "--scenario", scenario, "--spec-version", version, "--output-dir", results]
        command = ["npx", "--no-install", "conformance", "server", *options]
        subprocess.run(command, cwd=os.environ["CONFORMANCE_HOME"], capture_output=True, check=False, timeout=120)
        return [check for path in Path(results).glob("*/checks.json") for check in json.loads(path.read_text())]


class Conformance(unittest.TestCase):
    def test_every_scenario_passes_and_none_is_skipped(self):
        server = subprocess.Popen([Path(os.environ["PROGRAMS"], "conformance")], stdout=subprocess.PIPE, text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        url = server.stdout.readline().strip()
        for version, scenarios in SCENARIOS.items():
            for scenario in scenarios:
                with self.subTest(version=version, scenario=scenario):
                    checks = [check for check in checks_of(url, version, scenario) if check["status"] != "INFO"]
                    others = [check for check in checks if check["status"] != "SUCCESS"]
                    print(f"{version} {scenario}: {len(checks) - len(others)} of {len(checks)} checks")
                    self.assertGreater(len(checks), len(others))
                    unexpected = [check for check in others if check["id"] not in BEYOND_TOOLS]
                    self.assertEqual([(c["id"], c["status"], c.get("errorMessage")) for c in unexpected], [])
