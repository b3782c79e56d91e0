"""Runs the scored client scenarios of MCP's conformance suite, each against a server that the suite starts."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HOME = Path(os.environ["CONFORMANCE_HOME"])
NOT_SCORED = ["auth/client-credentials-basic"]


def scored(version):
    text = (HOME / f"node_modules/@modelcontextprotocol/conformance/requirements/{version}.yaml").read_text()
    return re.findall(r"^  - (\S+)$", text.split("\nclient:")[1].split("\nnot_scored:")[0], re.MULTILINE)


def faults_of(version, scenario):
    with tempfile.TemporaryDirectory() as folder:
        client = str(Path(os.environ["PROGRAMS"], "conformance_client"))
        options = ["--command", client, "--scenario", scenario, "--output-dir", folder]
        if scenario not in NOT_SCORED:
            options += ["--spec-version", version]
        command = [HOME / "node_modules/.bin/node", HOME / "node_modules/.bin/conformance", "client", *options]
        environment = {"PATH": os.environ["PATH"], "TOKEN_FOLDER": folder}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False, timeout=120)
        checks = [check for path in Path(folder).rglob("checks.json") for check in json.loads(path.read_text())]
    faults = [(c["id"], c.get("errorMessage")) for c in checks if c["status"] in ("FAILURE", "WARNING")]
    if done.returncode != 0 or not any(check["status"] == "SUCCESS" for check in checks):
        faults.append(("output", (done.stdout + done.stderr)[-1500:]))
    return faults


class ClientConformance(unittest.TestCase):
    def test_every_scored_scenario_passes(self):
        for version, count in [("2025-11-25", 18), ("2026-07-28", 32)]:
            self.assertEqual(len(scored(version)), count)
            scenarios = scored(version) + NOT_SCORED
            with ThreadPoolExecutor(2) as pool:
                found = list(pool.map(faults_of, [version] * len(scenarios), scenarios))
            for scenario, faults in zip(scenarios, found, strict=True):
                with self.subTest(version=version, scenario=scenario):
                    self.assertEqual(faults, [])
