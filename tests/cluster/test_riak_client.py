"""The tests that the client riak-js ships, unchanged."""
import json
import os
import socket
import subprocess
from pathlib import Path

from harness import HOST, SharedClusterTest

FOLDER = Path(__file__).parent / "riak"
FILES = ["http-client", "http-client-instrumentation", "http-client-pool", "http-client-siblings", "http-connection"]
NEED_MAPREDUCE_OR_LINK_WALKING = "Get all|Fetch via Linkwalk|Vector clock not overwritten on link walk"


class RiakJsTest(SharedClusterTest):
    def test_its_own_tests_pass(self):
        modules = FOLDER / "node_modules"
        self.assertTrue(modules.is_dir(), "tests/run installs the client")
        report = self.cluster.folder / "mocha.json"
        with socket.socket() as dead:
            dead.bind((HOST, 0))  # It does not listen, so connections to it are refused.
            run = subprocess.run(
                ["node", modules / "mocha/bin/mocha.js", "--require", FOLDER / "preload.js", "--exit", "--timeout=60s",
                 "--reporter=json", f"--reporter-option=output={report}", "--invert", "--grep",
                 NEED_MAPREDUCE_OR_LINK_WALKING, *(modules / f"riak-js/test/{name}-test.js" for name in FILES)],
                env=os.environ | {"HTTP_PORT": str(self.node.port), "DEAD_PORT": str(dead.getsockname()[1])},
                capture_output=True, text=True, timeout=300)
        self.assertTrue(report.exists(), run.stderr)
        results = json.loads(report.read_text())
        self.assertEqual([(failure["fullTitle"], failure["err"]["message"]) for failure in results["failures"]], [])
        self.assertEqual(results["stats"]["passes"], 34)
