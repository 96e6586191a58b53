"""Counters, sets, maps, sketches and lists over HTTP."""
import json
from concurrent.futures import ThreadPoolExecutor

from harness import SharedClusterTest, wait_until

JSON = {"Content-Type": "application/json"}


class DatatypeTest(SharedClusterTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for kind in ("counter", "set", "gset", "map", "hll", "list"):
            reply = cls.cluster.nodes[0].put(f"/types/{kind}/props", json.dumps({"props": {"datatype": kind}}), JSON)
            assert reply.status == 204, reply.text
            for node in cls.cluster.nodes:
                wait_until(lambda: node.get(f"/types/{kind}/props").status == 200, "every node knows the type")

    def path(self, kind, key="k"):
        return f"/types/{kind}/buckets/{self.name}/datatypes/{key}"

    def post(self, kind, operation, query="", node=0, key="k"):
        body = operation if isinstance(operation, bytes) else json.dumps(operation)
        return self.cluster.nodes[node].request("POST", self.path(kind, key) + query, body, JSON)

    def value(self, kind, query="", key="k"):
        reply = self.cluster.nodes[1].get(self.path(kind, key) + query)
        self.assertEqual(reply.status, 200, reply.text)
        return reply.json()["value"]

    def through_all_nodes(self, kind, operations, query=""):
        def send(worker):
            with self.cluster.nodes[worker % 3].connect() as connection:
                return [connection.request("POST", self.path(kind) + query, json.dumps(operation), JSON)
                        for operation in operations[worker::9]]

        with ThreadPoolExecutor(9) as pool:
            replies = [reply for some in pool.map(send, range(9)) for reply in some]
        self.assertEqual([reply.text for reply in replies if reply.status not in (200, 204)], [])
        return replies

    def test_a_set_that_is_deleted_and_refilled_keeps_a_short_context(self):
        with self.cluster.nodes[0].connect() as connection:
            for cycle in range(4200):
                added = connection.request("POST", self.path("set"), json.dumps({"add": str(cycle)}), JSON)
                deleted = connection.request("DELETE", self.path("set").replace("/datatypes/", "/keys/"))
                self.assertEqual((added.status, deleted.status), (204, 204))
        self.post("set", {"add_all": ["a", "b"]})
        context = self.node.get(self.path("set")).json()["context"]
        self.assertLess(len(context), 200)
        self.assertEqual(self.post("set", {"remove": "a", "context": context}).status, 204)
        self.assertEqual(self.value("set"), ["b"])

    def test_racing_increments_each_see_a_total_of_their_own(self):
        replies = self.through_all_nodes("counter", [1] * 450, "?returnbody=true")
        self.assertEqual(sorted(reply.json()["value"] for reply in replies), list(range(1, 451)))
        self.assertEqual(self.post("counter", {"decrement": 10**40}).status, 204)
        self.assertEqual(self.value("counter"), 450 - 10**40)

    def test_racing_workers_pop_each_item_of_a_long_queue_once(self):
        items = [f"job {number} " + "." * 40 for number in range(5000)]
        self.post("list", {"push_back": items})
        replies = self.through_all_nodes("list", [{"pop_front": 2}] * 270)
        self.assertCountEqual([item for reply in replies for item in reply.json()["popped"]], items[:540])
        self.assertEqual(self.value("list"), items[540:])

    def test_a_list_is_pushed_trimmed_and_read_in_ranges(self):
        reply = self.post("list", {"push_back": ["c", "d", "e"], "push_front": ["a", "b"], "pop_back": 1},
                          "?returnbody=true&start=1&stop=-2")
        self.assertEqual(reply.json(), {"type": "list", "value": ["b", "c"], "length": 4, "popped": ["e"]})
        self.assertEqual(self.post("list", {"push_back": "f", "trim": [-3, -1]}).status, 204)
        self.assertEqual(self.value("list"), ["c", "d", "f"])
        self.assertEqual(self.value("list", "?start=7"), [])
        self.assertEqual(self.post("list", {"pop_front": 9}).json()["popped"], ["c", "d", "f"])
        self.assertEqual(self.post("list", {"pop_front": 1}).json()["popped"], [])

    def test_a_large_set_takes_racing_changes(self):
        elements = {f"element {number}" for number in range(20_000)}
        self.post("set", {"add_all": list(elements)})
        self.through_all_nodes("set", [{"add": f"é{n}", "remove": f"element {n}"} for n in range(180)])
        elements ^= {name for n in range(180) for name in (f"é{n}", f"element {n}")}
        self.assertEqual(self.value("set"), sorted(elements))

    def test_a_removal_takes_only_what_its_context_saw(self):
        seen = self.post("map", {"update": {"a_set": {"add_all": ["x", "y"]}, "b_flag": "enable", "c_register": "1",
                                            "d_map": {"update": {"e_counter": 2}}}}, "?returnbody=true").json()
        self.post("map", {"update": {"a_set": {"add": "z"}, "b_flag": "enable"}}, node=1)
        self.post("map", {"remove": ["a_set", "d_map"], "update": {"b_flag": "disable", "c_register": "\"2\""},
                          "context": seen["context"]}, node=2)
        self.assertEqual(self.value("map"), {"a_set": ["z"], "b_flag": True, "c_register": "\"2\""})

    def test_a_context_from_elsewhere_removes_nothing(self):
        other = self.post("set", {"add": "a"}, "?returnbody=true", key="other").json()["context"]
        self.post("set", {"add": "a"})
        self.assertEqual(self.post("set", {"remove": "a", "context": other}).status, 204)
        self.assertEqual(self.value("set"), ["a"])

    def test_bad_operations_are_named_and_change_nothing(self):
        deep = b'{"update":{"a_map":' * 40 + b"{}" + b"}}" * 40
        for kind, operation, status, text in [
                ("counter", 1.5, 400, "Invalid operation on datatype 'counter': 1.5"),
                ("counter", b"1,2", 400, "Couldn't decode JSON"),
                ("counter", b"1] [2", 400, "Couldn't decode JSON"),
                ("counter", b"", 400, "Couldn't decode JSON"),
                ("counter", b"1" * 1001, 413, "1000 digits"),
                ("set", b'{"add":"\xff"}', 400, "UTF-8"),
                ("set", {"add": "a", "remove": "b"}, 500, 'not_present,<<"b">>'),
                ("set", {"add": "a" * 70_000}, 413, "limit is 65535"),
                ("gset", {"remove": "a"}, 400, "Invalid operation"),
                ("map", {"update": {"a_register": {}}}, 400, "Invalid operation on datatype 'register'"),
                ("map", deep, 413, "64 levels"),
                ("list", {"pop_front": 0}, 400, "Invalid operation"),
                ("list", {"trim": [[1]]}, 400, "Invalid operation")]:
            with self.subTest(text):
                reply = self.post(kind, operation)
                self.assertEqual(reply.status, status, reply.text)
                self.assertIn(text, reply.text)
                self.assertEqual(self.node.get(self.path(kind)).json(), {"type": kind, "error": "notfound"})

    def test_values_are_listed_deleted_and_restored(self):
        operations = {"counter": -7, "set": {"add_all": ["a", "b"]}, "gset": {"add": "a"}, "list": {"push_back": "a"},
                      "hll": {"add_all": list(map(str, range(3000)))}, "map": {"update": {"a_flag": "disable"}}}
        before = {kind: self.post(kind, each, "?returnbody=true").json()["value"] for kind, each in operations.items()}
        self.assertAlmostEqual(before["hll"], 3000, delta=75)
        backup = self.cluster.folder / "datatypes.backup"
        self.cluster.run("backup", backup)
        for kind, operation in operations.items():
            keys = f"/types/{kind}/buckets/{self.name}/keys"
            self.assertEqual(self.node.get(keys + "?keys=true").json(), {"keys": ["k"]})
            self.assertEqual(self.node.request("DELETE", keys + "/k").status, 204)
            self.assertEqual(self.node.get(keys + "?keys=true").json(), {"keys": []})
            self.assertEqual(self.node.get(self.path(kind)).status, 404)
            self.assertEqual(self.post(kind, operation, "?returnbody=true").json()["value"], before[kind])
        self.cluster.run("restore", backup)
        self.assertEqual({kind: self.value(kind) for kind in operations}, before)

    def test_a_value_expires_whole(self):
        self.node.put(f"/types/set/buckets/{self.name}/props", json.dumps({"props": {"ttl": 1}}), JSON)
        self.post("set", {"add": "old"})
        wait_until(lambda: self.node.get(self.path("set")).status == 404, "the set expires")
        self.assertEqual(self.post("set", {"add": "new"}, "?returnbody=true").json()["value"], ["new"])

    def test_an_untyped_counter_and_an_object_do_not_share_a_key(self):
        bucket = f"/buckets/{self.name}"
        self.node.put(bucket + "/props", json.dumps({"props": {"allow_mult": True}}), JSON)
        self.assertEqual(self.node.request("POST", bucket + "/counters/c?returnvalue=true", "5\n").text, "5")
        self.assertEqual(self.node.put(bucket + "/keys/c", "text").status, 409)
        self.node.put(bucket + "/keys/o", "text")
        self.assertEqual(self.node.request("POST", bucket + "/counters/o", "1").status, 409)
        self.assertEqual(self.node.get(bucket + "/counters/o").status, 409)
        self.assertEqual(self.node.get(bucket + "/keys/o").text, "text")
