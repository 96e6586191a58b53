"""Nodes leave, die and are replaced, and the ring is resized, while the cluster serves."""
import json
import shutil
import subprocess
import unittest

from harness import DENDRO, Cluster, dendro, output_of, random_values, wait_until
from test_faults import LoadedTest

VALUES = random_values(200, 20_000)


class MembershipTest(LoadedTest):
    def setUp(self):
        super().setUp()
        self.nodes[0].put_all(VALUES)

    def shares(self):
        return {node["address"]: node["replicas"] for node in self.cluster.status()["nodes"]}

    def rebalance_under_load(self, staying, *flags):
        self.start_load(staying)
        self.cluster.run("ring", "rebalance", *flags)
        self.let_load_run()
        self.stop_load()

    def check_holds_everything(self, node):
        for other in self.nodes:
            if other is not node:
                other.stop()
        self.assertEqual(node.wrong_among(VALUES, "?r=1"), [])

    def test_a_node_leaves_and_cannot_come_back(self):
        newcomer = self.cluster.join()
        self.cluster.run("ring", "rebalance")
        leaver, *staying = self.nodes
        self.assertIn(b"is up", self.cluster.command("ring", "remove", leaver.address).stderr)
        self.cluster.run("ring", "leave", leaver.address)
        self.rebalance_under_load(staying)
        self.assertEqual(leaver.exit_status(), 0)
        self.assertEqual(self.shares(), {node.address: 64 for node in staying})
        again = dendro("serve", "--data", leaver.folder, "--listen", leaver.address, timeout=60)
        self.assertEqual(again.returncode, 1)
        self.assertIn(b"no longer a member", again.stderr)
        self.check_nothing_is_lost(newcomer)
        self.check_holds_everything(newcomer)

    def test_a_dead_node_is_removed_and_then_turned_away(self):
        newcomer = self.cluster.join()
        self.cluster.run("ring", "rebalance")
        dead, *staying = self.nodes
        dead.kill()
        self.cluster.run("ring", "remove", dead.address)
        self.rebalance_under_load(staying)
        self.assertEqual(self.shares(), {node.address: 64 for node in staying})
        dead.launch()
        self.assertEqual(dead.exit_status(), 1)
        self.assertIn("no longer a member", dead.log.read_text())
        self.check_nothing_is_lost(newcomer)
        self.check_holds_everything(newcomer)

    def test_a_running_node_is_replaced(self):
        newcomer = self.cluster.join()
        old, *staying = self.nodes
        self.cluster.run("ring", "replace", old.address, newcomer.address)
        self.rebalance_under_load(staying)
        self.assertEqual(old.exit_status(), 0)
        self.check_nothing_is_lost(newcomer)
        self.check_holds_everything(newcomer)

    def test_a_wiped_node_takes_its_own_place(self):
        wiped = self.nodes[2]
        wiped.kill()
        shutil.rmtree(wiped.folder)
        wiped.start("--join", self.nodes[0].address)
        self.assertEqual(wiped.wrong_among(VALUES), [])
        self.rebalance_under_load(self.nodes)
        self.assertEqual([node["replicas"] for node in self.cluster.status()["nodes"]], [64] * 3)
        self.check_holds_everything(wiped)

    def test_the_partitions_grow_and_shrink(self):
        newcomer = self.cluster.join()
        for partitions in (256, 16):
            self.rebalance_under_load(self.nodes, "--partitions", partitions)
            self.assertEqual((self.cluster.status()["partitions"], sum(self.shares().values())),
                             (partitions, 3 * partitions))
            self.check_nothing_is_lost(newcomer)
            self.assertEqual(newcomer.wrong_among(VALUES, "?r=all"), [])

    def test_a_rebalance_outlives_the_node_that_was_asked(self):
        asked = self.nodes[0]
        asked.put_all(random_values(40, 1_000_000, "large"))
        newcomer = self.cluster.join()
        with subprocess.Popen([DENDRO, "ring", "rebalance", "--url", asked.url], stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT) as command:
            command.stdout.readline()  # The plan, so the change has begun.
            asked.kill()
            self.assertIn(b"balanced", command.communicate(timeout=120)[0])
        self.assertEqual(self.shares()[newcomer.address], 48)
        self.assertEqual(newcomer.wrong_among(VALUES), [])

    def test_a_lost_majority_is_given_up(self):
        survivor, *lost = self.nodes
        for node in lost:
            node.kill()
        self.assertEqual(self.cluster.command("ring", "remove", lost[0].address).returncode, 1)
        recover = ["ring", "recover", "--data", survivor.folder, *(node.address for node in lost)]
        self.assertIn(b"in use", dendro(*recover).stderr)
        survivor.stop()
        output_of(*recover)
        survivor.start()
        newcomers = [self.cluster.join(), self.cluster.join()]
        self.cluster.run("ring", "rebalance")
        self.assertEqual(self.shares(), {node.address: 64 for node in [survivor, *newcomers]})
        self.assertEqual(survivor.put("/buckets/b/keys/k", "v").status, 204)
        self.check_holds_everything(newcomers[0])


class PlacementTest(unittest.TestCase):
    def test_a_whole_zone_can_fail(self):
        with Cluster(1, ("--zone", "a")) as cluster:
            zones = {zone: [] for zone in "abc"}
            for zone in "abbcc":
                zones[zone].append(cluster.join("--zone", zone))
            cluster.run("ring", "rebalance")
            cluster.nodes[0].put_all(VALUES)
            for node in zones["b"]:
                node.kill()
            self.assertEqual(cluster.nodes[0].wrong_among(VALUES), [])

    def test_sloppy_writes_are_handed_to_the_replicas_when_they_return(self):
        with Cluster(5) as cluster:
            path = "/buckets/b/keys/k"
            location = json.loads(cluster.run("ring", "locate", "b", "k", "--json"))
            replicas = [each["address"] for each in location["replicas"]]
            owners = [node for node in cluster.nodes if node.address in replicas]
            stand_ins = [node for node in cluster.nodes if node not in owners]
            for node in owners:
                node.kill()
            self.assertEqual(stand_ins[0].put(path, "strict").status, 503)
            wait_until(lambda: stand_ins[0].put(path + "?sloppy_quorum=true", "sloppy").status == 204, "it is taken")
            self.assertEqual(stand_ins[1].get(path + "?sloppy_quorum=true").text, "sloppy")
            cluster.restart()
            wait_until(lambda: owners[0].get(path).text == "sloppy", "the write is handed off")

            props = '{"props": {"sloppy_quorum": true}}'
            self.assertEqual(owners[0].put("/buckets/b/props", props, {"Content-Type": "application/json"}).status, 204)
            for node in owners[1:]:
                node.kill()
            self.assertTrue(owners[0].get("/buckets/b/props").json()["props"]["sloppy_quorum"])
            wait_until(lambda: owners[0].put(path, "by the bucket").status == 204, "it is taken")
            self.assertEqual(owners[0].put(path + "?pw=2", "floor").status, 503)

    def test_tombstones_are_reaped(self):
        with Cluster(3, ("--reap-every", "1")) as cluster:
            node, path = cluster.nodes[0], "/buckets/b/keys/k"
            node.put(path, "v")
            node.request("DELETE", path)
            self.assertIn("X-Riak-Vclock", node.get(path).headers)
            wait_until(lambda: "X-Riak-Vclock" not in node.get(path).headers, "the tombstone is gone", 180)
            self.assertEqual(node.get(path + "?r=all").status, 404)
