"""The commands, other than those for sensor data."""
import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import DENDRO, HOST, Cluster, Node, SharedClusterTest, dendro, free_ports, output_of, wait_until


class CommandTest(SharedClusterTest):
    def check_failure(self, result, status, cause):
        self.assertIn(cause, result.stderr.decode())
        self.assertEqual((result.returncode, result.stdout), (status, b""))

    def test_put_get_and_delete(self):
        key = "a/b c+d?"
        self.cluster.run("put", self.name, key, stdin=bytes(range(256)))
        self.assertEqual(self.cluster.command("get", self.name, key).stdout, bytes(range(256)))
        self.cluster.run("put", self.name, key, "text", "--meta", "owner=me", "--w", "all")
        [sibling] = json.loads(self.cluster.run("get", self.name, key, "--json"))["siblings"]
        self.assertEqual((sibling["value"], sibling["meta"]), ("text", {"Owner": "me"}))
        self.cluster.run("delete", self.name, key)
        self.check_failure(self.cluster.command("get", self.name, key), 1, "not found")

    def test_get_never_picks_a_sibling_by_itself(self):
        self.cluster.run("put", self.name, "k", "base")
        context = json.loads(self.cluster.run("get", self.name, "k", "--json"))["context"]
        for value in (b"a", b"\xff"):
            self.cluster.run("put", self.name, "k", "--context", context, stdin=value)
        self.check_failure(self.cluster.command("get", self.name, "k"), 1, "several concurrent values")
        siblings = json.loads(self.cluster.run("get", self.name, "k", "--json"))["siblings"]
        self.assertCountEqual([each.get("value") or each["value_base64"] for each in siblings], ["a", "/w=="])

    def test_a_node_that_is_down_is_passed_over_or_named(self):
        down = f"{HOST}:{free_ports()}"
        output_of("put", self.name, "k", "v", "--url", down, "--url", self.node.url)
        self.check_failure(dendro("get", self.name, "k", "--url", down), 1, f"{down}: cannot connect")

    def test_ring_status_and_locate(self):
        status = self.cluster.status()
        addresses = [node.address for node in self.cluster.nodes]
        self.assertEqual(status["partitions"], 64)
        self.assertCountEqual([(node["address"], node["state"], node["up"], node["replicas"])
                               for node in status["nodes"]], [(address, "active", True, 64) for address in addresses])
        self.assertNotIn("tolerates no", self.cluster.run("ring", "status"))
        self.assertEqual(json.loads(self.cluster.run("ring", "rebalance", "--json"))["moves"], 0)
        location = json.loads(self.cluster.run("ring", "locate", "b", "k", "--json"))
        self.assertEqual(location["partition"], int(location["position"], 16) >> 154)
        self.assertCountEqual([node["address"] for node in location["replicas"]], addresses)

    def test_a_cluster_of_two_says_that_it_tolerates_no_failure(self):
        with Cluster(2) as pair:
            self.assertIn("tolerates no failure", pair.run("ring", "status"))

    def test_wrong_usage_is_named(self):
        new = self.cluster.folder / "new"
        url = ["--url", self.node.url]
        for arguments, cause in [
            (["get", "b", "k", "--bogus", *url], "--bogus"),
            (["get", "b", *url], "KEY is required"),
            (["get", "b", "k", "--r", "most", *url], "--r must be an integer"),
            (["get", "b", "k", "--url", "ftp://x"], "ftp://x"),
            (["init", "--data", new, "--partitions", "100"], "power of two"),
            (["serve", "--data", new, "--listen", "8098"], "HOST:PORT"),
            (["serve", "--data", new, "--threads", "0"], "--threads"),
            (["ring"], "rebalance"),
        ]:
            with self.subTest(cause):
                self.check_failure(dendro(*arguments), 2, cause)
        self.assertFalse(new.exists())

    def test_a_node_that_cannot_start_says_why(self):
        new = self.cluster.folder / "new"
        port = free_ports()
        for folder, address, cause in [
            (new, self.node.address, f"{self.node.address}: the port is in use"),
            (self.node.folder, f"{HOST}:{port}", f"{self.node.folder} is in use"),
            (new, f"{HOST}:{port}", "--join"),
            (new, f"0.0.0.0:{port}", "beyond loopback"),
        ]:
            with self.subTest(cause):
                self.check_failure(dendro("serve", "--data", folder, "--listen", address, timeout=60), 1, cause)
        self.assertFalse(new.exists())

    def test_init_takes_only_an_empty_folder(self):
        self.check_failure(dendro("init", "--data", self.cluster.folder), 1, "is not empty")
        folder = self.cluster.folder / "twice"
        output_of("init", "--data", folder)
        self.check_failure(dendro("init", "--data", folder), 1, "already")


class DevTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.port = free_ports(3)
        self.nodes = [Node(self.folder / f"node-{port}", port) for port in range(self.port, self.port + 3)]

    def start(self, *flags):
        """Returns the process, and the process ids of its nodes."""
        dev = self.enterContext(subprocess.Popen([DENDRO, "dev", "--data", self.folder, *flags], text=True,
                                                 stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        self.addCleanup(dev.terminate)
        _, *rows, ready = (dev.stdout.readline() for _ in range(5))
        self.assertIn("ready", ready)
        return dev, [int(row.split()[1]) for row in rows]

    def test_the_cluster_is_balanced_outlives_a_node_and_starts_again(self):
        dev, children = self.start("--port", str(self.port))
        status = json.loads(output_of("ring", "status", "--json", "--url", self.nodes[0].url))
        self.assertEqual([node["replicas"] for node in status["nodes"]], [64] * 3)
        os.kill(children[0], signal.SIGKILL)
        self.assertEqual(self.nodes[1].put("/buckets/b/keys/k", "kept").status, 204)
        dev.send_signal(signal.SIGINT)
        self.assertEqual(dev.wait(60), 0)

        self.start()
        self.assertEqual(self.nodes[0].get("/buckets/b/keys/k").text, "kept")

    def test_the_nodes_end_with_it(self):
        dev, _ = self.start("--port", str(self.port))
        dev.kill()
        for node in self.nodes:
            wait_until(lambda: b"already" in dendro("init", "--data", node.folder).stderr, "its folder is free")
            self.assertRaises(ConnectionRefusedError, node.get, "/ping")
