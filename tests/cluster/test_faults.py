"""Nodes die and join while clients write and read."""
import json
import random
import signal
import threading
import time
import unittest

from harness import Cluster, output_of, random_values, wait_until

KEYS_PER_CLIENT = 40


class Client(threading.Thread):
    """Counts upward in keys of its own, and checks that each read sees the last acknowledged write."""

    def __init__(self, number, nodes):
        super().__init__()
        self.paths = [f"/buckets/load/keys/{number}-{key}" for key in range(KEYS_PER_CLIENT)]
        self.nodes = nodes
        self.random = random.Random(number)
        self.acknowledged = {}
        self.unanswered = None
        self.rounds = 0
        self.failure = None
        self.stopping = False

    def run(self):
        connections = [node.connect() for node in self.nodes]
        try:
            while not self.stopping:
                self.write_and_read(*self.random.choices(connections, k=2))
                self.rounds += 1
        except Exception as failure:
            self.failure = failure
        for connection in connections:
            connection.close()

    def write_and_read(self, writer, reader):
        path, value = self.random.choice(self.paths), str(self.rounds)
        self.unanswered = (path, value)
        reply = writer.put(path, value)
        assert reply.status == 204, f"PUT {path}: {reply.status} {reply.text}"
        self.acknowledged[path], self.unanswered = value, None
        for path in (path, self.random.choice(list(self.acknowledged))):
            reply = reader.get(path)
            assert reply.text == self.acknowledged[path], f"GET {path}: {reply.status} {reply.text}"


class LoadedTest(unittest.TestCase):
    """Tests with three nodes of their own, and clients to put to work on them."""

    def setUp(self):
        self.cluster = self.enterContext(Cluster())
        self.nodes = self.cluster.nodes
        self.clients = []
        self.addCleanup(self.stop_load)

    def start_load(self, nodes):
        self.clients = [Client(number, nodes) for number in range(6)]
        for client in self.clients:
            client.start()
        self.let_load_run()

    def let_load_run(self):
        for client, goal in [(client, client.rounds + 60) for client in self.clients]:
            wait_until(lambda: client.rounds >= goal or client.failure, "the clients make progress")
            self.assertIsNone(client.failure)

    def stop_load(self):
        for client in self.clients:
            client.stopping = True
        for client in self.clients:
            client.join()

    def check_nothing_is_lost(self, node):
        with node.connect() as connection:
            for client in self.clients:
                for path, value in client.acknowledged.items():
                    reply = connection.get(path)
                    vtags = reply.text.split()[1:] if reply.status == 300 else []
                    found = [connection.get(f"{path}?vtag={vtag}").text for vtag in vtags] or [reply.text]
                    self.assertTrue(any(each == value or (path, each) == client.unanswered for each in found),
                                    f"{path} holds {found}, not {value}")


