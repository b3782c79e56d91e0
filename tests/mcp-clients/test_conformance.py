"""Runs MCP's official conformance suite. CONFORMANCE_HOME has it installed, and PROGRAMS has our server."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HOME = Path(os.environ["CONFORMANCE_HOME"])
TASKS = [
    "lifecycle",
    "capability-negotiation",
    "wire-fields",
    "request-state-removal",
    "mrtr-input",
    "request-headers",
    "dispatch-and-envelope",
    "required-task-error",
    "mrtr-composition",
]
NOT_SCORED = {
    "2025-11-25": ["server-session-lifecycle", "json-schema-2020-12"],
    "2026-07-28": ["json-schema-2020-12", "http-header-validation", "http-custom-header-server-validation"]
    + [f"tasks-{name}" for name in TASKS],
}
# These need sampling, roots or logging, which are deprecated.
LEFT_OUT = {
    "logging-set-level",
    "tools-call-with-logging",
    "tools-call-sampling",
    "input-required-result-basic-sampling",
    "input-required-result-basic-list-roots",
    "input-required-result-multiple-input-requests",
    "input-required-result-capability-check",
}
CHECKS_THAT_NEED_SAMPLING = {"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"}


def scored(version):
    text = (HOME / f"node_modules/@modelcontextprotocol/conformance/requirements/{version}.yaml").read_text()
    return re.findall(r"^  - (\S+)$", text.split("\nserver:")[1].split("\nclient:")[0], re.MULTILINE)


def checks_of(url, version, scenario):
    with tempfile.TemporaryDirectory() as results:
        options = ["--url", url, "--scenario", scenario, "--output-dir", results]
        if not scenario.startswith("tasks-"):
            options += ["--spec-version", version]
        command = [HOME / "node_modules/.bin/node", HOME / "node_modules/.bin/conformance", "server", *options]
        subprocess.run(command, capture_output=True, check=False, timeout=120)
        checks = [check for path in Path(results).glob("*/checks.json") for check in json.loads(path.read_text())]
    return [check for check in checks if check["status"] != "INFO" and check["id"] not in CHECKS_THAT_NEED_SAMPLING]


class Conformance(unittest.TestCase):
    def test_every_scenario_passes_and_none_is_skipped(self):
        program = Path(os.environ["PROGRAMS"], "conformance")
        server = subprocess.Popen([program], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        url = server.stdout.readline().strip()
        for version, count in [("2025-11-25", 30), ("2026-07-28", 37)]:
            self.assertEqual(len(scored(version)), count)
            scenarios = [name for name in scored(version) + NOT_SCORED[version] if name not in LEFT_OUT]
            with ThreadPoolExecutor(3) as pool:
                found = list(pool.map(checks_of, [url] * len(scenarios), [version] * len(scenarios), scenarios))
            for scenario, checks in zip(scenarios, found, strict=True):
                with self.subTest(version=version, scenario=scenario):
                    self.assertNotEqual(checks, [])
                    faults = [(c["id"], c["status"], c.get("errorMessage")) for c in checks if c["status"] != "SUCCESS"]
                    self.assertEqual(faults, [])