class FaultTest(LoadedTest):
    def test_reads_and_writes_go_on_after_any_one_node_is_killed(self):
        for victim in self.nodes:
            self.start_load([node for node in self.nodes if node is not victim])
            victim.kill()
            self.let_load_run()
            victim.start()
            self.let_load_run()
            self.stop_load()
            self.check_nothing_is_lost(victim)

    def test_every_acknowledged_write_survives_the_death_of_all_nodes(self):
        self.start_load(self.nodes)
        for node in self.nodes:
            node.process.send_signal(signal.SIGSTOP)  # So that all die at one moment.
        for node in self.nodes:
            node.kill()
        self.stop_load()
        self.cluster.restart()
        self.check_nothing_is_lost(self.nodes[0])

    def test_without_a_quorum_requests_fail_and_say_so(self):
        path = "/buckets/b/keys/k"
        self.nodes[0].put(path + "?w=all", "1")
        self.nodes[1].kill()
        self.nodes[2].kill()
        self.assertEqual(self.nodes[0].get(path).status, 503)
        self.assertEqual(self.nodes[0].get(path + "?r=1").text, "1")
        reply = self.nodes[0].put(path, "2")
        self.assertEqual((reply.status, reply.headers["Retry-After"]), (503, "1"))
        self.assertIn(reply.headers["X-Dendro-Outcome"], reply.text)
        self.assertIn("Too many nodes are down", self.cluster.run("ring", "status"))

    def test_a_node_that_was_paused_serves_by_the_settings_that_it_missed(self):
        paused = self.nodes[2]
        self.nodes[0].request("POST", "/write?db=c&consistency=all", "old v=1 1700000000000000000")
        with paused.connect() as connection:
            self.assertIn("old", connection.get("/sensors/c/readings?format=csv").text)
            paused.process.send_signal(signal.SIGSTOP)
            time.sleep(3)  # Until it is taken for dead, and so is told nothing.
            output_of("company", "drop", "c", "--url", self.nodes[0].url)
            threading.Timer(0.2, paused.process.send_signal, [signal.SIGCONT]).start()
            self.assertEqual(connection.request("POST", "/write?db=c", "new v=2").status, 204)
        self.assertEqual([one["serial"] for one in self.nodes[0].get("/sensors/c/series").json()], ["new"])

    def test_a_read_repairs_the_replica_that_missed_a_write(self):
        path = "/buckets/b/keys/k"
        stale, *others = self.nodes
        stale.put(path + "?w=all", "old")
        stale.kill()
        self.assertEqual(others[0].put(path, "new").status, 204)
        others[0].stop()  # Drops what it had queued for the dead node.
        self.cluster.restart()
        self.assertEqual(others[0].get(path + "?r=all").text, "new")

        def repaired():
            time.sleep(0.2)
            for node in others:
                node.stop()
            alone = stale.get(path + "?r=1").text
            self.cluster.restart()
            others[0].get(path + "?r=all")
            return alone == "new"

        wait_until(repaired, "the stale replica holds the new value by itself")

    def test_a_fourth_node_joins_under_load(self):
        values = random_values(1000, 30_000)
        self.nodes[0].put_all(values)
        old_nodes = list(self.nodes)
        sizes = [node.disk_bytes() for node in old_nodes]
        newcomer = self.cluster.join()
        self.start_load(self.nodes)

        self.assertIn("48 partition copies to move", self.cluster.run("ring", "rebalance", "--dry-run"))
        self.assertCountEqual([node["replicas"] for node in self.cluster.status()["nodes"]], [64, 64, 64, 0])
        self.assertEqual(json.loads(self.cluster.run("ring", "rebalance", "--json"))["moves"], 48)
        self.let_load_run()
        self.stop_load()

        self.assertEqual([(node["state"], node["replicas"]) for node in self.cluster.status()["nodes"]],
                         [("active", 48)] * 4)
        for node, size in zip(old_nodes, sizes):
            self.assertLess(node.disk_bytes(), 0.85 * size)
        old_nodes[0].kill()  # Now the newcomer is part of most quorums.
        self.check_nothing_is_lost(newcomer)
        self.assertEqual(newcomer.wrong_among(values), [])


class WideClusterTest(unittest.TestCase):
    def test_with_two_of_seven_nodes_down_a_query_needs_only_the_partitions_of_its_series(self):
        with Cluster(7) as cluster:
            node = cluster.nodes[0]
            lines = "".join(f"S{series} v={series} 1700000000\n" for series in range(100))
            self.assertEqual(node.request("POST", "/write?db=a&precision=s&w=all", lines).status, 204)
            ids = {each["address"]: each["id"] for each in cluster.status()["nodes"]}
            together = next(replicas for replicas in node.get("/ring/partitions").json()["replicas"]
                            if ids[node.address] not in replicas)
            for victim in cluster.nodes:
                if ids[victim.address] in together[:2]:
                    victim.kill()
            self.assertEqual(node.get("/sensors/a/readings").status, 503)
            answered = 0
            for series in range(100):
                path = f"/sensors/a/readings?serial=S{series}&channel=v&from=2023-11-14T22:00Z&to=2023-11-14T23:00Z"
                reply = node.get(path)
                # A write needs a quorum of the same partition.
                writable = node.request("POST", "/write?db=a&precision=s", f"S{series} v={series} 1700000000").status
                self.assertEqual(reply.status, {204: 200, 503: 503}[writable], reply.text)
                if reply.status == 200:
                    self.assertEqual([row[1] for row in reply.json()["series"][0]["rows"]], [series])
                    answered += 1
            self.assertIn(answered, range(50, 100))
